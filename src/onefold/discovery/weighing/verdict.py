"""Whether the values that two unique columns share stand for the same things."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from onefold.discovery.profiling.names import subject, words
from onefold.discovery.profiling.odds import genuine_share, is_beyond_chance
from onefold.discovery.profiling.overlap import Sides
from onefold.discovery.profiling.pairs import CROWDED, ColumnPair
from onefold.discovery.weighing.witnesses import Matches, Witness
from onefold.errors import counted

FEWEST_SHARED = 3
_VOUCHED = 0.85
"""How well another column must agree to prove a key whose overlap proves nothing."""
_NAMELESS_TAGS = {"row", "rec", "record", "line", "item", "entry", "key", "ref", "num", "number"}


@dataclass(frozen=True, eq=False)
class Candidate:
    """Columns that may be a key of two resources."""

    sides: Sides
    parts: tuple[ColumnPair, ...]
    matches: Matches
    witnesses: Sequence[Witness]
    """Each other column with its best partner."""
    stranger: str | None = None
    """A column of text that both resources have by name, and that never agrees."""

    @property
    def supporters(self) -> list[Witness]:
        # A column that one part of a composite decides says nothing of the whole.
        is_single = len(self.parts) == 1
        return [w for w in self.witnesses if w.supports and (is_single or w.pair.is_identifying)]

    @property
    def opposers(self) -> list[Witness]:
        return [witness for witness in self.witnesses if witness.opposes]


@dataclass(frozen=True)
class Verdict:
    strength: float
    """The share of the matches that the evidence vouches for; 0 for a rejected key."""
    reason: str
    is_doubtful: bool = False
    """Whether nothing speaks against a rejected key, and something for it."""


def judge(candidate: Candidate) -> Verdict:
    matches, supporters, opposers = candidate.matches, candidate.supporters, candidate.opposers
    if matches.matched < FEWEST_SHARED:
        return Verdict(0, "too few values are shared")
    by_values = _by_single(candidate) if len(candidate.parts) == 1 else _by_composite(candidate)
    is_sure = by_values.strength >= 0.95 and any(part.is_coded for part in candidate.parts)
    if _weight(opposers) > _weight(supporters) and (_weight(opposers) >= 1 or not is_sure):
        worst = min(opposers, key=lambda witness: witness.consistency)
        return Verdict(0, f"the matched rows contradict each other: {_testimony(worst)}")
    if len(candidate.parts) == 1 and candidate.parts[0].is_coincidence_prone:
        return Verdict(0, "different things can have the same date", bool(by_values.strength))
    best = max(supporters, key=lambda witness: witness.lift, default=None)
    if best and best.lift >= max(_VOUCHED, by_values.strength):
        return Verdict(best.lift, f"the matched rows agree: {_testimony(best)}")
    is_hopeful = by_values.strength or by_values.is_doubtful
    if candidate.stranger and not best and not is_sure and is_hopeful:
        return Verdict(0, f"the matched rows never agree on {candidate.stranger}")
    if by_values.strength and not best and any(part.folds_case for part in candidate.parts):
        return Verdict(0, "case may tell the codes apart, and no other column says otherwise", True)
    return by_values


def _weight(witnesses: Sequence[Witness]) -> float:
    """Two columns may share a few categories and mean different things, so those count less."""
    return sum(3 if witness.pair.is_identifying else 1 for witness in witnesses) / 3


def _testimony(witness: Witness) -> str:
    names = " = ".join(dict.fromkeys(column.name for column in witness.pair.columns))
    return f"{names} is the same in {witness.agree:,} of {counted(witness.compared, 'row')}"


def _by_single(candidate: Candidate) -> Verdict:
    (pair,) = candidate.parts
    if pair.speaks_for_itself or (pair.genuine >= 0.9 and candidate.supporters):
        return Verdict(pair.genuine, "the values overlap far beyond chance")
    if pair.genuine >= 0.5 and any(w.pair.is_identifying for w in candidate.supporters):
        return Verdict(pair.genuine, "the values overlap beyond chance, and other columns agree")
    if _is_calendar(pair):
        return Verdict(0.7, "both have a row for each date of a period")
    if _is_named_series(pair):
        return Verdict(0.6, f"both are numbered in the series {pair.spreads[0].tag!r}")
    if pair.chance > CROWDED or all(spread.density > 0.2 for spread in pair.spreads):
        reason = "both look like row counters, and no other column vouches for them"
        return Verdict(0, reason, names_one_thing(pair) and pair.containment >= 0.5)
    reason = "the overlap may be chance, and no other column vouches for it"
    return Verdict(0, reason, pair.genuine >= 0.5 and pair.containment >= 0.05)


def names_one_thing(pair: ColumnPair) -> bool:
    """Whether both names speak of one kind of thing, as `customer_id` and `customers.id` do."""
    one, other = (subject(c.name) or subject(c.resource) for c in pair.columns)
    return bool(one) and one == other


def _is_calendar(pair: ColumnPair) -> bool:
    return pair.left.kind == "date" and all(spread.density > CROWDED for spread in pair.spreads)


def _is_named_series(pair: ColumnPair) -> bool:
    """Whether both count under a prefix that names a kind of thing, as `INV-0042` does."""
    tag = pair.spreads[0].tag
    is_telling = any(len(word) >= 3 and word not in _NAMELESS_TAGS for word in words(tag))
    is_series = all(spread.density and spread.tag == tag for spread in pair.spreads)
    return is_series and is_telling and pair.containment >= 0.5


def _is_one_list(pair: ColumnPair) -> bool:
    """Whether both hold just the same few words, which are too few for the odds to tell."""
    is_all = all(round(spread.distinct) == pair.found for spread in pair.spreads)
    return is_all and pair.found >= FEWEST_SHARED and pair.chance < 0.1


def _by_composite(candidate: Candidate) -> Verdict:
    parts, matches = candidate.parts, candidate.matches
    doubt = "the combinations may meet by chance, and no other column vouches for them"
    for part in parts:
        is_reference = any(spread.looks_unique for spread in part.spreads)
        if is_reference and matches.containment < 0.8 * part.containment:
            return Verdict(0, doubt)
    rows = max(spread.filled for part in parts for spread in part.spreads)
    chance = min(1.0, rows * math.prod(part.collision for part in parts))
    genuine = genuine_share(matches.containment, chance)
    if genuine >= 0.95 and is_beyond_chance(matches.matched, matches.tried, chance):
        return Verdict(genuine, "the combinations overlap far beyond chance")
    # In a grid, such as countries by years, every combination is there, so chance is no test.
    possible = math.prod(part.containment for part in parts)
    is_anchored = any(p.genuine >= 0.5 or _is_named_series(p) or _is_one_list(p) for p in parts)
    is_aligned = all(p.is_plausible or p.left.kind == "date" or _is_one_list(p) for p in parts)
    if is_anchored and is_aligned and matches.containment >= max(0.6 * possible, 0.1):
        return Verdict(0.8, "each part holds the same attribute, and most combinations are shared")
    return Verdict(0, doubt, is_aligned and matches.containment >= 0.5)
