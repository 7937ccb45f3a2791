"""Step 7: a pair that is alike beyond chance may still be two things.

Spouses share an address, tracks an album, and products all but a model number. Such relatives
differ in the same fields again and again, while true matches do so only now and then. So the
pairs without a conflict tell how many matches each pattern of conflicts can hold. Where a pattern
has more pairs than that, the rest are relatives.
"""

from __future__ import annotations

import numpy as np
import pyarrow.compute as pc

from onefold.match.arrays import Flags, Floats, Ints, Pairs, totals
from onefold.match.conflicts import IN_PART, NONE, OUTRIGHT, UNKNOWN
from onefold.match.evidence import PairEvidence
from onefold.match.profiles import Profiles

_TOLERANCE = {IN_PART: 0.6, OUTRIGHT: 0.3}  # matches with such a conflict, for each one without
_SLIP = 0.05  # how often relatives show a pattern that is one field away from their usual one
_MOST_FIELDS = 12
_COMMON_PATTERNS = 300
_PROSE = 30  # characters


def naming_fields(profiles: Profiles) -> Flags:
    """The fields of many different words, in which a conflict always counts."""
    many = min(100, profiles.size / 10)
    return np.array(
        [f.is_worded and not f.is_handle and len(f.texts) > many for f in profiles.fields]
    )


