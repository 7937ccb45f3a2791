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
from onefold.match.levels import MISSING
from onefold.match.profiles import Profiles

_TOLERANCE = {IN_PART: 0.6, OUTRIGHT: 0.3}  # matches with such a conflict, for each one without
_SLIP = 0.05  # how often relatives show a pattern that is one field away from their usual one
_FEW_HOLDERS = 5  # of an identifier; more make it an office's or a placeholder
_MUCH_ALIKE = 7  # a level
_FEW = 0.15  # of all vertices have a duplicate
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
        clean = alike * ~_has_conflict(grades)
        self._tolerances = _tolerances(profiles, evidence, alike, clean.sum())[self._fields]
        patterns, pattern = _distinct(grades)
        counts = totals(pattern, alike * _votes(evidence.pairs, clean, profiles.size))
        self._pairs = _Census(patterns, counts)
        commonest = np.argsort(-counts, kind="stable")[:_COMMON_PATTERNS]
        self._common, self._counts = patterns[:, commonest], counts[commonest]
        is_clean = ~_has_conflict(self._common)
        self._clean = self._counts[is_clean].sum()
        for _ in range(2):
            self._relatives = self._counts * (1 - self._room(self._common))
            self._matches = self._counts * self._share_as_seen(self._common)
            self._clean = (self._counts * self._share(self._common))[is_clean].sum()

        self._naming = np.flatnonzero(naming_fields(profiles))
        self._identifiers = [field.is_identifier for field in profiles.fields]
        differ, compared = _conflicts_only(self._common) != NONE, self._common != UNKNOWN
        mostly_differ = differ @ self._relatives > 0.7 * (compared @ self._relatives)
        self._distinctive = [i for i in self._fields[mostly_differ] if not self._identifiers[i]]
        self._set_aside = np.array([field.ranks is None for field in profiles.fields])
        self._set_aside[self._fields] = False
        spotless = clean * ~_has_conflict(evidence.grades[self._set_aside])
        self._are_few = np.mean(evidence.pairs.sums(spotless, profiles.size) > 0.5) < _FEW

    def share_of_matches(self, grades: Ints) -> Floats:
        """For each pair, the share of matches among those that are alike in its way."""
        patterns, pattern = _distinct(grades[self._fields])
        parts = np.array_split(patterns, 1 + patterns.shape[1] // 2000, axis=1)
        return np.concatenate([self._share(part) for part in parts])[pattern]

    def are_no_relatives(self, evidence: PairEvidence) -> Flags:
        """The pairs that share an identifier, and agree in all that tells relatives apart."""
        names = [index for index in self._distinctive if index in self._naming]
        levels = evidence.levels[names]
        agree = ((levels >= _MUCH_ALIKE) & (levels != MISSING)).all(axis=0) & bool(len(names))
        agree &= ~_has_conflict(evidence.grades[self._distinctive])
        return np.asarray(agree & _share_an_identifier(self._identifiers, evidence))

    def are_in_doubt(self, evidence: PairEvidence, has_lookalike: Flags) -> Flags:
        """The pairs that the data cannot show to be one thing, however alike they are."""
        # A date that always differs may be a record's own, or tell one payment from the next.
        in_doubt = _has_conflict(evidence.grades[self._set_aside])
        if self._are_few:
            # So few duplicates cannot show which differences are harmless.
            in_doubt |= _has_conflict(evidence.grades) | evidence.pairs.either(has_lookalike)
            in_doubt |= (evidence.levels[self._naming] < _MUCH_ALIKE).any(axis=0)
        return in_doubt & ~_share_an_identifier(self._identifiers, evidence)

    def tolerance(self, grades: Ints) -> Floats:
        """For each pair, how many matches may have its conflicts for each one that has none."""
        return self._tolerance(grades[self._fields])

    def _tolerance(self, patterns: Ints) -> Floats:
        each = np.take_along_axis(self._tolerances, patterns, axis=1)
        # Conflicts come together, as street and town do, so the worst counts most.
        return np.asarray(each.min(axis=0, initial=1) ** 0.4 * each.prod(axis=0) ** 0.6)

    def _room(self, patterns: Ints) -> Floats:
        """Near 1 for a pattern with no more pairs than matches can account for, and else near 0."""
        known_clean = self._known.count(np.zeros_like(patterns))
        as_known = 2 * self._known.count(patterns) / (known_clean + 5)
        tolerance = np.maximum(self._tolerance(patterns), as_known)
        room = (self._clean + 1) * tolerance + np.minimum(2 * tolerance, 0.5)  # and some luck
        excess = np.maximum(self._pairs.count(patterns), 1) / (1.5 * room)
        return np.where(_has_conflict(patterns), 1 / (1 + excess**3), 1)

    def _share_as_seen(self, patterns: Ints) -> Floats:
        """The share of matches, if missing values hide no conflict."""
        conflicts, common = _conflicts_only(patterns)[:, :, None], _conflicts_only(self._common)
        away = (conflicts != common[:, None]).sum(axis=0)
        slipped_in = np.where(away > 0, _SLIP**away, 0) @ self._relatives
        left_over = np.clip(1 - slipped_in / np.maximum(self._pairs.count(patterns), 1), 0.1, 1)
        # One more conflict never makes a pair likelier.
        includes = ((conflicts == common[:, None]) | (common[:, None] == NONE)).all(axis=0)
        at_most = np.where(includes, self._room(common), 1).min(axis=1, initial=1)
        share = np.minimum.reduce([left_over, self._room(patterns), at_most])
        return np.where(_has_conflict(patterns), share, 1)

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


def with_lookalikes(evidence: PairEvidence, alike: Floats, size: int) -> Flags:
    """The profiles that another resembles in all but one field."""
    conflicts = np.count_nonzero(_conflicts_only(evidence.grades), axis=0)
    return evidence.pairs.sums(alike * (conflicts == 1), size) > 0.5


def _votes(pairs: Pairs, clean: Floats, size: int) -> Floats:
    """What each pair counts for, so that one large group of equals does not outvote all others."""
    partners = pairs.sums(clean, size)
    usual = np.median(np.append(partners[partners > 0.5], 1))
    most = np.maximum(partners[pairs.left], partners[pairs.right])
    return np.asarray(usual / np.maximum(most / 2, usual))


def _share_an_identifier(fields: list[bool], evidence: PairEvidence) -> Flags:
    shared = np.zeros(evidence.pairs.size, bool)
    for index in np.flatnonzero(fields):
        agrees = (evidence.levels[index] > _MUCH_ALIKE) & (evidence.grades[index] == NONE)
        shared |= agrees & (evidence.holders[index] <= _FEW_HOLDERS)
    return shared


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
    """All but those, such as an amount or a status, that differ as ever where names agree."""
    naming, grades, pairs = naming_fields(profiles), evidence.grades, evidence.pairs
    names_agree = alike * ~_has_conflict(grades[naming])
    names_agree *= 0.1 ** (grades[naming] == UNKNOWN).sum(axis=0)
    # Twenty namesakes make 190 pairs, and must not outvote all others.
    namesakes = np.maximum(pairs.sums(names_agree, profiles.size), 1)
    names_agree /= namesakes[pairs.left] * namesakes[pairs.right]
    differ, compared = (_conflicts_only(grades) != NONE), (grades != UNKNOWN)
    by_chance = [1 - np.square(held / max(held.sum(), 1)).sum() for held in profiles.holders]
    at_most = np.minimum(0.7, 0.85 * np.array(by_chance))
    telling = naming | (differ @ names_agree <= at_most * (compared @ names_agree))
    most_varied_first = np.argsort([-len(field.texts) for field in profiles.fields], kind="stable")
    return np.asarray(most_varied_first[telling[most_varied_first]][:_MOST_FIELDS])


def _tolerances(
    profiles: Profiles, evidence: PairEvidence, alike: Floats, clean_pairs: float
) -> Floats:
    """For each field and grade, how many matches may have it for each one that has no conflict.

    Pairs that share an identifier show it, if there are any. Relatives may share one too, so they
    can prove that names seldom differ, but never that names often do.
    """
    fields, naming = profiles.fields, naming_fields(profiles)
    is_worded = np.array([field.is_worded and not field.is_handle for field in fields])
    # Where things recur many times over, their records are events, whose prose differs.
    is_prose = is_worded & [field.lengths.mean() > _PROSE for field in fields]
    for_prose = np.clip((2 * clean_pairs / profiles.size) ** 2, 1, 10)
    # A field of few values is often spelt one way here and another there; handles are many.
    is_loose = (is_worded & ~naming) | [field.is_handle for field in fields]
    leeway = np.select([is_loose, is_prose], [2, for_prose], 1)
    tolerances = np.ones((len(fields), 4))
    by_email = alike * _share_an_identifier([f.is_email for f in fields], evidence)
    by_any = alike * _share_an_identifier([f.is_identifier for f in fields], evidence)
    for index, grades in enumerate(evidence.grades):
        counts = totals(grades, by_any if naming[index] else by_email, 4)
        for grade, tolerance in _TOLERANCE.items():
            usual = tolerance * leeway[index]
            seen = (2 * counts[grade] + 10 * usual) / (counts[NONE] + 10)
            bounds = (usual / 10, usual) if naming[index] else (usual, None)
            tolerances[index, grade] = np.clip(seen, *bounds)
    return tolerances


def _has_conflict(grades: Ints) -> Flags:
    return np.asarray(_conflicts_only(grades).any(axis=0))


def _conflicts_only(grades: Ints) -> Ints:
    return np.where(grades == UNKNOWN, np.int8(NONE), grades)


def _codes(grades: Ints) -> Ints:
    return np.asarray(4 ** np.arange(len(grades), dtype=np.int32) @ grades)


def _distinct(grades: Ints) -> tuple[Ints, Ints]:
    """The distinct columns, and each column's place among them."""
    distinct = pc.dictionary_encode(_codes(grades))
    patterns = np.asarray(distinct.dictionary) // 4 ** np.arange(len(grades))[:, None] % 4
    return patterns.astype(np.int8), np.asarray(distinct.indices)
