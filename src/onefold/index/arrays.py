"""Numbers between Arrow and NumPy.

They go by buffers, since Arrow's own conversions import pandas wherever it is installed.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Numbers = NDArray[np.uint64]
NO_NUMBERS: Numbers = np.empty(0, np.uint64)


def as_numbers(array: pa.Array) -> Numbers:
    if not len(array):
        return NO_NUMBERS
    return np.frombuffer(array.buffers()[1], np.uint64, len(array), array.offset * 8)


def as_array(numbers: Numbers) -> pa.Array:
    return pa.Array.from_buffers(pa.uint64(), len(numbers), [None, pa.py_buffer(numbers)])


def whole_column(column: pa.ChunkedArray) -> Numbers:
    return np.concatenate([NO_NUMBERS, *map(as_numbers, column.chunks)])


def numbers_in(columns: Iterable[pa.ChunkedArray]) -> Numbers:
    """The distinct numbers of some columns, but for 0."""
    chunks = (chunk for column in columns for chunk in column.chunks)
    found = unite(as_numbers(items_of(c) if pa.types.is_list(c.type) else c) for c in chunks)
    return np.compress(found != 0, found)


def unite(arrays: Iterable[Numbers]) -> Numbers:
    """The distinct numbers of all, in order."""
    merged = np.sort(np.concatenate([NO_NUMBERS, *arrays]))
    is_first = np.ones(len(merged), bool)
    is_first[1:] = merged[1:] != merged[:-1]
    return merged[is_first]


def as_list(column: pa.ChunkedArray) -> list[Any]:
    """Arrow makes an object of its own for each number first."""
    if column.type == pa.uint64():
        return list(whole_column(column).tolist())
    if column.type != pa.list_(pa.uint64()):
        return list(column.to_pylist())
    lists = []
    for chunk in column.chunks:
        offsets, items = offsets_of(chunk), as_numbers(items_of(chunk)).tolist()
        lists += [items[a:b] for a, b in pairwise((offsets - offsets[0]).tolist())]
    return lists


def offsets_of(lists: pa.Array) -> NDArray[np.int32]:
    return np.frombuffer(lists.buffers()[1], np.int32, len(lists) + 1, lists.offset * 4)


def items_of(lists: pa.Array) -> pa.Array:
    first, last = offsets_of(lists)[[0, -1]].tolist()
    return lists.values.slice(first, last - first)
