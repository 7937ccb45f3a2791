import importlib
import os
import subprocess
from pathlib import Path

import pytest

from onefold.entities import workers
from onefold.entities.mapping import countries

STORE_PEER = Path(__file__).parents[2] / ".venv/ftm-store"


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    """An empty cache folder, which is asked each time."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(countries, "_index", countries._index.__wrapped__)
    return tmp_path / "cache"


@pytest.fixture
def ftm(monkeypatch):
    """The real command, as the oracle. In this process it loads only once."""
    cli = pytest.importorskip("followthemoney.cli.cli").cli
    for module in ("aggregate", "mapping"):
        importlib.import_module(f"followthemoney.cli.{module}")
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)

    def run(*args, stdin=""):
        Path("ftm.in").write_text(stdin, "utf-8")
        files = ["-o", "ftm.out", *(["-i", "ftm.in"] if stdin else [])]
        cli([*map(str, args), *files], standalone_mode=False)
        return Path("ftm.out").read_text("utf-8")

    return run


@pytest.fixture
def ftm_with_store():
    """`ftm store` reads only under followthemoney 3, so it has an environment of its own."""
    program = Path(os.environ.get("STORE_PEER", STORE_PEER)) / "bin/ftm"
    if not program.exists():
        pytest.skip(f"followthemoney 3.8.5 and followthemoney-store are not in {STORE_PEER}")

    def run(*args, stdin=""):
        done = subprocess.run([program, *args], input=stdin, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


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
