"""A data file's rows as memory-mapped Arrow, with sorted arrays that lead from numbers to rows.

Rows come in segments that each fit in memory. An entry of a segment's array is 40 bits of a
number's hash above the 24 bits of its row, so one sort orders both. A search may thus give a few
rows too many, and never too few.
"""

from __future__ import annotations

import json
import mmap
import os
import shutil
import sys
import threading
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from onefold.engine import Engine
from onefold.files import pieces, sync
from onefold.mapping.fields import digest
from onefold.store import Snapshot
from onefold.store.snapshots import checksum, checksum_read_again, stamp

Numbers = NDArray[np.uint64]

_ROW_BITS = np.uint64(24)
_ROW_MASK = np.uint64(2**24 - 1)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_MOST_SEGMENT_ROWS = 2**20
_ADDED_COLUMNS = 4
_FEW_ROWS = 50
_FEW_NUMBERS = 4
_building: WeakValueDictionary[Path, threading.Lock] = WeakValueDictionary()
"""So that threads wait for one index, and do not each build it."""


class IndexedFile:
    """A row goes by its segment's number above the 24 bits of its place in that."""

    def __init__(self, folder: Path, searches: Iterable[str]) -> None:
        self.stays_in_memory = False
        """Whether to keep the pages that were read, for the next question."""
        self._maps: list[mmap.mmap] = []
        self._stamps: dict[str, tuple[int, int]] = {}
        self.schema, self._segments = self._batches(folder / "rows")
        self._entries = {
            name: [as_numbers(batch.column(0)) for batch in self._batches(folder / name)[1]]
            for name in searches
        }

    def _batches(self, path: Path) -> tuple[pa.Schema, list[pa.RecordBatch]]:
        with path.open("rb") as file:
            self._maps.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            status = os.fstat(file.fileno())
        self._stamps[str(path)] = status.st_size, status.st_mtime_ns
        reader = pa.ipc.open_file(pa.py_buffer(self._maps[-1]))
        return reader.schema, [reader.get_batch(i) for i in range(reader.num_record_batches)]

    def is_untouched(self) -> bool:
        """Whether it may still be read. A file that was deleted lives on in its map."""
        for path, was in self._stamps.items():
            try:
                status = os.stat(path)  # noqa: PTH116, as this is in every `get`
            except OSError:
                continue
            if (status.st_size, status.st_mtime_ns) != was:
                return False
        return True

    def cells(
        self, search: str, numbers: Collection[int], columns: Sequence[str]
    ) -> Iterable[Sequence[Any]]:
        """Some columns of the rows that `find` gives, as Python values."""
        if len(numbers) > _FEW_NUMBERS:
            rows = self.find(search, np.fromiter(numbers, np.uint64, len(numbers)))
            return zip(*map(_as_list, self.take(rows, columns).columns), strict=True)
        # For one row, the fixed costs of arrays and tables would be most of the time.
        found = []
        for number in numbers:
            low = number * int(_SCRAMBLE) % 2**64 & ~int(_ROW_MASK)
            bounds = np.array([low, low | int(_ROW_MASK)], np.uint64)
            for batch, entries in zip(self._segments, self._entries[search], strict=True):
                start, stop = entries.searchsorted(bounds).tolist()
                for entry in entries[start:stop].tolist() if start < stop else ():
                    found.append([batch.column(name)[entry - low].as_py() for name in columns])
        return found

    def find(self, search: str, numbers: Numbers) -> Numbers:
        """The rows that have any of the numbers in a search's columns, in order."""
        if not len(numbers):
            return np.empty(0, np.uint64)
        low, found = np.sort(numbers * _SCRAMBLE & ~_ROW_MASK), []
        high = low | _ROW_MASK
        for segment, entries in enumerate(self._entries[search]):
            starts = entries.searchsorted(low)
            is_here = starts < len(entries)  # most are not, and need no second search
            is_here[is_here] = entries[starts[is_here]] <= high[is_here]
            starts = starts[is_here]
            counts = entries.searchsorted(high[is_here], "right") - starts
            if total := int(counts.sum()):
                places = np.arange(total) + np.repeat(starts - counts.cumsum() + counts, counts)
                found.append(entries[places] & _ROW_MASK | np.uint64(segment) << _ROW_BITS)
            self._release(len(numbers))
        return unite(found)

    def take(self, rows: Numbers, columns: Sequence[str] | None = None) -> pa.Table:
        """Some rows, which must be in order."""
        names, batches = list(columns or self.schema.names), []
        firsts = np.arange(len(self._segments) + 1, dtype=np.uint64) << _ROW_BITS
        bounds = rows.searchsorted(firsts).tolist()
        for batch, start, stop in zip(self._segments, bounds, bounds[1:], strict=False):
            if start == stop:
                continue
            chosen, places = batch.select(names), rows[start:stop] & _ROW_MASK
            if len(rows) <= _FEW_ROWS:  # `take` would import all of Arrow's functions
                batches += [chosen.slice(place, 1) for place in places.tolist()]
            else:
                batches.append(chosen.take(as_array(places)))
                self._release(len(rows))
        return pa.Table.from_batches(batches, pa.schema(map(self.schema.field, names)))

    def _release(self, count: int) -> None:
        """Scattered reads would make whole files count as this process's memory."""
        if sys.platform != "win32" and count > _FEW_ROWS and not self.stays_in_memory:
            for mapped in self._maps:
                mapped.madvise(mmap.MADV_DONTNEED)


