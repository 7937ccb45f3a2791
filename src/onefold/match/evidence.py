"""All that the steps so far say about some pairs, in the form that the model weighs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from onefold.match.arrays import Flags, Floats, Ints, Pairs, row_products
from onefold.match.conflicts import conflicts
from onefold.match.levels import EQUAL, compare
from onefold.match.profiles import Profiles

_INFORMATION_IN_A_LEVEL = 3


@dataclass(frozen=True)
class PairEvidence:
    """Each array has a column for each pair, and most have a row for each field."""

    pairs: Pairs
    levels: Ints
    """Two more rows follow the fields': words shared in different fields, and `cosine`."""
    values: Ints
    typical: Floats
    cosine: Floats
    """Of all the words and trigrams of the two sides."""
    holders: Ints
    """How many have the commoner of the two values."""
    grades: Ints
    """The conflicts. It has no rows until `graded`, since they take long to find."""

    def take(self, which: Flags) -> PairEvidence:
        if which.all():
            return self
        arrays = {
            name: part.compress(which, -1) for name, part in vars(self).items() if name != "pairs"
        }
        return PairEvidence(self.pairs.take(which), **arrays)

    def graded(self, profiles: Profiles) -> PairEvidence:
        grades, levels = conflicts(profiles, self.pairs, self.levels, self.values)
        return replace(self, grades=grades, levels=levels)


def gather(profiles: Profiles, pairs: Pairs) -> PairEvidence:
    levels, values, typical = compare(profiles, pairs)
    crossed = row_products(profiles.words, pairs) - row_products(profiles.words_by_field, pairs)
    cosine = row_products(profiles.tokens, pairs)
    overall = np.clip([crossed / _INFORMATION_IN_A_LEVEL, cosine * EQUAL], 0, EQUAL - 1)
    holders = [counts[values[:, i]].max(axis=0) for i, counts in enumerate(profiles.holders)]
    return PairEvidence(
        pairs,
        np.vstack([levels, overall.astype(np.int8)]),
        values,
        typical,
        cosine,
        np.maximum(holders, 2).astype(np.int32),
        grades=levels[:0],
    )
