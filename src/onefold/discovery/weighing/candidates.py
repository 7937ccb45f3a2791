"""Shortlist the keys that two resources may share, and hear the other columns on each."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from onefold.discovery.profiling.names import is_called_key, words
from onefold.discovery.profiling.odds import tolerated
from onefold.discovery.profiling.overlap import Overlaps, Sides
from onefold.discovery.profiling.pairs import ColumnPair
from onefold.discovery.profiling.samples import occurrences, ordered
from onefold.discovery.weighing.verdict import Candidate, judge
from onefold.discovery.weighing.witnesses import Witness, match_sample, one_each, regularity

WIDEST_KEY = 3
_MOST_TRIED = 12
_MOST_PARTS = 12

Parts = tuple[ColumnPair, ...]


class Shortlister:
    def __init__(self, overlaps: Overlaps) -> None:
        self.overlaps = overlaps
        self._regularity = cache(partial(regularity, overlaps))

    def candidates(self, sides: Sides, width: int) -> list[Candidate]:
        """The most promising keys of so many columns. Only a declared key can be wider."""
        pairs = [
            pair
            for pair in self.overlaps.pairs[sides]
            if pair.left.shape.may_be_key and pair.right.shape.may_be_key
        ]
        if width == 1:
            shortlist = _singles(pairs)
        else:
            shortlist = self._declared(sides, width) + self._composites(sides, pairs, width)
        return [self.heard(sides, parts) for parts in list(dict.fromkeys(shortlist))[:_MOST_TRIED]]

    def heard(self, sides: Sides, parts: Parts) -> Candidate:
        matches = match_sample(self.overlaps, sides, parts)
        taken = [column for part in parts for column in part.columns]
        speaking = (
            w for w in matches.witnesses if w.is_real or w.pair.genuine or w.pair.is_namesake
        )
        witnesses = one_each(speaking, lambda w: w.lift + w.pair.score / 100, taken)
        witnesses = [witness for witness in witnesses if witness.supports or witness.opposes]
        if len(parts) == 1 and parts[0].genuine < 0.9:
            witnesses = [self._beyond_order(parts[0], witness) for witness in witnesses]
        stranger = self._stranger(sides, parts, matches.witnesses)
        return Candidate(sides, parts, matches, witnesses, stranger)

    def _declared(self, sides: Sides, width: int) -> list[Parts]:
        """The two primary keys side by side."""
        by_names = {tuple(c.name for c in p.columns): p for p in self.overlaps.pairs[sides]}
        left, right = (side.declared.primary for side in sides)
        names = list(zip(left, right, strict=False))
        fits = len(left) == len(right) and min(len(left), WIDEST_KEY + 1) == width
        if fits and all(each in by_names for each in names):
            return [tuple(by_names[each] for each in names)]
        return []

    def _composites(self, sides: Sides, pairs: Sequence[ColumnPair], width: int) -> list[Parts]:
        """The sets that are unique in the samples, with those that share most values first."""
        usable = [
            pair
            for pair in pairs
            if pair.found > 1
            and pair.containment >= 0.1
            and (pair.is_coincidence_prone or not all(s.looks_unique for s in pair.spreads))
        ]
        best = sorted(usable, key=lambda pair: pair.score, reverse=True)[:_MOST_PARTS]
        best.sort(key=lambda pair: pair.left.number)
        merits = {
            parts: (shared, sum(part.score for part in parts))
            for parts in itertools.combinations(best, width)
            if width <= WIDEST_KEY and (shared := self._shared(sides, parts)) is not None
        }
        return sorted(merits, key=merits.__getitem__, reverse=True)

    def _shared(self, sides: Sides, parts: Parts) -> int | None:
        """How many combinations the samples share; None if they cannot be a key."""
        views = tuple(part.left for part in parts), tuple(part.right for part in parts)
        if any(len({view.column for view in each}) < len(parts) for each in views):
            return None
        samples = [self.overlaps.samples[side] for side in sides]
        (a, a_repeats), (b, b_repeats) = (s.repeats(v) for s, v in zip(samples, views, strict=True))
        if not a * b or a_repeats > 2 * tolerated(a) or b_repeats > 2 * tolerated(b):
            return None
        ours, theirs = (ordered(s.keys(v)) for s, v in zip(samples, views, strict=True))
        shared = int(np.count_nonzero(occurrences(ours, theirs)))
        by_chance = a * b * math.prod(part.collision for part in parts)
        is_known = all(map(self.overlaps.is_sampled_whole, sides))
        # A few, and hardly more than chance gives, are not worth a hearing.
        return None if is_known and shared <= min(2 * by_chance + 2, min(a, b) / 10) else shared

    def _beyond_order(self, key: ColumnPair, witness: Witness) -> Witness:
        """Credit a witness only with what the order of the rows does not explain."""
        if witness.pair.is_identifying or not witness.supports:
            return witness
        foretold = self._regularity(key.left.column, witness.pair.left)
        return replace(witness, chance=max(witness.chance, foretold))

    def _stranger(self, sides: Sides, parts: Parts, witnesses: Sequence[Witness]) -> str | None:
        heard = {column for part in parts for column in part.columns}
        heard |= {column for w in witnesses if w.is_real for column in w.pair.columns}
        left, right = (
            {
                words(view.column.name): view.column.name
                for view in self.overlaps.views_in(side)
                if view.column not in heard
                and not (view.shape.is_number or view.shape.is_date)
                and self.overlaps.spreads[view].uniqueness >= 0.7
            }
            for side in sides
        )
        return next((name for spelt, name in left.items() if spelt in right), None)


def _singles(pairs: Sequence[ColumnPair]) -> list[Parts]:
    def promise(pair: ColumnPair) -> float:
        shared = pair.containment * min(spread.distinct for spread in pair.spreads)
        uniqueness = min(spread.uniqueness for spread in pair.spreads)
        return shared * uniqueness**4 * (1 + 2 * pair.genuine + pair.name_score)

    hopeful = [pair for pair in pairs if pair.is_identifying and not pair.is_reference]
    return [(pair,) for pair in sorted(hopeful, key=promise, reverse=True)]


def merit(candidate: Candidate) -> float:
    """The true matches that a key is good for. Names and looks only settle near ties."""
    parts, bonus = candidate.parts, 0.0
    for part in parts:
        shape = part.left.shape
        bonus += 3 * part.name_score + 2 * any(is_called_key(c.name) for c in part.columns)
        bonus += 2 * (shape.is_even or shape.is_email) - 2 * part.is_counters - 3 * shape.is_wordy
        bonus += 3 * sum(
            column.name in side.declared.primary
            for column, side in zip(part.columns, candidate.sides, strict=True)
        )
        bonus -= part.folds_case / 10
    uniqueness = min(s.uniqueness for s in parts[0].spreads) if len(parts) == 1 else 1
    strength = judge(candidate).strength or 0.1
    true = candidate.matches.matched * candidate.matches.scale * (strength * uniqueness) ** 2
    return true * (1 + bonus / len(parts) / 100)
