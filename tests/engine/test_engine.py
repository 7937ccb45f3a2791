"""What onefold counts on in DuckDB's limits and failures."""

import pytest

from onefold import OnefoldError
from onefold.engine import Engine, QueryError
from onefold.engine.memory import engine_threads

LATE = "SELECT CASE WHEN i > 3000000 THEN {} END FROM range(4000000) AS numbers(i)"


def test_the_default_leaves_room_for_python_in_a_small_container(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "700")  # DuckDB takes it as it takes a cgroup's limit

    with Engine() as by_default, Engine("700MB") as as_told:
        assert by_default.room == pytest.approx(as_told.room, rel=0.01)


def test_many_cores_share_little_memory_among_few_threads():
    assert [engine_threads(share, 64) for share in (10**8, 4 * 10**8, 10**12)] == [1, 2, 64]


def test_a_failure_late_in_a_stream_is_explained():
    with Engine() as engine, pytest.raises(QueryError, match=r"^boom$"):
        list(engine.batches(LATE.format("error('boom')")))


def test_running_out_of_memory_names_the_option():
    hoard = "SELECT len(list(repeat('x', 100) || i)) FROM range(9000000) AS numbers(i)"

    with Engine("200MB") as engine, pytest.raises(OnefoldError, match="raise --memory"):
        list(engine.batches(hoard))
