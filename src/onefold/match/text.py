"""Step 6, where there are too few fields to vouch for each other: judge a pair as two texts.

`prevalence` is the share of vertices that have a duplicate. The rarer those are, the more alike two
texts must be. Each function gives log odds.
"""

from __future__ import annotations

import numpy as np

from onefold.match.arrays import Flags, Floats
from onefold.match.conflicts import NONE, OUTRIGHT, UNKNOWN
from onefold.match.evidence import PairEvidence
from onefold.match.levels import EQUAL


def by_cosine(cosine: Floats, even_at: float) -> Floats:
    return 15 * (cosine - even_at)


def of_one_field(evidence: PairEvidence, prevalence: float) -> Floats:
    levels, grades, typical = evidence.levels[0], evidence.grades[0], evidence.typical[0]
    # A slip or an abbreviation costs a short text most of its cosine.
    is_respelt = (levels >= 7) & (grades == NONE) & (typical > 0.2)
    similarity = np.maximum(evidence.cosine, is_respelt * levels / EQUAL)
    odds = by_cosine(similarity, even_at=0.45) + np.log(prevalence)
    # A word or a letter may make another thing, so that is sure only where duplicates abound.
    at_most = np.where(levels == EQUAL, np.inf, 5 if prevalence > 0.5 else 1.7)
    return np.asarray(np.minimum(odds, at_most) - 4 * (grades == OUTRIGHT))


def of_few_fields(evidence: PairEvidence, naming: Flags, prevalence: float) -> Floats:
    """For one or two `naming` fields that both sides have, with nothing that speaks against."""
    if naming.sum() not in (1, 2):
        return np.full(evidence.pairs.size, -np.inf)
    grades = evidence.grades
    fits = (grades != OUTRIGHT).all(axis=0) & (grades[naming] != UNKNOWN).all(axis=0)
    return np.where(fits, by_cosine(evidence.cosine, even_at=0.5) + np.log(prevalence), -np.inf)
