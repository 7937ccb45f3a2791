"""Group more rows than memory holds, a portion at a time.

The engine can spill by itself, but groups of text then cost it several times as much. Its own
partitioned writes sort their rows, which takes four times as long as dealing them out by Arrow.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onefold.engine.duck import Engine

_MOST_PORTIONS = 128  # each has a file open, and macOS allows 256
_CELLS_AT_ONCE = 500_000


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
    folder, written = engine.scratch / engine.name("portions"), 0
    folder.mkdir()
    path.mkdir()
    files = [folder / str(number) for number in range(portions)]
    _deal(engine, rows, f"CAST(hash({', '.join(keys)}) % {portions} AS UTINYINT)", files)
    for file in files:
        portion = engine.register("portion", _Portion(file))
        written += engine.write(query(f"SELECT * FROM {portion}"), path / f"{file.name}.parquet")
    shutil.rmtree(folder, ignore_errors=True)
    return written


def _deal(engine: Engine, rows: str, number: str, files: Sequence[Path]) -> None:
    """Add each row to the file that its `number` tells."""
    import pyarrow as pa
    import pyarrow.compute as pc

    schema = engine.arrow(f"SELECT * FROM ({rows}) LIMIT 0").schema
    numbered = f"SELECT *, {number} AS _portion FROM ({rows})"
    with ExitStack() as stack, engine.in_any_order():
        sinks = [stack.enter_context(pa.OSFile(str(file), "wb")) for file in files]
        writers = [stack.enter_context(pa.ipc.new_stream(sink, schema)) for sink in sinks]
        for batch in engine.batches(numbered, _CELLS_AT_ONCE // len(schema) + 1):
            numbers, start = batch["_portion"], 0
            order = pc.sort_indices(numbers)
            ordered = batch.drop_columns("_portion").take(order)
            for run in numbers.take(order).value_counts().to_pylist():
                writers[run["values"]].write_batch(ordered.slice(start, run["counts"]))
                start += run["counts"]


@dataclass(frozen=True)
class _Portion:
    """A stream of Arrow batches that starts anew each time a query reads it."""

    file: Path

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        import pyarrow as pa

        return pa.ipc.open_stream(pa.OSFile(str(self.file))).__arrow_c_stream__(requested_schema)
