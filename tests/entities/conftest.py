import os
import subprocess
import sys
from pathlib import Path

import pytest

from onefold.entities import workers

STORE_PEER = Path(__file__).parents[2] / ".venv/ftm-store"


def _runner(program):
    def run(*args, stdin=""):
        command = [program, *map(str, args)]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def ftm():
    """The real command, as the oracle."""
    pytest.importorskip("followthemoney")
    return _runner(Path(sys.executable).with_name("ftm"))


@pytest.fixture
def ftm_with_store():
    """`ftm store` reads only under followthemoney 3, so it has an environment of its own."""
    program = Path(os.environ.get("STORE_PEER", STORE_PEER)) / "bin/ftm"
    if not program.exists():
        pytest.skip(f"followthemoney 3.8.5 and followthemoney-store are not in {STORE_PEER}")
    return _runner(program)


@pytest.fixture(params=["sqlite", "postgres"])
def db(request):
    is_sqlite = request.param == "sqlite"
    return "sqlite:///test.store" if is_sqlite else request.getfixturevalue("postgres")


@pytest.fixture
def small_batches(monkeypatch):
    """Send a small input through worker processes, in many batches."""
    monkeypatch.setattr(workers, "WORTH_STARTING", 2)
    for name in ("lines", "store.database"):
        monkeypatch.setattr(f"onefold.entities.{name}.CHUNK_BYTES", 1000)
    monkeypatch.setattr("onefold.entities.grouping.BATCH_BYTES", 1000)
    monkeypatch.setattr("onefold.entities.aggregation._WORTH_GROUPING", 1000)
    monkeypatch.setattr("onefold.entities.mapping.tables._BATCH_BYTES", 2000)
    monkeypatch.setattr("onefold.entities.mapping.mapper.REMEMBERED_BYTES", 300)
