"""Group more rows than memory holds, a portion at a time.

The engine can spill by itself, but groups of text then cost it several times as much. Its own
partitioned writes sort their rows, which takes four times as long as dealing them out by Arrow.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from onefold.engine.duck import Engine
from onefold.engine.failures import OutOfMemory, QueryError
from onefold.engine.sql import parquet, with_steps

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_PORTIONS = 128  # each has a file open, and macOS allows 256
_PARTS = 8  # of a portion that was too large
_MOST_DEALS = 4  # what is too large after so many is the rows of one key
_BYTES_AT_ONCE = 12_000_000
_SHARE_OF_ROOM = 0.5  # for the bytes of a portion's rows


def write_grouped(
    engine: Engine,
    rows: str,
    keys: Sequence[str],
    cells: int,
    query: Callable[[str], str],
    path: Path,
    compact: bool = False,
) -> int:
    """Write `query(rows)`, which must treat rows with different `keys` apart, and count its rows.

    `cells` is about how many values the rows hold. Where that proves too few, as with long texts
    or crowded keys, the portions are divided again. `OutOfMemory` means that this did not help.
    """
    count = engine.portions(cells)
    if count <= 1:
        try:
            return engine.write(query(rows), path, compact)
        except OutOfMemory:
            path.unlink(missing_ok=True)
            count = _PARTS
    path.mkdir()
    waiting = _dealt(engine, rows, keys, min(count, _MOST_PORTIONS))
    most_bytes, written = _SHARE_OF_ROOM * (engine.room or 0), 0
    while waiting:
        portion = waiting.pop()
        its_rows = f"SELECT * FROM {engine.register('portion', portion)}"
        piece, size = path / f"{portion.file.name}.parquet", portion.file.stat().st_size
        is_too_large = portion.deals == 1 and size > most_bytes
        if not is_too_large:
            try:
                written += engine.write(query(its_rows), piece, compact)
            except OutOfMemory:
                if portion.deals == _MOST_DEALS:
                    raise
                piece.unlink(missing_ok=True)
                is_too_large, most_bytes = True, min(most_bytes, 0.8 * size)
        if is_too_large:
            waiting += _dealt(engine, its_rows, keys, _PARTS, portion.deals + 1)
        portion.file.unlink()
    return written


def grouped_table(
    engine: Engine, hint: str, rows: str, keys: Sequence[str], cells: int, query: str
) -> str:
    """Like `write_grouped`, but gives a relation. The `query` reads the step `portion`."""

    def of(portion: str) -> str:
        return with_steps({"portion": portion}, query)

    if engine.portions(cells) <= 1:
        return engine.table(hint, of(rows))
    path = engine.scratch / engine.name(hint)
    write_grouped(engine, rows, keys, cells, of, path, compact=True)
    return parquet([path])


class _Portion(msgspec.Struct):
    """A stream of Arrow batches that starts anew each time a query reads it."""

    file: Path
    deals: int
    """How many times its rows have been dealt out."""
    rows: int = 0

    def __len__(self) -> int:
        return self.rows

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        import pyarrow as pa

        return pa.ipc.open_stream(pa.OSFile(str(self.file))).__arrow_c_stream__(requested_schema)


def _dealt(
    engine: Engine, rows: str, keys: Sequence[str], count: int, deals: int = 1
) -> list[_Portion]:
    """The rows in so many portions, by a hash of their keys that differs for each deal."""
    number = f"CAST(hash(hash({', '.join(keys)}) // {deals}) % {count} AS UTINYINT)"
    files = [engine.scratch / engine.name("portion") for _ in range(count)]
    try:
        sizes = _deal(engine, rows, number, files)
    except (OutOfMemory, QueryError):  # midway, a stream does not tell which it was
        engine.write(rows, whole := engine.scratch / engine.name("undealt"))
        sizes = _deal(engine, f"SELECT * FROM {parquet([whole])}", number, files)
        whole.unlink()
    return [_Portion(file, deals, size) for file, size in zip(files, sizes, strict=True)]


def _deal(engine: Engine, rows: str, number: str, files: Sequence[Path]) -> list[int]:
    """Add each row to the file that its `number` tells, and count each file's rows."""
    import pyarrow as pa
    import pyarrow.compute as pc

    schema = engine.arrow(f"SELECT * FROM ({rows}) LIMIT 0").schema
    numbered = f"SELECT *, {number} AS _portion FROM ({rows})"
    sizes = [0] * len(files)
    with ExitStack() as stack, engine.in_any_order():
        sinks = [stack.enter_context(pa.OSFile(str(file), "wb")) for file in files]
        writers = [stack.enter_context(pa.ipc.new_stream(sink, schema)) for sink in sinks]
        for batch in _gathered(engine.batches(numbered, 8192)):
            numbers, start = batch["_portion"], 0
            order = pc.sort_indices(numbers)
            ordered = batch.drop_columns("_portion").take(order)
            for run in numbers.take(order).value_counts().to_pylist():
                writers[run["values"]].write_batch(ordered.slice(start, run["counts"]))
                sizes[run["values"]] += run["counts"]
                start += run["counts"]
    return sizes


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Batches of about one size in bytes, however long their texts are."""
    import pyarrow as pa

    for first in batches:
        more = _BYTES_AT_ONCE // (first.nbytes + 1)
        yield pa.concat_batches([first, *itertools.islice(batches, more)])
