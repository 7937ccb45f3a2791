"""Steps 6 to 9 together: learn from the candidates how likely a pair is to be one thing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onefold.match import resources, text
from onefold.match.arrays import Flags, Floats, Ints, Pairs, log_odds, probability
from onefold.match.conflicts import OUTRIGHT
from onefold.match.evidence import PairEvidence, gather
from onefold.match.lessons import Lessons
from onefold.match.levels import EQUAL
from onefold.match.profiles import Profiles
from onefold.match.relatives import Relatives, naming_fields, share_in_crowds, with_lookalikes
from onefold.match.weights import Weights, equal_by_chance, learn_weights, tally

_PASSES = 3
_RANDOM_PAIRS = 30_000
_HOPELESS = -7  # log odds
_AGAINST_THE_TREND = 5  # log odds against a duplicate in a resource that pairs off with another
_KNOWN_MATCHES_COUNT_AS = 100
_MOSTLY_UNPAIRED = 0.75  # of both resources: then a relative has no true partner to lose to
_IN_DOUBT = 0.85  # the highest score of a pair that a person should look at


class Sides(NamedTuple):
    """What the model asks about each profile, besides its values."""

    resources: Ints
    is_crowded: Flags
    has_lookalike: Flags
    vertices: Ints
    """How many it is made of."""


@dataclass(frozen=True)
class _Kind:
    """Pairs within a resource and pairs across two differ in all ways, so each has its own."""

    weights: Weights
    relatives: Relatives


class MatchModel:
    """It starts from what matches are usually like, and learns from its own scores (EM)."""

    def __init__(
        self, profiles: Profiles, bits: Ints, declared: int, pairs: Pairs, matches: PairEvidence
    ) -> None:
        """`declared` has the bits of the resources without duplicates. `matches` are known."""
        self._profiles, self._matches = profiles, matches
        self._naming = naming_fields(profiles)
        self._lessons: dict[bool, Lessons] = {}
        evidence = gather(profiles, pairs)
        self._paired = resources.pairing_off(pairs, evidence.cosine, bits)
        self.exclusive = self._paired | declared
        """The bits of the resources that are said or seen to have few duplicates."""
        nobody = np.zeros(profiles.size, bool)
        self.sides = Sides(bits, nobody, nobody, np.ones(profiles.size, np.int32))
        self._all_pairs = _pairs_within_and_across(bits)
        self._strangers = self._random_tally(pairs)

        scores = self._first_guess(evidence)
        hopeful = self._hopeful(evidence, scores)
        across = resources.are_across(pairs, bits)
        for kind in self._strangers:
            self._strangers[kind] += tally(evidence, (~hopeful & (across == kind)).astype(float))
        self.evidence = evidence.take(hopeful).graded(profiles)
        """Of the candidates that have any chance."""
        scores = scores[hopeful]
        for done in range(_PASSES):
            self._learn(scores, trusted=done > 0 or self._paired != 0)
            scores = self.scores(self.evidence, self.sides)

    def learn_from(self, evidence: PairEvidence, sides: Sides, same: Flags, weight: Floats) -> None:
        """Take in people's verdicts on some pairs."""
        across = resources.are_across(evidence.pairs, sides.resources)
        odds = self.log_odds(evidence, sides)
        for kind in np.unique(across).tolist():
            rows = across == kind
            self._lessons[kind] = Lessons(evidence.take(rows), odds[rows], same[rows], weight[rows])

    def scores(self, evidence: PairEvidence, sides: Sides) -> Floats:
        """The probability of each pair, given the others."""
        odds, bits, pairs = self.log_odds(evidence, sides), sides.resources, evidence.pairs
        if self.exclusive:
            across = resources.are_across(pairs, bits)
            odds[across] = resources.among_rivals(
                pairs.take(across), odds[across], bits, self.exclusive
            )
        return probability(odds)

    def log_odds(self, evidence: PairEvidence, sides: Sides) -> Floats:
        """Of each pair by itself."""
        across = resources.are_across(evidence.pairs, sides.resources)
        odds = np.zeros(len(across))
        for is_across, kind in self._kinds.items():
            rows = across == is_across
            of_kind = evidence.take(rows)
            odds[rows] = self._log_odds(kind, of_kind, sides, is_across)
            if is_across in self._lessons:
                odds[rows] += self._lessons[is_across].correction(of_kind)
        return odds

    def _log_odds(self, kind: _Kind, evidence: PairEvidence, sides: Sides, across: bool) -> Floats:
        pairs = evidence.pairs
        # A conflict is no slip if many vertices on each side stand behind it.
        fewer = np.minimum(sides.vertices[pairs.left], sides.vertices[pairs.right])
        conflicts = (evidence.grades[self._naming] == OUTRIGHT).sum(axis=0)
        alike = self._alike(kind.weights, evidence) - 2 * np.log(fewer) * conflicts
        share = kind.relatives.share_of_matches(evidence.grades)
        share[pairs.either(sides.is_crowded)] *= self._share_in_crowds[across]
        at_least = np.where(kind.relatives.are_no_relatives(evidence), _IN_DOUBT, 0)
        at_most = np.where(kind.relatives.are_in_doubt(evidence, sides.has_lookalike), _IN_DOUBT, 1)
        odds = log_odds(probability(alike) * np.clip(share, at_least, at_most))
        if not self._paired:
            return odds
        in_paired = pairs.either(sides.resources & self._paired != 0)
        if not across:
            shared = sides.resources[pairs.left] & sides.resources[pairs.right]
            return np.where(shared & self._paired != 0, odds - _AGAINST_THE_TREND, odds)
        # Where resources pair off, relatives lose to the true partner, so they need no discount.
        ends = pairs.renumbered(resources.lowest_resource(sides.resources))
        unpaired = self._unpaired[ends.left, ends.right], self._unpaired[ends.right, ends.left]
        in_paired &= np.minimum(*unpaired) < _MOSTLY_UNPAIRED
        paired = alike + kind.weights.of_cosine(evidence) - np.log(np.multiply(*unpaired))
        paired += np.log(kind.relatives.tolerance(evidence.grades))
        return np.where(in_paired, paired, odds)

    def _alike(self, weights: Weights, evidence: PairEvidence) -> Floats:
        """The log odds that a pair is more alike than strangers are."""
        if len(self._naming) == 1:
            return text.of_one_field(evidence, self._prevalence)
        by_fields = weights.log_odds(evidence)
        return np.maximum(by_fields, text.of_few_fields(evidence, self._naming, self._prevalence))

    def _learn(self, scores: Floats, trusted: bool) -> None:
        """Scores that are not `trusted` say how many matches there are, but not their looks."""
        evidence, bits, size = self.evidence, self.sides.resources, self._profiles.size
        pairs, across = evidence.pairs, resources.are_across(evidence.pairs, bits)
        self._prevalence = (np.minimum(pairs.sums(scores, size), 1).sum() + 1) / (size + 5)
        self._unpaired = resources.unpaired(pairs, scores, bits)
        alike, share = np.zeros(pairs.size), np.zeros(pairs.size)
        self._kinds: dict[bool, _Kind] = {}
        for is_across, weights in self._weights(evidence, scores, trusted).items():
            rows = across == is_across
            of_kind = evidence.take(rows)
            alike[rows] = probability(self._alike(weights, of_kind))
            relatives = Relatives(self._profiles, of_kind, alike[rows], self._matches)
            share[rows] = relatives.share_of_matches(of_kind.grades)
            self._kinds[is_across] = _Kind(weights, relatives)
        is_crowded = pairs.sums(alike * (1 - share), size) >= 1
        self.sides = self.sides._replace(
            is_crowded=is_crowded, has_lookalike=with_lookalikes(evidence, alike, size)
        )
        self._share_in_crowds = {
            kind: share_in_crowds(pairs, alike * share * (across == kind), is_crowded)
            for kind in self._kinds
        }

    def _weights(
        self, evidence: PairEvidence, scores: Floats, trusted: bool
    ) -> dict[bool, Weights]:
        across = resources.are_across(evidence.pairs, self.sides.resources)
        by_chance = equal_by_chance(self._profiles, evidence, scores * trusted)
        known = tally(self._matches) / max(1, self._matches.pairs.size / _KNOWN_MATCHES_COUNT_AS)
        # What exact rules joined is equal in their keys, as nothing that they left can be.
        known[[i for i, held in enumerate(self._profiles.holders) if held.max() < 2], EQUAL] = 0
        weights = {}
        for kind, all_pairs in self._all_pairs.items():
            rows = across == kind
            matches = tally(evidence, scores * rows) * trusted + known
            strangers = tally(evidence, (1 - scores) * rows) + self._strangers[kind]
            odds = (scores[rows].sum() + 1) / (all_pairs + 1)
            weights[kind] = learn_weights(self._profiles, matches, strangers, odds, by_chance)
        return weights

    def _first_guess(self, evidence: PairEvidence) -> Floats:
        if not self._paired:
            return probability(text.by_cosine(evidence.cosine, even_at=0.55))
        best = resources.best_across(evidence.pairs, evidence.cosine, self.sides.resources)
        return best * probability(text.by_cosine(evidence.cosine, even_at=0.3))

    def _hopeful(self, evidence: PairEvidence, guess: Floats) -> Flags:
        across = resources.are_across(evidence.pairs, self.sides.resources)
        hopeful = (evidence.cosine > 0.35) | (guess > 0.05)
        for kind, weights in self._weights(evidence, guess, self._paired != 0).items():
            hopeful |= (across == kind) & (weights.log_odds(evidence) > _HOPELESS)
        return hopeful

    def _random_tally(self, candidates: Pairs) -> dict[bool, Floats]:
        """A sample stands for all the pairs that are no candidates."""
        size = self._profiles.size
        sample = Pairs(*np.random.default_rng(0).integers(size, size=(2, _RANDOM_PAIRS))).distinct()
        sample = sample.take(~sample.among(candidates))
        shares = (tally(gather(self._profiles, sample)) + 0.3) / (sample.size + 1)
        left_out = 1 - candidates.size / sum(self._all_pairs.values())
        return {kind: shares * pairs * left_out for kind, pairs in self._all_pairs.items()}


def _pairs_within_and_across(bits: Ints) -> dict[bool, float]:
    sizes = np.bincount(resources.lowest_resource(bits)).astype(float)
    within = (sizes * (sizes - 1)).sum() / 2
    return {False: within, True: len(bits) * (len(bits) - 1) / 2 - within}
