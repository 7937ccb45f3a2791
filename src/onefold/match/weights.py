"""Step 6: could a pair be so alike by chance? (Fellegi and Sunter)

Each level of each field weighs the log of how much more often matches show it than strangers do.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from onefold.match.arrays import Floats, Ints, side_by_side
from onefold.match.evidence import PairEvidence
from onefold.match.levels import EQUAL, MISSING
from onefold.match.profiles import Profiles

# What matches are taken to look like until the data shows better: mostly equal, else close.
_USUAL_LEVELS = (0.015, 0.02, 0.02, 0.02, 0.025, 0.03, 0.04, 0.07, 0.1, 0.06, 0.6)
_USUAL_COSINES = (0.01, 0.02, 0.04, 0.08, 0.1, 0.15, 0.15, 0.15, 0.15, 0.15, 0)
_CROSSED, _COSINE = -2, -1  # the rows of levels that are no field
_LEAST_FOR_A_STRAY_VALUE = -3
_BANDS = 33


@dataclass(frozen=True)
class Weights:
    prior: float
    """The log odds of a pair about which nothing is known."""
    unequal: Floats
    """For each field and level."""
    equal: Floats
    """For each field and band of holders; divided by the number of the value's other holders."""

    def log_odds(self, evidence: PairEvidence) -> Floats:
        total = self.prior + self.unequal[_CROSSED][evidence.levels[_CROSSED]]
        for weight in side_by_side(partial(self._of_field, evidence), range(len(self.equal))):
            total += weight
        return np.asarray(total)

    def _of_field(self, evidence: PairEvidence, index: int) -> Floats:
        levels, holders = evidence.levels[index], evidence.holders[index]
        counts = np.arange(holders.max(initial=0) + 1).clip(2)
        if_equal = np.maximum(self.equal[index][_band(counts)] - np.log(counts - 1), 0)
        # To be like a common value says no more than to be equal to it.
        weight = np.minimum(self.unequal[index].take(levels), if_equal.astype(np.float32)[holders])
        # Among many values one may fit by chance, the more so the fewer records have it.
        discounted = weight + np.log(evidence.typical[index])
        return np.asarray(np.maximum(discounted, np.minimum(weight, _LEAST_FOR_A_STRAY_VALUE)))

    def of_cosine(self, evidence: PairEvidence) -> Floats:
        middles = (np.arange(EQUAL) + 0.5) / EQUAL
        return np.asarray(np.interp(evidence.cosine, middles, self.unequal[_COSINE][:EQUAL]))


def tally(evidence: PairEvidence, amounts: Floats | None = None) -> Floats:
    """For each field, how many of the pairs are at each level. Missing values do not count."""
    counts = [np.bincount(levels, amounts, MISSING + 1)[:MISSING] for levels in evidence.levels]
    return np.array(counts, float)


def learn_weights(
    profiles: Profiles, matches: Floats, strangers: Floats, odds: float, by_chance: Floats
) -> Weights:
    """From the tallies of both kinds of pair."""
    of_strangers = _shares(strangers + 0.5)
    usual = np.tile(_USUAL_LEVELS, (len(matches), 1))
    usual[_CROSSED], usual[_COSINE] = 0.9 * of_strangers[_CROSSED] + 0.01, _USUAL_COSINES
    # A few matches among many records must not decide what matches are like.
    of_matches = _shares(matches + usual * (20 + 0.02 * profiles.size))
    unequal = np.zeros((len(matches), MISSING + 1), np.float32)
    unequal[:, :EQUAL] = np.log(_rising_ratios(of_matches[:, :EQUAL], of_strangers[:, :EQUAL]))
    unequal[:, EQUAL] = np.inf
    holders = np.array([max(of_field.sum(), 50) for of_field in profiles.holders])
    equal = np.log((of_matches[:_CROSSED, EQUAL] * holders)[:, None] / by_chance)
    return Weights(float(np.log(odds)), unequal, equal)


def equal_by_chance(profiles: Profiles, evidence: PairEvidence, scores: Floats) -> Floats:
    """For each field and band of holders, the share that have their value in common by chance.

    Where nearly all values are unique, two holders of one are no accident (Good and Turing).
    """
    shares = []
    for index, holders in enumerate(profiles.holders):
        holding = np.bincount(_band(holders), holders, _BANDS)
        equal = evidence.levels[index] == EQUAL
        of_equal = evidence.holders[index][equal]
        matching = np.bincount(_band(of_equal), 2 * scores[equal] / (of_equal - 1), _BANDS)
        might_share = holding.copy()
        might_share[1] += holding[0]
        shares.append((np.maximum(holding - matching, 0) + 2) / (might_share + 2))
    return np.array(shares)


def _band(holders: Ints) -> Ints:
    """0 for one holder, 1 for two, 2 for up to four, 3 for up to eight, and so on."""
    return np.asarray(np.frexp(np.maximum(holders - 1, 0))[1])


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _rising_ratios(above: Floats, below: Floats) -> Floats:
    """Each row's ratios, with neighbours pooled where they would fall (isotonic regression)."""
    levels = above.shape[1]

    def pooled(first: int, last: int) -> Floats:
        return np.asarray(above[:, first : last + 1].sum(1) / below[:, first : last + 1].sum(1))

    least_from = [np.min([pooled(i, j) for j in range(i, levels)], axis=0) for i in range(levels)]
    return np.maximum.accumulate(np.transpose(least_from), axis=1)
