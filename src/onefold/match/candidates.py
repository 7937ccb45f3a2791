"""Step 3: the pairs worth comparing, which are each profile's nearest by their rare tokens.

A profile's tokens are its words and trigrams, whatever field they are in, and each pair of its
whole values, since two common values are rare together.
"""

from __future__ import annotations

import itertools

import numpy as np
import pyarrow as pa
from scipy.sparse import hstack, vstack
from sparse_dot_topn import sp_matmul_topn

from onefold.match.arrays import (
    MIXER,
    Ints,
    Pairs,
    Sparse,
    chained,
    rarity,
    row_of_each_cell,
    sets,
    side_by_side,
    starts_of_runs,
    unit_rows,
)
from onefold.match.fields import NO_VALUE
from onefold.match.profiles import Profiles

_PAIRED_FIELDS = 7
_LEAST_AMONG_MANY = 0.13  # cosine
_PRODUCTS_AT_LEAST, _PRODUCTS_EACH = 10_000_000, 25
_NEIGHBOURS_IN_ALL, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 600_000, 3, 15


def candidates(profiles: Profiles, asking: Ints) -> Pairs:
    """The profiles in `asking`, each with its nearest among all."""
    tokens = _affordable(hstack([profiles.tokens, *_pairs_of_values(profiles)], format="csr"))
    wanted = np.clip(_NEIGHBOURS_IN_ALL // profiles.size, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS)
    # Among so many, each profile has a stranger with whom it shares one rare token.
    least = _LEAST_AMONG_MANY if wanted == _FEWEST_NEIGHBOURS else 0
    nearest = sp_matmul_topn(
        tokens[asking], tokens.T.tocsr(), int(wanted) + 1, least, n_threads=pa.cpu_count()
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
    """A column for each pair of values that several profiles have, if there are two fields."""
    varied = sorted(range(len(profiles.fields)), key=lambda i: -len(profiles.fields[i].texts))
    row_bits = profiles.size.bit_length()

    def shared(fields: tuple[int, int]) -> Sparse:
        first, second = (profiles.values[index][0] for index in fields)
        rows = np.flatnonzero((first != NO_VALUE) & (second != NO_VALUE))
        digests = (first[rows] * MIXER + second[rows]) * MIXER >> row_bits
        # With its row in the low bits, a plain sort does the work of a slower argsort.
        digests, rows = np.divmod(np.sort(digests << row_bits | rows), 1 << row_bits)
        starts = starts_of_runs(digests)
        is_shared = ~(starts & np.roll(starts, -1))
        holders = np.bincount(np.cumsum(starts[is_shared]))[1:]
        return sets(holders, rows[is_shared], profiles.size)

    found = side_by_side(shared, itertools.combinations(varied[:_PAIRED_FIELDS], 2))
    return [vstack(found).T.tocsr()] if found else []


def _affordable(tokens: Sparse) -> Sparse:
    """Weigh the tokens, and leave out the commonest: n holders cost n * n products."""
    profiles = tokens.shape[0]
    holders = np.bincount(tokens.indices, minlength=tokens.shape[1])
    tokens_by_holders = np.bincount(holders)
    cost = np.cumsum(tokens_by_holders * np.arange(len(tokens_by_holders), dtype=float) ** 2)
    too_common = np.searchsorted(cost, _PRODUCTS_AT_LEAST + _PRODUCTS_EACH * profiles)
    return unit_rows(tokens, rarity(holders, profiles))[:, (holders > 1) & (holders < too_common)]
