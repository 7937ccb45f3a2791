"""Search two resources for their keys: shortlist on samples, then prove on every row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from onefold.discovery.census import take_census
from onefold.discovery.composites import composites
from onefold.discovery.datasets import Dataset
from onefold.discovery.findings import Rejection
from onefold.discovery.keys import Key, named
from onefold.discovery.names import words
from onefold.discovery.normalisation import least_normalised
from onefold.discovery.overlap import Overlaps
from onefold.discovery.pairs import Pair
from onefold.discovery.verdict import FEWEST_SHARED, Candidate, Verdict, judge
from onefold.discovery.witnesses import Witness, match_sample, one_each, recounted, regularity

WHOLE = 0.98
"""A key that so many rows have needs no other beside it."""
_MOST_TRIED = 12
_MOST_KEYS = 3
_KEY_WORDS = {"id", "key", "code", "no", "number", "uuid"}


class Comparison:
    """What two resources have in common. `keys` are best first."""

    def __init__(self, overlaps: Overlaps, sides: tuple[Dataset, Dataset]) -> None:
        self.overlaps = overlaps
        self.sides = sides
        names = (sides[0].name, sides[1].name)
        self.pairs = [p for p in overlaps.pairs if tuple(c.resource for c in p.columns) == names]
        self.keys: list[Key] = []
        self.witnesses: Sequence[Witness] = ()
        """What other columns say about the sampled rows that the best key matches."""
        self.rejected: list[tuple[float, Rejection]] = []

    def search(self, exhaustive: bool) -> None:
        """With `exhaustive`, go on past a key that is enough."""
        self._try(self._singles(), exhaustive)
        for width in (2, 3):
            if self.keys and self.keys[0].census.coverage >= 0.5:
                break
            sets = composites(self.overlaps, self.sides, self.pairs, width)
            self._try([*self._declared(width), *sets], exhaustive)
        if not self.keys:
            self._try(self._declared(None), exhaustive)

    def _declared(self, width: int | None) -> list[tuple[Pair, ...]]:
        """The two primary keys side by side, if they have that width, or one above three."""
        left, right = (side.declared.primary for side in self.sides)
        if len(left) != len(right) or not (len(left) == width if width else len(left) > 3):
            return []
        by_names = {tuple(column.name for column in pair.columns): pair for pair in self.pairs}
        parts = tuple(
            by_names[names] for names in zip(left, right, strict=True) if names in by_names
        )
        return [parts] if len(parts) == len(left) else []

    def _singles(self) -> list[tuple[Pair, ...]]:
        hopeful = []
        for pair in self.pairs:
            if not (pair.left.shape.may_be_key and pair.right.shape.may_be_key):
                continue
            if pair.is_identifying and not pair.is_reference:
                hopeful.append(pair)
            elif pair.is_reference and pair.is_plausible:
                many = self.sides[pair.spreads[0].looks_unique].name
                self._reject((pair,), f"a many-to-one reference: its values repeat in {many}")

        def promise(pair: Pair) -> float:
            shared = pair.containment * min(spread.distinct for spread in pair.spreads)
            uniqueness = min(spread.uniqueness for spread in pair.spreads)
            return shared * uniqueness**4 * (1 + 2 * pair.genuine + pair.name_score)

        return [(pair,) for pair in sorted(hopeful, key=promise, reverse=True)]

    def _try(self, shortlist: Sequence[tuple[Pair, ...]], exhaustive: bool) -> None:
        hopeful = []
        for parts in list(dict.fromkeys(shortlist))[:_MOST_TRIED]:
            candidate = self._candidate(parts)
            if (verdict := judge(candidate)).strength:
                hopeful.append((self._merit(candidate, verdict), candidate))
            elif candidate.matches.matched >= FEWEST_SHARED or parts[0].name_score > 0.8:
                self._reject(parts, verdict.reason)
        for _, candidate in sorted(hopeful, key=lambda each: each[0], reverse=True):
            is_enough = any(key.census.coverage >= WHOLE for key in self.keys) and not exhaustive
            taken = {c for key in self.keys for side in self.sides for c in key.columns_in(side)}
            is_free = all(taken.isdisjoint(part.columns) for part in candidate.parts)
            if is_enough or len(self.keys) == _MOST_KEYS or not (is_free or exhaustive):
                self._reject(candidate.parts, "not tried, as another key fits as well or better")
            elif key := self._prove(candidate):
                is_best = not self.keys or key.census.shared > 2 * self.keys[0].census.shared
                self.keys.insert(0 if is_best else len(self.keys), key)
                self.witnesses = candidate.matches.witnesses if is_best else self.witnesses

    def _candidate(self, parts: tuple[Pair, ...]) -> Candidate:
        matches = match_sample(self.overlaps, self.sides, parts, self.pairs)
        taken = [column for part in parts for column in part.columns]
        speaking = (
            w for w in matches.witnesses if w.is_real or w.pair.genuine or w.pair.is_namesake
        )
        witnesses = one_each(speaking, lambda w: w.lift + w.pair.score / 100, taken)
        witnesses = [witness for witness in witnesses if witness.supports or witness.opposes]
        if len(parts) == 1 and parts[0].genuine < 0.9:
            witnesses = [self._beyond_order(parts[0], witness) for witness in witnesses]
        return Candidate(parts, matches, witnesses, self._stranger(parts, matches.witnesses))

    def _beyond_order(self, key: Pair, witness: Witness) -> Witness:
        """Credit a witness only with what the order of the rows does not explain."""
        if witness.pair.is_identifying or not witness.supports:
            return witness
        foretold = regularity(self.overlaps, self.sides[0], key.left.column, witness.pair.left)
        return replace(witness, chance=max(witness.chance, foretold))

    def _stranger(self, parts: Sequence[Pair], witnesses: Sequence[Witness]) -> str | None:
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
            for side in self.sides
        )
        return next((name for spelt, name in left.items() if spelt in right), None)

    def _merit(self, candidate: Candidate, verdict: Verdict) -> float:
        """The true matches that a key is good for. Names and looks only settle near ties."""
        parts, bonus = candidate.parts, 0.0
        for part in parts:
            shape = part.left.shape
            is_called_key = any(_KEY_WORDS.intersection(words(c.name)) for c in part.columns)
            bonus += 3 * part.name_score + 2 * is_called_key - 3 * shape.is_wordy
            bonus += 2 * (shape.is_even or shape.is_email) - 2 * part.is_counters
            bonus += 3 * sum(
                c.name in s.declared.primary for c, s in zip(part.columns, self.sides, strict=True)
            )
        uniqueness = min(s.uniqueness for s in parts[0].spreads) if len(parts) == 1 else 1
        true = candidate.matches.matched * (verdict.strength * uniqueness) ** 2
        return true * (1 + bonus / len(parts) / 100)

    def _prove(self, candidate: Candidate) -> Key | None:
        engine = self.overlaps.engine
        views = [dict(zip(self.sides, (p.left, p.right), strict=True)) for p in candidate.parts]
        parts = [least_normalised(engine, part) for part in views]
        with engine.temporary():
            census = take_census(engine, parts)
            if census.fault:
                return self._reject(candidate.parts, census.fault)
            witnesses = recounted(
                self.overlaps, self.sides, census.matched_rows, candidate.witnesses
            )
        matches = candidate.matches
        if census.shared < max(FEWEST_SHARED, matches.matched * matches.scale / 2):
            return self._reject(candidate.parts, "no one normalisation makes the values agree")
        candidate = replace(candidate, witnesses=witnesses)
        verdict = judge(candidate)
        if not verdict.strength:
            return self._reject(candidate.parts, verdict.reason)
        confidence = (
            verdict.strength
            * census.shared / (census.shared + FEWEST_SHARED)
            * min(u.distinct / (u.rows - u.blanks - u.copies) for u in census.uniqueness.values())
            * (1 + census.coverage) / 2
            * (1 if candidate.supporters else 0.9)
            * 0.8 ** (len(candidate.opposers) + bool(candidate.stranger))
        )  # fmt: skip
        return Key(parts, census, confidence, verdict.reason, witnesses, views)

    def _reject(self, parts: Sequence[Pair], reason: str) -> Key | None:
        score = sum(part.score for part in parts) / len(parts)
        self.rejected.append((score, Rejection([named(part.columns) for part in parts], reason)))
        return None
