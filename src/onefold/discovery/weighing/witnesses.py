"""What the other columns say about the rows that a candidate key matches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from onefold.discovery.profiling.odds import is_beyond_chance, lift
from onefold.discovery.profiling.overlap import PROBED_ROWS, Overlaps, Sides, scale_of
from onefold.discovery.profiling.pairs import ColumnPair
from onefold.discovery.profiling.samples import Hashes, occurrences, ordered
from onefold.discovery.profiling.views import ColumnView
from onefold.discovery.reading.extracts import ExtractColumn
from onefold.engine.layers import Layers
from onefold.engine.sql import with_steps

_LONGEST_CYCLE = 64
_FEWEST_ROWS, _CELLS = 500, 200_000
"""Wide tables are compared on fewer matched rows; the winner is counted again on all."""
_FOREGONE = 0.7
"""Columns that would agree this often anyway say nothing for or against a key."""


@dataclass(frozen=True)
class Witness:
    pair: ColumnPair
    agree: int
    compared: int
    chance: float
    findable: float
    """The share of the values that the other column holds anywhere. The rest cannot agree."""

    @property
    def rate(self) -> float:
        return self.agree / self.compared if self.compared else 0

    @property
    def lift(self) -> float:
        return lift(self.rate, self.chance)

    @property
    def consistency(self) -> float:
        """Names that are spelt differently say nothing; a name on another row says no."""
        if self.pair.is_identifying and self.findable:
            return lift(min(1.0, self.rate / self.findable), self.chance)
        return self.lift

    @property
    def is_real(self) -> bool:
        return is_beyond_chance(self.agree, self.compared, self.chance)

    @property
    def supports(self) -> bool:
        enough = 0.8 if self.pair.is_identifying else 0.5
        # A child and its parent agree on the reference between them, and are two things.
        is_void = self.pair.is_counters or self.pair.is_reference or self.chance > _FOREGONE
        return self.is_real and self.consistency >= enough and not is_void

    @property
    def opposes(self) -> bool:
        if (
            self.compared * self.findable < 5
            or self.chance > _FOREGONE
            or not self.pair.is_plausible
        ):
            return False
        return self.consistency < (0.6 if self.pair.is_identifying else 0.2)


@dataclass(frozen=True)
class Matches:
    """How a key fares on the probed rows of the smaller resource."""

    matched: int
    tried: int
    scale: float
    """The rows of that resource for each probed one."""
    witnesses: Sequence[Witness]

    @property
    def containment(self) -> float:
        return self.matched / self.tried if self.tried else 0


def match_sample(overlaps: Overlaps, sides: Sides, key: Sequence[ColumnPair]) -> Matches:
    """Match probed rows by a key, and compare all pairs of columns on them."""
    order = -1 if sides[1].rows < sides[0].rows else 1
    near, far = sides[::order]
    near_views, far_views = [[part.left for part in key], [part.right for part in key]][::order]
    probed, partners = overlaps.samples[near], overlaps.partners(near_views, far_views, far)
    keys = probed.keys(near_views)[:PROBED_ROWS]
    shared, rows, other_rows = np.intersect1d(keys, partners.keys(far_views), return_indices=True)
    most = max(_FEWEST_ROWS, _CELLS // (len(probed.cells) + len(partners.cells)))
    rows, other_rows = rows[shared != 0], other_rows[shared != 0]
    cells = {view: hashes[rows[:most]] for view, hashes in probed.cells.items()}
    cells |= {view: hashes[other_rows[:most]] for view, hashes in partners.cells.items()}
    witnesses = _witnesses(overlaps, overlaps.pairs[sides], cells, order) if len(rows) else []
    return Matches(len(rows), len(np.unique(ordered(keys))), scale_of(near), witnesses)


def _witnesses(
    overlaps: Overlaps, pairs: Sequence[ColumnPair], cells: Mapping[ColumnView, Hashes], order: int
) -> list[Witness]:
    """Those pairs that may say something about the matched `cells`."""
    filled = {view: ordered(hashes) for view, hashes in cells.items()}
    witnesses = []
    for pair in pairs:
        near, far = (pair.left, pair.right)[::order]
        ours, theirs = filled[near], filled[far]
        if not (compared := min(len(ours), len(theirs))):
            continue
        agree = int(np.count_nonzero(cells[near][cells[near] == cells[far]]))
        combinations = len(ours) * len(theirs)
        may_speak = pair.genuine or pair.is_namesake or pair.is_plausible
        if may_speak or is_beyond_chance(agree, compared, agree / combinations):
            chance = max(int(occurrences(ours, theirs).sum()), 1) / combinations
            findable = int(np.count_nonzero(occurrences(ours, overlaps.values(far))))
            witnesses.append(Witness(pair, agree, compared, chance, findable / len(ours)))
    return witnesses


def regularity(overlaps: Overlaps, key: ExtractColumn, view: ColumnView) -> float:
    """How well a row's place in the key's order foretells a column, as in a sorted or cyclic one.

    Two unrelated tables that are both numbered in order of date agree on the year.
    """
    extract, order = overlaps.extracts[key.resource], f"ORDER BY length({key.sql}), {key.sql}"
    q = Layers(f"SELECT * FROM {extract.table} {order} LIMIT 1000")
    steps = {
        "cells": q.query({"place": f"row_number() OVER ({order})", "value": view.text(q)}),
        "lags": f"SELECT unnest(range(1, {min(_LONGEST_CYCLE, extract.rows // 3 + 1) + 1})) AS lag",
        "foretold": """
            SELECT avg((earlier.value = later.value)::INT) AS share
            FROM cells AS earlier, lags, cells AS later
            WHERE later.place = earlier.place + lag GROUP BY lag""",
    }
    return float(overlaps.engine.row(with_steps(steps, "SELECT max(share) FROM foretold"))[0] or 0)


def one_each(
    witnesses: Iterable[Witness], merit: Callable[[Witness], float], taken: Iterable[ExtractColumn]
) -> list[Witness]:
    """The best witnesses, with each column in one at most."""
    used, chosen = set(taken), []
    for witness in sorted(witnesses, key=merit, reverse=True):
        if used.isdisjoint(witness.pair.columns):
            used.update(witness.pair.columns)
            chosen.append(witness)
    return chosen
