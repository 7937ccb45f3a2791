"""Step 9: where decisions went against the scores, correct the scores of pairs like them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from onefold.match.arrays import Flags, Floats, probability
from onefold.match.conflicts import IN_PART, OUTRIGHT, UNKNOWN
from onefold.match.evidence import PairEvidence
from onefold.match.levels import EQUAL

_DOUBT = 1.0  # the variance of each correction before any decision


class Lessons:
    """A logistic regression of the verdicts on what the pairs are like, starting from no change."""

    def __init__(
        self, evidence: PairEvidence, log_odds: Floats, same: Flags, weight: Floats
    ) -> None:
        traits = np.array(list(_traits(evidence)), float)
        self._corrections = np.zeros(len(traits))
        # With the greatest curvature that there can be, every step is an improvement.
        step = np.linalg.inv((traits * weight / 4) @ traits.T + np.eye(len(traits)) / _DOUBT)
        for _ in range(200):
            error = same - probability(np.clip(log_odds, -9, 9) + self._corrections @ traits)
            self._corrections += step @ (traits @ (weight * error) - self._corrections / _DOUBT)

    def correction(self, evidence: PairEvidence) -> Floats:
        total = np.zeros(evidence.pairs.size)
        for correction, trait in zip(self._corrections, _traits(evidence), strict=True):
            total += correction * trait
        return total


def _traits(evidence: PairEvidence) -> Iterator[Flags | Floats]:
    yield from (np.ones(evidence.pairs.size), 4 * (evidence.cosine - 0.6))
    for levels, grades in zip(evidence.levels, evidence.grades, strict=False):
        yield from (levels == EQUAL, grades == IN_PART, grades == OUTRIGHT, grades == UNKNOWN)
