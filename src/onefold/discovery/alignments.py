"""Which columns of two resources hold the same attribute."""

from __future__ import annotations

from onefold.discovery.comparison import Comparison
from onefold.discovery.datasets import Column
from onefold.discovery.pairs import ALIKE, Pair
from onefold.discovery.witnesses import Witness

_TWIN = 0.95


def aligned_pairs(comparison: Comparison) -> list[Pair]:
    """Best first. Matched rows decide where there are any; values and names place the rest."""
    keyed = {
        columns
        for key in comparison.keys
        for columns in zip(*map(key.columns_in, comparison.sides), strict=True)
    }
    chosen = [pair for pair in comparison.pairs if pair.columns in keyed]
    best: dict[Column, float] = {column: 1 for pair in chosen for column in pair.columns}
    agreeing = [w for w in comparison.witnesses if _agrees(w) and w.pair.columns not in keyed]
    first_choice: dict[Column, float] = {}
    for witness in sorted(agreeing, key=lambda w: w.lift + w.pair.name_score / 50, reverse=True):
        hoped = max(first_choice.setdefault(c, witness.lift) for c in witness.pair.columns)
        if witness.lift < hoped / 2:
            continue
        rivals = [best[column] for column in witness.pair.columns if column in best]
        # A column may have two partners where one is all but a copy of the other.
        if not rivals or (len(rivals) == 1 and witness.lift >= _TWIN * rivals[0] >= _TWIN**2):
            chosen.append(witness.pair)
            best = dict.fromkeys(witness.pair.columns, witness.lift) | best
    refuted = {w.pair for w in comparison.witnesses if w.opposes and w.pair.name_score < ALIKE}
    taken = set(best)
    free = [pair for pair in comparison.pairs if taken.isdisjoint(pair.columns)]
    for pair in sorted(free, key=lambda pair: pair.score, reverse=True):
        if taken.isdisjoint(pair.columns) and pair.is_plausible and pair not in refuted:
            chosen.append(pair)
            taken.update(pair.columns)
    return chosen


def _agrees(witness: Witness) -> bool:
    if not witness.is_real:
        return False
    return witness.consistency >= 0.5 or (witness.lift >= 0.1 and witness.pair.name_score >= ALIKE)
