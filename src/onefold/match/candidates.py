"""Step 3: the pairs worth comparing, which are each profile's nearest by their rare tokens.

A profile's tokens are its words and trigrams, whatever field they are in, and each pair of its
whole values, since two common values are rare together.
"""

from __future__ import annotations

import itertools

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix, hstack
from sparse_dot_topn import sp_matmul_topn

from onefold.match.arrays import (
    Ints,
    Pairs,
    Sparse,
    chained,
    rarity,
    row_of_each_cell,
    side_by_side,
    starts_of_runs,
    unit_rows,
)
from onefold.match.fields import NO_VALUE
from onefold.match.profiles import Profiles

_PAIRED_FIELDS = 7
_PRODUCTS_AT_LEAST, _PRODUCTS_EACH = 30_000_000, 40
_NEIGHBOURS_IN_ALL, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 600_000, 3, 15


def candidates(profiles: Profiles, asking: Ints) -> Pairs:
    """The profiles in `asking`, each with its nearest among all."""
    tokens = _affordable(hstack([profiles.tokens, *_pairs_of_values(profiles)], format="csr"))
    wanted = np.clip(_NEIGHBOURS_IN_ALL // profiles.size, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS)
    nearest = sp_matmul_topn(
        tokens[asking], tokens.T.tocsr(), int(wanted) + 1, threshold=0, n_threads=pa.cpu_count()
    )
    found = Pairs(asking[row_of_each_cell(nearest)], nearest.indices[: nearest.nnz])
    return chained(found, _namesakes(profiles)).distinct()


def _namesakes(profiles: Profiles) -> Pairs:
    """Each profile with the first that has all its words: thousands of them have no rare token."""
    worded = [index for index, field in enumerate(profiles.fields) if field.is_worded]
    return Pairs(
        profiles.first_equal(worded or range(len(profiles.fields))), np.arange(profiles.size)
    )


def _pairs_of_values(profiles: Profiles) -> list[Sparse]:
    """For each two fields, a column for each pair of values that several profiles have."""
    varied = sorted(range(len(profiles.fields)), key=lambda i: -len(profiles.fields[i].texts))

    def shared(fields: tuple[int, int]) -> Sparse:
        first, second = (profiles.values[index][0] for index in fields)
        rows = np.flatnonzero((first != NO_VALUE) & (second != NO_VALUE))
        both = first[rows].astype(np.int64) << 32 | second[rows]
        order = np.argsort(both)
        starts = starts_of_runs(both[order])
        is_shared = ~(starts & np.roll(starts, -1))
        rows, starts = rows[order[is_shared]], starts[is_shared]
        cells = np.ones(len(rows), np.float32), (rows, np.cumsum(starts) - 1)
        return csr_matrix(cells, (profiles.size, int(starts.sum())))

    return side_by_side(shared, itertools.combinations(varied[:_PAIRED_FIELDS], 2))


def _affordable(tokens: Sparse) -> Sparse:
    """Weigh the tokens, and leave out the commonest: n holders cost n * n products."""
    profiles = tokens.shape[0]
    holders = np.bincount(tokens.indices, minlength=tokens.shape[1])
    tokens_by_holders = np.bincount(holders)
    cost = np.cumsum(tokens_by_holders * np.arange(len(tokens_by_holders), dtype=float) ** 2)
    too_common = np.searchsorted(cost, _PRODUCTS_AT_LEAST + _PRODUCTS_EACH * profiles)
    return unit_rows(tokens, rarity(holders, profiles))[:, (holders > 1) & (holders < too_common)]
