"""Group more rows than memory holds, a portion at a time.

The engine can spill by itself, but groups of text then cost it several times as much.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from onefold.engine.duck import Engine
from onefold.engine.sql import literal, parquet

_MOST_PORTIONS = 64  # each has a file open, with its buffers


def write_grouped(
    engine: Engine,
    rows: str,
    keys: Sequence[str],
    cells: int,
    query: Callable[[str], str],
    path: Path,
) -> int:
    """Write `query(rows)`, which must treat rows with different `keys` apart, and count its rows.

    `cells` is about how many values the rows hold.
    """
    portions = min(_MOST_PORTIONS, engine.portions(cells))
    if portions <= 1:
        return engine.write(query(rows), path)
    folder = engine.scratch / engine.name("portions")
    numbered = f"SELECT *, hash({', '.join(keys)}) % {portions} AS _portion FROM ({rows})"
    with engine.in_any_order():
        engine.rows(
            f"COPY ({numbered}) TO {literal(str(folder))} (FORMAT parquet, PARTITION_BY (_portion),"
            " DICTIONARY_SIZE_LIMIT 100, WRITE_BLOOM_FILTER false, ROW_GROUP_SIZE 20000,"
            " OVERWRITE true)"
        )
    parts = [f"SELECT * FROM {parquet([portion])}" for portion in sorted(folder.glob("*"))]
    path.mkdir()
    written = sum(
        engine.write(query(part), path / f"{number}.parquet")
        for number, part in enumerate(parts or [rows])
    )
    shutil.rmtree(folder, ignore_errors=True)
    return written
