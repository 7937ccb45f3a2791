"""The few array operations that several steps share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = "csr_matrix[Any]"

MIXER = np.int64(6_364_136_223_846_793_005)  # odd, so that a product with it is a digest
_CELLS_AT_ONCE = 1_000_000
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Pairs(NamedTuple):
    """Pairs of row numbers, as two arrays."""

    left: Ints
    right: Ints

    @classmethod
    def of_codes(cls, codes: Ints) -> Pairs:
        return cls((codes >> 32).astype(np.int32), (codes & 0xFFFFFFFF).astype(np.int32))

    @property
    def size(self) -> int:
        return len(self.left)

    def codes(self) -> Ints:
        """One number for each pair, whichever way round it is."""
        low, high = np.minimum(self.left, self.right), np.maximum(self.left, self.right)
        return np.asarray(low.astype(np.int64) << 32 | high)

    def take(self, which: Ints | Flags | slice) -> Pairs:
        return Pairs(self.left[which], self.right[which])

    def turned(self, which: Flags) -> Pairs:
        """With the two sides of some pairs swapped."""
        return Pairs(np.where(which, self.right, self.left), np.where(which, self.left, self.right))

    def renumbered(self, numbers: Ints) -> Pairs:
        return Pairs(numbers[self.left], numbers[self.right])

    def distinct(self) -> Pairs:
        """Each pair once and in order, without those of a row with itself."""
        codes = np.sort(self.take(self.left != self.right).codes())
        return Pairs.of_codes(codes[starts_of_runs(codes)])

    def either(self, flags: Flags) -> Flags:
        return flags[self.left] | flags[self.right]

    def both(self, flags: Flags) -> Flags:
        return flags[self.left] & flags[self.right]

    def sums(self, amounts: Floats, rows: int) -> Floats:
        """For each row, the sum over the pairs that it is in."""
        return totals(self.left, amounts, rows) + totals(self.right, amounts, rows)

    def among(self, others: Pairs) -> Flags:
        return np.asarray(pc.is_in(self.codes(), pa.array(others.codes())))


NO_PAIRS = Pairs(np.zeros(0, np.int32), np.zeros(0, np.int32))


def chained(*parts: Pairs) -> Pairs:
    return Pairs(*(np.concatenate(side) for side in zip(*parts, strict=True)))


def side_by_side(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """The array libraries let go of the interpreter while they work, so threads are enough."""
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as threads:
        return list(threads.map(work, items))


def totals(groups: Ints, amounts: Floats, size: int = 0) -> Floats:
    """The sum of the amounts in each group."""
    return np.bincount(groups, amounts, size).astype(float, copy=False)


def starts_of_runs(ordered: Ints) -> Flags:
    starts = np.ones(len(ordered), bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts


def places_in_runs(ordered: Ints) -> Ints:
    """0, 1, 2, ... through each run of equal numbers."""
    positions = np.arange(len(ordered))
    return positions - np.maximum.accumulate(np.where(starts_of_runs(ordered), positions, 0))


def row_of_each_cell(matrix: Sparse) -> Ints:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def sets(sizes: Ints, members: Ints, width: int) -> Sparse:
    """A row of ones for each set, given the members of one set after another."""
    ends = np.concatenate([[0], np.cumsum(sizes)])
    matrix = csr_matrix((np.ones(len(members), np.float32), members, ends), (len(sizes), width))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def unit_rows(matrix: Sparse, weights: Floats) -> Sparse:
    """Give each cell its column's weight, and each row a length of one. Works in place."""
    matrix.data = np.square(weights)[matrix.indices]
    squared_lengths = matrix @ np.ones(matrix.shape[1], np.float32)
    matrix.data /= np.repeat(squared_lengths, np.diff(matrix.indptr))
    np.sqrt(matrix.data, out=matrix.data)
    return matrix


def rarity(holders: Ints, of: int) -> Floats:
    """The information in holding something that so many of all hold."""
    return np.log((of + 1) / (holders + 0.5)).astype(np.float32)


def row_products(matrix: Sparse, pairs: Pairs) -> Floats:
    """The dot product of each pair's two rows."""
    step = max(1, _CELLS_AT_ONCE // (1 + matrix.nnz // max(1, matrix.shape[0])))
    products = np.zeros(pairs.size, np.float32)

    def multiply(start: int) -> None:
        left, right = pairs.take(slice(start, start + step))
        products[start : start + step] = matrix[left].multiply(matrix[right]).sum(axis=1).flat

    side_by_side(multiply, range(0, pairs.size, step))
    return products


def probability(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -40, 40), dtype=float)))


def log_odds(probability: Floats) -> Floats:
    """Never quite certain, so that there is room to learn better."""
    bounded = np.clip(probability, 1e-12, 0.9999)
    return np.log(bounded / (1 - bounded))


def merged_bits(group: Ints, bits: Ints) -> Ints:
    """For each group, the bits that any of its members has."""
    merged = np.zeros(group.max(initial=-1) + 1, np.int64)
    np.bitwise_or.at(merged, group, bits)
    return merged
