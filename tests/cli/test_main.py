"""The command as a whole: its help, and how it stops."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from onefold.cli.main import JOBS, cli
from tests.support.command import onefold

ENDLESS_EXPORT = """
import signal
import onefold.engine as engine
from onefold.cli.main import main

def write_lines(self, sql, out):
    self.write(sql, self.scratch / "copy")
    self.rows("SELECT max(hash(i)) FROM range(1000000000000000) AS numbers(i)")

engine.Engine.write_lines = write_lines
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.alarm(40)
main()
"""


def test_help_lists_every_command_under_its_job():
    printed = onefold("--help").stdout
    onefold("no-such-command", exit_code=2)  # which has imported them all

    assert set(cli.commands) == {name for names in JOBS.values() for name in names}
    assert all(f"\n  {name} " in printed for name in cli.commands)
    assert max(map(len, printed.splitlines())) <= 80
    assert printed.index("Load:") < printed.index("  ingest") < printed.index("Look:")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_run_that_is_stopped_in_a_query_leaves_no_copy_of_the_data(name, tmp_path):
    from benchmarks import inputs

    inputs.parties(tmp_path, 10)
    onefold("ingest", "manifest.yaml")
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-c", ENDLESS_EXPORT, "export", "-o", "graph.jsonl"]

    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as run:
        try:
            while not list(tmp_path.rglob("onefold-*/copy")) and run.poll() is None:
                time.sleep(0.02)
            time.sleep(0.1)
            run.send_signal(signal.Signals[name])
            assert run.wait(30) == 128 + signal.Signals[name]
        finally:
            run.kill()

    assert not [*tmp_path.rglob("onefold-*"), *Path().glob("*graph.jsonl*")]