def indexed(
    engine: Engine,
    snapshot: Snapshot,
    file: str,
    rules: object,
    query: Callable[[], str],
    searches: Mapping[str, Sequence[str]],
    series: str = "",
) -> IndexedFile:
    """The index of what a query makes of one file, built unless it is there and whole.

    `rules` is all else that the query depends on. Each search names columns of UBIGINT, or lists
    of them, in which 0 stands for nothing. Of a file's indexes with one `series`, only the last
    is kept.
    """
    # The engine's hash may change from one version to the next.
    name = f"{series}-{digest((rules, searches, duckdb.__version__))}".lstrip("-")
    folder = snapshot.index_folder / file / name
    if not _is_whole(folder):
        with _building.setdefault(folder, threading.Lock()):
            if not _is_whole(folder):
                with closing(_batches(engine, query(), snapshot.path(file))) as batches:
                    _build(batches, searches, folder, series)
    return IndexedFile(folder, searches)


def _batches(engine: Engine, query: str, source: Path) -> Generator[pa.RecordBatch]:
    """A query's rows in segments that fit in memory. There is one even of no rows."""
    import pyarrow.parquet as pq

    columns = len(pq.read_schema(pieces(source)[0])) + _ADDED_COLUMNS
    most_rows = min(_MOST_SEGMENT_ROWS, (engine.room or 2**32) // (200 * columns) + 1)
    is_empty = True
    with engine.in_any_order():
        for batch in engine.batches(query, most_rows):
            is_empty = False
            yield batch
    if is_empty:
        schema = engine.arrow(f"SELECT * FROM ({query}) LIMIT 0").schema
        yield pa.RecordBatch.from_arrays([pa.nulls(0, each.type) for each in schema], schema=schema)


def _build(
    batches: Iterator[pa.RecordBatch],
    searches: Mapping[str, Sequence[str]],
    folder: Path,
    series: str,
) -> None:
    for outdated in folder.parent.glob(f"{series}-*") if series else [folder]:
        shutil.rmtree(outdated, ignore_errors=True)
    draft = folder.with_name(f"draft-{os.urandom(6).hex()}")
    draft.mkdir(parents=True)
    try:
        _write(batches, searches, draft)
        _record(draft)
        with suppress(OSError):  # another process was quicker
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _as_list(column: pa.ChunkedArray) -> list[Any]:
    """Arrow makes an object of its own for each number first."""
    if column.type == pa.uint64():
        return list(whole_column(column).tolist())
    if column.type != pa.list_(pa.uint64()):
        return list(column.to_pylist())
    lists = []
    for chunk in column.chunks:
        offsets, items = _offsets(chunk), as_numbers(_items(chunk)).tolist()
        lists += [items[a:b] for a, b in pairwise((offsets - offsets[0]).tolist())]
    return lists


def _offsets(lists: pa.Array) -> NDArray[np.int32]:
    return np.frombuffer(lists.buffers()[1], np.int32, len(lists) + 1, lists.offset * 4)


def _items(lists: pa.Array) -> pa.Array:
    first, last = _offsets(lists)[[0, -1]].tolist()
    return lists.values.slice(first, last - first)


def _write(
    batches: Iterator[pa.RecordBatch], searches: Mapping[str, Sequence[str]], folder: Path
) -> None:
    first, entry_schema = next(batches), pa.schema([("entry", pa.uint64())])
    with ExitStack() as stack:

        def opened(name: str, columns: pa.Schema) -> pa.ipc.RecordBatchFileWriter:
            sink = stack.enter_context(pa.OSFile(str(folder / name), "wb"))
            return stack.enter_context(pa.ipc.new_file(sink, columns))

        rows = opened("rows", first.schema)
        arrays = {name: opened(name, entry_schema) for name in searches}

        def add(batch: pa.RecordBatch) -> None:
            rows.write_batch(batch)
            for name, columns in searches.items():
                entries = np.concatenate([_entries(batch.column(each)) for each in columns])
                entries.sort()
                arrays[name].write_batch(pa.RecordBatch.from_arrays([as_array(entries)], ["entry"]))

        with ThreadPoolExecutor(1) as pool:  # one segment is sorted while the next is read
            adding = pool.submit(add, first)
            del first
            for batch in batches:
                adding.result()
                adding = pool.submit(add, batch)
            adding.result()


def _entries(column: pa.Array) -> Numbers:
    rows = np.arange(len(column), dtype=np.uint64)
    if pa.types.is_list(column.type) and len(column):
        rows, column = np.repeat(rows, np.diff(_offsets(column))), _items(column)
    numbers = as_numbers(column)
    is_filled = numbers != 0
    entries: Numbers = numbers[is_filled] * _SCRAMBLE & ~_ROW_MASK | rows[is_filled]
    return entries


def _record(folder: Path) -> None:
    """Note each file's checksum, and the stamp under which it need not be read again."""
    files = sorted(path for path in folder.iterdir() if path.name != "checksums")
    with ThreadPoolExecutor() as pool:
        syncing = pool.map(sync, files)
        found = {path.name: (checksum(path), stamp(path)) for path in files}
        list(syncing)
    (folder / "checksums").write_text(json.dumps(found))


def _is_whole(folder: Path) -> bool:
    try:
        recorded = json.loads((folder / "checksums").read_text())
        touched = {n: crc for n, (crc, was) in recorded.items() if stamp(folder / n) != was}
    except (OSError, ValueError, TypeError, AttributeError):
        return False
    if not recorded or any(checksum(folder / name) != crc for name, crc in touched.items()):
        return False
    if touched:  # as by a copy of the store
        with suppress(OSError):
            _record(folder)
    return True


def damaged_indexes(snapshot: Snapshot) -> list[Path]:
    """The folders of the indexes that are not as they were written, by all of their bytes."""

    def is_sound(folder: Path) -> bool:
        try:
            recorded = json.loads((folder / "checksums").read_text())
            return all(checksum_read_again(folder / n) == crc for n, (crc, _) in recorded.items())
        except (OSError, ValueError, TypeError, AttributeError):
            return False

    folders = sorted(snapshot.index_folder.glob("*/*"))
    return [each for each in folders if not each.name.startswith("draft-") and not is_sound(each)]


def write_rows(table: pa.Table, path: Path) -> None:
    """Hand a few rows to the engine, as a file like those that they came from."""
    import pyarrow.parquet as pq

    with pq.ParquetWriter(path, table.schema, compression=None) as writer:
        writer.write_table(table)


def whole_column(column: pa.ChunkedArray) -> Numbers:
    return np.concatenate([np.empty(0, np.uint64), *map(as_numbers, column.chunks)])


def numbers_in(columns: Iterable[pa.ChunkedArray]) -> Numbers:
    """The distinct numbers of some columns, but for 0."""
    chunks = (chunk for column in columns for chunk in column.chunks)
    found = unite(as_numbers(_items(c) if pa.types.is_list(c.type) else c) for c in chunks)
    return np.compress(found != 0, found)


def unite(arrays: Iterable[Numbers]) -> Numbers:
    """The distinct numbers of all, in order."""
    merged = np.sort(np.concatenate([np.empty(0, np.uint64), *arrays]))
    is_first = np.ones(len(merged), bool)
    is_first[1:] = merged[1:] != merged[:-1]
    return merged[is_first]


# These two go by buffers, since Arrow's own conversions import pandas wherever it is installed.


def as_numbers(array: pa.Array) -> Numbers:
    if not len(array):
        return np.empty(0, np.uint64)
    return np.frombuffer(array.buffers()[1], np.uint64, len(array), array.offset * 8)


def as_array(numbers: Numbers) -> pa.Array:
    return pa.Array.from_buffers(pa.uint64(), len(numbers), [None, pa.py_buffer(numbers)])
