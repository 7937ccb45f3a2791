"""Grouping finishes in little memory, however wrong the estimate of its size was."""

import pytest

from onefold.engine import Engine, OutOfMemory
from onefold.engine.portions import write_grouped
from onefold.engine.sql import parquet

ROWS = 120_000


def gathering(rows):
    """Lists cannot spill."""
    return f"SELECT key, len(list(text)) AS size FROM ({rows}) GROUP BY key"


def grouped(key, cells, path):
    rows = f"SELECT {key} AS key, repeat('x', 900) || i AS text FROM range({ROWS}) AS numbers(i)"
    with Engine("200MB") as engine:
        written = write_grouped(engine, rows, ["key"], cells, gathering, path)
        assert not list(engine.scratch.glob("portion*"))
        return written, *engine.row(f"SELECT count(*), sum(size) FROM {parquet([path])}")


@pytest.mark.parametrize(
    ("key", "cells", "groups"),
    [
        ("i % 40", 1, 40),
        ("repeat('k', 500) || (i // 2)", 8 * ROWS, ROWS // 2),
        ("CASE WHEN i % 10 > 0 THEN i END", 8 * ROWS, ROWS * 9 // 10 + 1),
    ],
    ids=["long texts", "long keys", "a crowded key"],
)
def test_too_large_a_portion_is_divided(key, cells, groups, tmp_path):
    assert grouped(key, cells, tmp_path / "out") == (groups, groups, ROWS)
    assert (tmp_path / "out").is_dir()


def test_one_key_that_cannot_fit_is_refused(tmp_path):
    with pytest.raises(OutOfMemory, match="raise --memory"):
        grouped("0", 1, tmp_path / "out")