class Relatives:
    def __init__(
        self, profiles: Profiles, evidence: PairEvidence, alike: Floats, matches: PairEvidence
    ) -> None:
        """Learn from pairs, each counting by how surely it is `alike`, and known `matches`."""
        self._fields = _telling_fields(profiles, evidence, alike)
        grades = evidence.grades[self._fields]
        self._known = _Census(matches.grades[self._fields], np.ones(matches.pairs.size))
        patterns, pattern = _distinct(grades)
        counts = totals(pattern, alike)
        self._pairs = _Census(patterns, counts)
        commonest = np.argsort(-counts, kind="stable")[:_COMMON_PATTERNS]
        self._common, self._counts = patterns[:, commonest], counts[commonest]
        is_clean = ~_conflicts_only(self._common).any(axis=0)
        self._clean = self._counts[is_clean].sum()
        self._are_few = self._clean < 0.1 * profiles.size
        self._leeway = _leeway(profiles, self._clean)[self._fields, None]
        for _ in range(2):
            self._relatives = self._counts * (1 - self._room(self._common))
            self._matches = self._counts * self._share_as_seen(self._common)
            self._clean = (self._counts * self._share(self._common))[is_clean].sum()

    def share_of_matches(self, grades: Ints) -> Floats:
        """For each pair, the share of matches among those that are alike in its way."""
        patterns, pattern = _distinct(grades[self._fields])
        parts = np.array_split(patterns, 1 + patterns.shape[1] // 2000, axis=1)
        shares = np.concatenate([self._share(part) for part in parts])[pattern]
        if self._are_few:
            # So few cannot show whether a field that they differ in is an amount or a birthday.
            in_doubt = (np.delete(grades, self._fields, axis=0) == OUTRIGHT).any(axis=0)
            shares[in_doubt] = np.minimum(shares[in_doubt], 0.85)
        return shares

    def tolerance(self, grades: Ints) -> Floats:
        """For each pair, how many matches may have its conflicts for each one that has none."""
        return self._tolerance(grades[self._fields])

    def _tolerance(self, patterns: Ints) -> Floats:
        each = np.ones(patterns.shape, np.float32)
        for grade, tolerance in _TOLERANCE.items():
            each = np.where(patterns == grade, tolerance * self._leeway, each)
        # Conflicts come together, as street and town do, so the worst counts most.
        return np.asarray(each.min(axis=0, initial=1) ** 0.4 * each.prod(axis=0) ** 0.6)

    def _room(self, patterns: Ints) -> Floats:
        """Near 1 for a pattern with no more pairs than matches can account for, and else near 0."""
        known_clean = self._known.count(np.zeros_like(patterns))
        as_known = 2 * self._known.count(patterns) / (known_clean + 5)
        tolerance = np.maximum(self._tolerance(patterns), as_known)
        room = (self._clean + 1) * tolerance + np.minimum(2 * tolerance, 0.5)  # and some luck
        excess = np.maximum(self._pairs.count(patterns), 1) / (1.5 * room)
        return np.where(_conflicts_only(patterns).any(axis=0), 1 / (1 + excess**3), 1)

    def _share_as_seen(self, patterns: Ints) -> Floats:
        """The share of matches, if missing values hide no conflict."""
        conflicts = _conflicts_only(patterns)
        away = (conflicts[:, :, None] != _conflicts_only(self._common)[:, None]).sum(axis=0)
        slipped_in = np.where(away > 0, _SLIP**away, 0) @ self._relatives
        left_over = np.clip(1 - slipped_in / np.maximum(self._pairs.count(patterns), 1), 0.1, 1)
        return np.where(conflicts.any(axis=0), np.minimum(left_over, self._room(patterns)), 1)

    def _share(self, patterns: Ints) -> Floats:
        """A pair with missing values is also like all the pairs that it might be."""
        as_seen, grades = self._share_as_seen(patterns), patterns[:, :, None]
        might_be = ((grades == UNKNOWN) | (grades == self._common[:, None])).all(axis=0)
        overall = (might_be @ self._matches + as_seen) / (might_be @ self._counts + 1)
        return np.asarray(np.minimum(as_seen, overall))


def share_in_crowds(pairs: Pairs, scores: Floats, is_crowded: Flags) -> float:
    """Among many relatives, some look like matches. They cannot have far more than others do."""
    in_crowd, crowded = pairs.either(is_crowded), is_crowded.sum()
    room = 4 * (scores[~in_crowd].sum() + 1) * crowded / (len(is_crowded) - crowded + 0.1) + 1
    return float(room / max(room, scores[in_crowd].sum())) ** 2


class _Census:
    """How many pairs have each pattern of conflicts."""

    def __init__(self, grades: Ints, amounts: Floats) -> None:
        self._codes, pattern = np.unique(_codes(_conflicts_only(grades)), return_inverse=True)
        self._counts = np.append(totals(pattern, amounts), 0)

    def count(self, patterns: Ints) -> Floats:
        codes = _codes(_conflicts_only(patterns))
        counts = self._counts[np.searchsorted(self._codes, codes)]
        return np.where(np.isin(codes, self._codes), counts, 0)


def _telling_fields(profiles: Profiles, evidence: PairEvidence, alike: Floats) -> Ints:
    """All but those, such as an amount or a status, that mostly differ where the names agree."""
    naming, grades, pairs = naming_fields(profiles), evidence.grades, evidence.pairs
    names_agree = alike * ~_conflicts_only(grades[naming]).any(axis=0)
    names_agree *= 0.1 ** (grades[naming] == UNKNOWN).sum(axis=0)
    # Twenty namesakes make 190 pairs, and must not outvote all others.
    namesakes = np.maximum(pairs.sums(names_agree, profiles.size), 1)
    names_agree /= namesakes[pairs.left] * namesakes[pairs.right]
    differ, compared = (_conflicts_only(grades) != NONE), (grades != UNKNOWN)
    telling = naming | (differ @ names_agree < 0.7 * (compared @ names_agree))
    most_varied_first = np.argsort([-len(field.texts) for field in profiles.fields], kind="stable")
    return np.asarray(most_varied_first[telling[most_varied_first]][:_MOST_FIELDS])


def _leeway(profiles: Profiles, clean_pairs: float) -> Floats:
    """For each field, how many times more often than usual its conflicts may be a match's."""
    is_worded = np.array([field.is_worded and not field.is_handle for field in profiles.fields])
    # A field of few values is often spelt one way here and another there.
    is_category = is_worded & ~naming_fields(profiles)
    # Where things recur many times over, their records are events, whose prose differs.
    is_prose = is_worded & [field.lengths.mean() > _PROSE for field in profiles.fields]
    for_prose = np.clip((2 * clean_pairs / profiles.size) ** 2, 1, 10)
    return np.select([is_category, is_prose], [2, for_prose], 1)


def _conflicts_only(grades: Ints) -> Ints:
    return np.where(grades == UNKNOWN, np.int8(NONE), grades)


def _codes(grades: Ints) -> Ints:
    return np.asarray(4 ** np.arange(len(grades), dtype=np.int32) @ grades)


def _distinct(grades: Ints) -> tuple[Ints, Ints]:
    """The distinct columns, and each column's place among them."""
    distinct = pc.dictionary_encode(_codes(grades))
    patterns = np.asarray(distinct.dictionary) // 4 ** np.arange(len(grades))[:, None] % 4
    return patterns.astype(np.int8), np.asarray(distinct.indices)
