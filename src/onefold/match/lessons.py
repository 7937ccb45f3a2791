"""Step 9: where decisions went against the scores, correct the scores of pairs like them."""

from __future__ import annotations

import numpy as np

from onefold.match.arrays import Flags, Floats, probability
from onefold.match.conflicts import IN_PART, OUTRIGHT, UNKNOWN
from onefold.match.evidence import Evidence
from onefold.match.levels import EQUAL

_DOUBT = 1.0  # the variance of each correction before any decision
_AT_ONCE = 100_000


class Lessons:
    """A logistic regression of the verdicts on what the pairs are like, starting from no change."""

    def __init__(
        self, evidence: Evidence, across: Flags, log_odds: Floats, same: Flags, weight: Floats
    ) -> None:
        traits = _traits(evidence, across)
        self._corrections = np.zeros(len(traits))
        # With the greatest curvature that there can be, every step is an improvement.
        step = np.linalg.inv((traits * weight / 4) @ traits.T + np.eye(len(traits)) / _DOUBT)
        for _ in range(200):
            error = same - probability(np.clip(log_odds, -9, 9) + self._corrections @ traits)
            self._corrections += step @ (traits @ (weight * error) - self._corrections / _DOUBT)

    def correction(self, evidence: Evidence, across: Flags) -> Floats:
        parts = np.array_split(np.arange(len(across)), 1 + len(across) // _AT_ONCE)
        return np.concatenate(
            [self._corrections @ _traits(evidence.take(part), across[part]) for part in parts]
        )


def _traits(evidence: Evidence, across: Flags) -> Floats:
    grades = [evidence.grades == grade for grade in (IN_PART, OUTRIGHT, UNKNOWN)]
    equal = evidence.levels[: len(evidence.grades)] == EQUAL
    return np.vstack([across, ~across, 4 * (evidence.cosine - 0.6), equal, *grades], dtype=float)
