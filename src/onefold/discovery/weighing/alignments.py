"""Which columns of two resources hold the same attribute."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from onefold.discovery.profiling.pairs import ALIKE, ColumnPair
from onefold.discovery.reading.extracts import ExtractColumn
from onefold.discovery.weighing.witnesses import Witness

_TWIN = 0.95


def aligned_pairs(
    pairs: Sequence[ColumnPair],
    keyed: Collection[tuple[ExtractColumn, ExtractColumn]],
    witnesses: Sequence[Witness],
) -> list[ColumnPair]:
    """Best first. The rows that a key matches decide; values and names place the rest."""
    chosen = [pair for pair in pairs if pair.columns in keyed]
    best: dict[ExtractColumn, float] = {column: 1 for pair in chosen for column in pair.columns}
    agreeing = [w for w in witnesses if _agrees(w) and w.pair.columns not in keyed]
    first_choice: dict[ExtractColumn, float] = {}
    for witness in sorted(agreeing, key=lambda w: w.lift + w.pair.name_score / 50, reverse=True):
        hoped = max(first_choice.setdefault(c, witness.lift) for c in witness.pair.columns)
        if witness.lift < hoped / 2:
            continue
        rivals = [best[column] for column in witness.pair.columns if column in best]
        # A column may have two partners where one is all but a copy of the other.
        if not rivals or (len(rivals) == 1 and witness.lift >= _TWIN * rivals[0] >= _TWIN**2):
            chosen.append(witness.pair)
            best = dict.fromkeys(witness.pair.columns, witness.lift) | best
    refuted = {w.pair for w in witnesses if w.opposes and w.pair.name_score < ALIKE}
    taken = set(best)
    free = [pair for pair in pairs if taken.isdisjoint(pair.columns)]
    for pair in sorted(free, key=lambda pair: pair.score, reverse=True):
        if taken.isdisjoint(pair.columns) and pair.is_plausible and pair not in refuted:
            chosen.append(pair)
            taken.update(pair.columns)
    return chosen


def _agrees(witness: Witness) -> bool:
    if not witness.is_real:
        return False
    return witness.consistency >= 0.5 or (witness.lift >= 0.1 and witness.pair.name_score >= ALIKE)
