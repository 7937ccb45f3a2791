"""The search for keys that resources share: narrow ones first, each proven once for them all."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

from onefold.discovery.findings import Rejection
from onefold.discovery.profiling.overlap import Overlaps, Sides
from onefold.discovery.profiling.pairs import ColumnPair
from onefold.discovery.proving.census import Census, take_census
from onefold.discovery.proving.junk import junk_in_unique
from onefold.discovery.proving.keys import (
    WHOLE,
    KeyColumns,
    ProvenKey,
    are_joined,
    families,
    named,
    widest,
)
from onefold.discovery.proving.normalisation import least_normalised
from onefold.discovery.weighing.candidates import WIDEST_KEY, Shortlister, merit
from onefold.discovery.weighing.verdict import FEWEST_SHARED, Candidate, judge, names_one_thing
from onefold.engine.sql import with_steps

_MOST_KEYS = 3
"""For the same resources."""
_MOST_DOUBTFUL = 3
_DOUBTFUL_STRENGTH = 0.4


class KeySearch:
    def __init__(self, overlaps: Overlaps, declared: Sequence[ProvenKey]) -> None:
        self.overlaps = overlaps
        self.extracts = list(overlaps.extracts.values())
        self.shortlister = Shortlister(overlaps)
        self.keys = list(declared)
        """Those in most resources come first, and of those the best."""
        self.doubtful: list[ProvenKey] = []
        self.rejected: list[tuple[float, Rejection]] = []

    def run(self, compared: Collection[Sides], accept_doubtful: bool) -> None:
        for pair in (pair for sides in compared for pair in self.overlaps.pairs[sides]):
            if pair.is_reference and pair.is_plausible:
                many = pair.columns[1] if pair.spreads[0].looks_unique else pair.columns[0]
                self.reject([pair], f"a many-to-one reference: it repeats in {many.resource}")
        doubtful = []
        for width in range(1, WIDEST_KEY + 2):
            hopeful = []
            for sides in self._apart(compared):
                for candidate in self.shortlister.candidates(sides, width):
                    verdict, parts = judge(candidate), candidate.parts
                    if verdict.strength:
                        hopeful.append(candidate)
                    elif verdict.is_doubtful:
                        doubtful.append(candidate)
                    elif candidate.matches.matched >= FEWEST_SHARED or parts[0].name_score > 0.8:
                        self.reject(parts, verdict.reason)
            self._prove_each(hopeful)
        self._offer(doubtful, set(self._apart(compared)), accept_doubtful)
        self.keys.sort(key=lambda key: len(key.extracts), reverse=True)

    def _offer(self, doubtful: list[Candidate], apart: set[Sides], accept: bool) -> None:
        """One doubt lends no weight to another, so only keys of one name are gathered."""
        doubtful = sorted((c for c in doubtful if c.sides in apart), key=merit, reverse=True)
        named_alike = {c for c in doubtful if all(map(names_one_thing, c.parts))}
        waiting = self._gathered([c for c in doubtful if c in named_alike])
        waiting += [self._gathered([c])[0] for c in doubtful if c not in named_alike]
        for columns, candidates in waiting[: len(self.extracts) + _MOST_DOUBTFUL]:
            if len(self.doubtful) == _MOST_DOUBTFUL:
                break
            if key := self._prove(columns, candidates)[0]:
                is_new = not are_joined(self.keys, columns, self.extracts)
                (self.keys if accept and is_new else self.doubtful).append(key)

    def reject(self, parts: Sequence[ColumnPair], reason: str) -> None:
        score = sum(part.score for part in parts) / len(parts)
        self.rejected.append((score, Rejection([named(part.columns) for part in parts], reason)))

    def _apart(self, compared: Collection[Sides]) -> list[Sides]:
        """The pairs of resources that no key joins which half of their rows have."""
        joined = families((key for key in self.keys if key.census.coverage >= 0.5), self.extracts)
        family = {extract: place for place, group in enumerate(joined) for extract in group}
        return [sides for sides in compared if family[sides[0]] != family[sides[1]]]

    def _gathered(self, candidates: list[Candidate]) -> list[tuple[KeyColumns, list[Candidate]]]:
        def columns_of(candidate: Candidate) -> KeyColumns:
            columns = zip(*(part.columns for part in candidate.parts), strict=True)
            return dict(zip(candidate.sides, columns, strict=True))

        keys = widest(sorted(candidates, key=merit, reverse=True), columns_of, self.extracts)
        return sorted(keys, key=lambda key: len(key[0]), reverse=True)

    def _prove_each(self, hopeful: list[Candidate]) -> None:
        waiting = self._gathered(hopeful)
        while waiting:
            columns, candidates = waiting.pop(0)
            rivals = [key for key in self.keys if len(columns.keys() & key.parts[0].keys()) > 1]
            if are_joined(self.keys, columns, self.extracts) and not _may_add(columns, rivals):
                self.reject(candidates[0].parts, "not tried, as another key fits as well or better")
                continue
            key, remaining = self._prove(columns, candidates)
            waiting[:0] = self._gathered(remaining)
            if key:
                is_best = rivals and key.census.shared > 2 * rivals[0].census.shared
                self.keys.insert(self.keys.index(rivals[0]) if is_best else len(self.keys), key)

    def _prove(
        self, columns: KeyColumns, candidates: list[Candidate]
    ) -> tuple[ProvenKey | None, list[Candidate]]:
        """The key; or else those candidates that had no part in its failure."""
        engine, enough = self.overlaps.engine, _spanning(candidates)
        pairs = [part for candidate in enough for part in candidate.parts]
        views = {view.column: view for pair in pairs for view in (pair.left, pair.right)}
        parts = [
            least_normalised(engine, dict(zip(columns, map(views.__getitem__, part), strict=True)))
            for part in zip(*columns.values(), strict=True)
        ]
        census = take_census(engine, parts)
        if junk := junk_in_unique(engine, census) if len(parts) == 1 else []:
            engine.drop(census.keyed)
            census = take_census(engine, parts, junk)
        faults = census.faults
        failures = {c: faults[e] for c in candidates for e in c.sides if e in faults}
        recounted = []
        for candidate in () if failures else enough:
            shared, counted = self._recounted(census, candidate)
            verdict, matches = judge(counted), candidate.matches
            if shared < max(FEWEST_SHARED, matches.matched * matches.scale / 2):
                failures[candidate] = "no one normalisation makes the values agree"
            elif not verdict.strength and not judge(candidate).is_doubtful:
                failures[candidate] = verdict.reason
            recounted.append((_confidence(counted, shared, census), verdict.reason, counted))
        if failures:
            engine.drop(census.keyed)
            candidate, reason = next(iter(failures.items()))
            self.reject(candidate.parts, reason)
            return None, [each for each in candidates if each not in failures]
        confidence, reason, _ = min(recounted, key=lambda each: each[0])
        witnesses = [witness for *_, counted in recounted for witness in counted.witnesses]
        return ProvenKey(parts, census, confidence, reason, witnesses, candidates, junk), []

    def _recounted(self, census: Census, candidate: Candidate) -> tuple[int, Candidate]:
        """How many keys two resources share, and their witnesses on all the rows that match."""
        left, right = candidate.sides
        steps = {
            "left_rows": census.rows(left),
            "right_rows": census.rows(right),
            "matched": """
                SELECT min(a.row) AS left_row, min(b.row) AS right_row
                FROM left_rows AS a JOIN right_rows AS b USING (key) GROUP BY key""",
        }
        equal = [f"a.{w.pair.left.hashed} = b.{w.pair.right.hashed}" for w in candidate.witnesses]
        query = f"""
            SELECT count(*) {"".join(f", count(nullif({e}, FALSE)), count({e})" for e in equal)}
            FROM matched
            JOIN {self.overlaps.hashes[left]} AS a ON a.rowid = left_row
            JOIN {self.overlaps.hashes[right]} AS b ON b.rowid = right_row"""
        shared, *counts = self.overlaps.engine.row(with_steps(steps, query))
        witnesses = [
            replace(witness, agree=agree, compared=compared)
            for witness, agree, compared in zip(
                candidate.witnesses, counts[::2], counts[1::2], strict=True
            )
        ]
        return shared, replace(candidate, witnesses=witnesses)


def _spanning(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that each bring in another resource."""
    reached, needed = set(candidates[0].sides), [candidates[0]]
    for candidate in candidates:
        if not reached.issuperset(candidate.sides):
            reached.update(candidate.sides)
            needed.append(candidate)
    return needed


def _may_add(columns: KeyColumns, rivals: Sequence[ProvenKey]) -> bool:
    """Whether other columns could key the rows that the keys of the same resources leave blank."""
    taken = {column for key in rivals for extract in columns for column in key.columns_in(extract)}
    is_free = taken.isdisjoint(itertools.chain(*columns.values()))
    has_gaps = all(key.census.coverage < WHOLE for key in rivals)
    return is_free and has_gaps and 0 < len(rivals) < _MOST_KEYS


def _confidence(candidate: Candidate, shared: int, census: Census) -> float:
    counts = census.uniqueness.values()
    return (
        (judge(candidate).strength or _DOUBTFUL_STRENGTH)
        * shared / (shared + FEWEST_SHARED)
        * min(u.distinct / max(u.rows - u.blanks - u.copies, 1) for u in counts)
        * (1 + census.coverage) / 2
        * (1 if candidate.supporters else 0.9)
        * 0.8 ** (len(candidate.opposers) + bool(candidate.stranger))
    )  # fmt: skip
