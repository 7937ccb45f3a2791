"""The command against Spark Connect, and against a master with two workers."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from onefold import Graph
from tests.spark import graphs, servers
from tests.spark.graphs import exported, stored
from tests.support.command import onefold, write
from tests.support.servers import free_port

pytestmark = pytest.mark.xdist_group("spark")

# The first task to call this tells which worker it runs on, and waits there to be killed.
STALLING = """
import os, time

def stall(text, mark):
    if not os.path.exists(mark):
        with open(mark + ".new", "w") as file:
            file.write(str(os.getsid(0)))
        os.rename(mark + ".new", mark)
        time.sleep(300)
    return text
"""


def start(*args, **environment):
    command = [sys.executable, "-m", "onefold", *map(str, args)]
    environment = os.environ | servers.ENVIRONMENT | environment
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)


def test_spark_connect(tmp_path, monkeypatch):
    manifest = graphs.people(link=False)
    onefold("ingest", manifest, "--store", "duck")
    with servers.connect_server(tmp_path) as url:
        monkeypatch.setenv("ONEFOLD_ENGINE", url)
        onefold("ingest", manifest)
    assert exported(".onefold") == exported("duck")
    assert all(file.is_dir() for file in Path(".onefold/data").iterdir())
    onefold("ingest", manifest)  # nothing is new, so the server is not missed


def test_a_master_with_two_workers_of_which_one_is_killed(tmp_path):
    with servers.cluster(tmp_path) as (url, workers):
        manifest = graphs.people()
        Graph("duck").ingest(manifest)
        run = start("ingest", manifest, "--engine", url)
        messages = run.communicate()[1]
        assert run.returncode == 0, messages
        assert exported(".onefold") == exported("duck")
        assert stored(".onefold") == stored("duck")
        counts = stored("duck")[0][2]
        assert counts["joins"] and counts["contested"] and counts["refused_sets"]
        assert all(list(Path(worker).glob("app-*/*/stderr")) for worker in "ab")

        write("stalling.py", STALLING)
        mark = tmp_path / "stalled"
        call = {"module": "stalling", "foo": "stall", "params": {"mark": str(mark)}}
        manifest = graphs.people([{"call": call | {"input": "name"}}], link=False)
        options = ("--fresh", "--allow-module", "stalling")
        run = start("ingest", manifest, "--engine", url, *options)
        servers.wait_until(mark.exists, run)
        (busy,) = (worker for worker in workers if worker.pid == int(mark.read_text()))
        os.killpg(busy.pid, signal.SIGKILL)
        messages = run.communicate()[1]
    assert run.returncode == 0, messages
    onefold("ingest", manifest, "--store", "duck", *options)
    assert exported(".onefold") == exported("duck")


def test_a_server_that_is_not_there_changes_nothing():
    manifest = graphs.people(link=False)
    onefold("ingest", manifest)
    before, url = exported(".onefold"), f"sc://127.0.0.1:{free_port()}"
    result = onefold("drop", "people:people0.csv", "--engine", url, exit_code=1)
    assert "cannot reach the Spark Connect server" in result.stderr
    assert exported(".onefold") == before


def test_without_java(tmp_path):
    run = start("ingest", graphs.people(), "--engine", "spark", JAVA_HOME=str(tmp_path))
    messages = run.communicate()[1]
    assert run.returncode == 1
    assert "needs Java" in messages and "Traceback" not in messages


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--engine", "sprak"), "did you mean 'spark'"),
        (("--engine", "sc://127.0.0.1:port"), "sc://HOST:PORT"),
        (("--engine", "spark", "--memory", "1GB"), "--memory cannot bound Spark"),
    ],
)
def test_wrong_options(options, message):
    assert message in onefold("ingest", graphs.people(), *options, exit_code=1).stderr


def test_duckdb_imports_nothing_of_spark():
    run = start("ingest", graphs.people(), PYTHONPROFILEIMPORTTIME="1")
    imports = run.communicate()[1]
    assert run.returncode == 0 and "duckdb" in imports
    assert "pyspark" not in imports and "sqlglot" not in imports
