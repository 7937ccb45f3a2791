"""A data file's rows as memory-mapped Arrow, with sorted arrays that lead from numbers to rows.

Rows come in segments that each fit in memory. An entry of a segment's array is 40 bits of a
number's hash above the 24 bits of its row, so one sort orders both. A search may thus give a few
rows too many, and never too few.
"""

from __future__ import annotations

import mmap
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from onefold.index.arrays import (
    NO_NUMBERS,
    Numbers,
    as_array,
    as_list,
    as_numbers,
    items_of,
    offsets_of,
    unite,
)

_ROW_BITS = np.uint64(24)
_ROW_MASK = np.uint64(2**24 - 1)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_FEW_ROWS = 50
_FEW_NUMBERS = 4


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
            return zip(*map(as_list, self.take(rows, columns).columns), strict=True)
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
            return NO_NUMBERS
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


def entries_of(column: pa.Array) -> Numbers:
    rows = np.arange(len(column), dtype=np.uint64)
    if pa.types.is_list(column.type) and len(column):
        rows, column = np.repeat(rows, np.diff(offsets_of(column))), items_of(column)
    numbers = as_numbers(column)
    is_filled = numbers != 0
    entries: Numbers = numbers[is_filled] * _SCRAMBLE & ~_ROW_MASK | rows[is_filled]
    return entries


def write_rows(table: pa.Table, path: Path) -> None:
    """Hand a few rows to the engine, as a file like those that they came from."""
    import pyarrow.parquet as pq

    with pq.ParquetWriter(path, table.schema, compression=None) as writer:
        writer.write_table(table)
