"""What the other columns say about the rows that a candidate key matches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from onefold.discovery.datasets import Column, Dataset
from onefold.discovery.odds import is_beyond_chance, lift
from onefold.discovery.overlap import Overlaps, Pair, stacked
from onefold.discovery.views import View
from onefold.engine.layers import Layers
from onefold.engine.sql import all_of

_LONGEST_CYCLE = 64
_FOREGONE = 0.7
"""Columns that would agree this often anyway say nothing for or against a key."""


@dataclass(frozen=True)
class Witness:
    pair: Pair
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
    """How a key fares on the sampled rows of the smaller resource."""

    matched: int
    tried: int
    scale: float
    """The rows of that resource for each sampled one."""
    witnesses: Sequence[Witness]

    @property
    def containment(self) -> float:
        return self.matched / self.tried if self.tried else 0


def combined(views: Iterable[View], table: str = "") -> str:
    """One hash for a key's views; NULL if any is empty."""
    cells = [table + view.hashed for view in views]
    if len(cells) == 1:
        return cells[0]
    filled = all_of(f"{cell} IS NOT NULL" for cell in cells)
    return f"CASE WHEN {filled} THEN hash(concat_ws(' ', {', '.join(cells)})) END"


def match_sample(
    overlaps: Overlaps, sides: tuple[Dataset, Dataset], key: Sequence[Pair], pairs: Sequence[Pair]
) -> Matches:
    """Match sampled rows by a key, and compare all pairs of columns on them in one query."""
    engine, is_flipped = overlaps.engine, sides[1].rows < sides[0].rows
    near, far = sides[::-1] if is_flipped else sides

    def ends(pair: Pair) -> tuple[View, View]:
        return (pair.right, pair.left) if is_flipped else (pair.left, pair.right)

    near_key, far_key = (combined(views) for views in zip(*map(ends, key), strict=True))
    with engine.temporary():
        sample = engine.table(
            "keyed",
            f"SELECT rowid AS row, {near_key} AS key, * FROM {overlaps.hashes[near]}"
            f" WHERE rowid IN (SELECT row FROM {overlaps.samples[near]}) AND key IS NOT NULL",
        )
        matched = engine.table(
            "matched",
            f"SELECT * FROM (SELECT rowid AS other, {far_key} AS key, *"
            f" FROM {overlaps.hashes[far]}) JOIN {sample} USING (key)"
            " QUALIFY row_number() OVER (PARTITION BY key ORDER BY row, other) = 1",
        )
        a, b = (
            engine.table(
                "cells",
                f"SELECT * FROM ({stacked(matched, overlaps.views_in(side), 'row')})"
                " WHERE value IS NOT NULL",
            )
            for side in (near, far)
        )
        counts = "(SELECT view, value, count(*) AS n FROM {} GROUP BY ALL)".format
        far_views = ", ".join(str(view.number) for view in overlaps.views_in(far))
        held = f"(SELECT * FROM {overlaps.held} WHERE view IN ({far_views}))"

        def by_pair(measure: str, joined: str) -> dict[tuple[int, int], int]:
            found = engine.rows(f"SELECT a.view, b.view, {measure} FROM {joined} GROUP BY ALL")
            return {(one, other): number for one, other, number in found}

        agree = by_pair("count(*)", f"{a} a JOIN {b} b USING (row, value)")
        expected = by_pair("sum(a.n * b.n)", f"{counts(a)} a JOIN {counts(b)} b USING (value)")
        findable = by_pair("sum(a.n)", f"{counts(a)} a JOIN {held} b USING (value)")
        cells = f"(SELECT * FROM {a} UNION ALL SELECT * FROM {b})"
        filled = dict(engine.rows(f"SELECT view, count(*) FROM {cells} GROUP BY view"))
        (tried,) = engine.row(f"SELECT count(DISTINCT key) FROM {sample}")
        count = engine.count(matched)
    witnesses = []
    for pair in pairs:
        one, other = (view.number for view in ends(pair))
        if one in filled and other in filled:
            witnesses.append(
                Witness(
                    pair,
                    agree.get((one, other), 0),
                    min(filled[one], filled[other]),
                    max(expected.get((one, other), 0), 1) / filled[one] / filled[other],
                    findable.get((one, other), 0) / filled[one],
                )
            )
    return Matches(count, tried, near.rows / engine.count(overlaps.samples[near]), witnesses)


def recounted(
    overlaps: Overlaps, sides: tuple[Dataset, Dataset], rows: str, witnesses: Sequence[Witness]
) -> list[Witness]:
    """The same witnesses over all matched `rows`, which are `left_row` and `right_row`."""
    if not witnesses:
        return []
    equal = [f"a.{w.pair.left.hashed} = b.{w.pair.right.hashed}" for w in witnesses]
    counts = overlaps.engine.row(
        f"SELECT {', '.join(f'coalesce(count_if({test}), 0), count({test})' for test in equal)}"
        f" FROM {rows} JOIN {overlaps.hashes[sides[0]]} a ON a.rowid = left_row"
        f" JOIN {overlaps.hashes[sides[1]]} b ON b.rowid = right_row"
    )
    return [
        replace(witness, agree=agree, compared=compared)
        for witness, agree, compared in zip(witnesses, counts[::2], counts[1::2], strict=True)
    ]


def regularity(overlaps: Overlaps, dataset: Dataset, key: Column, view: View) -> float:
    """How well a row's place in the key's order foretells a column, as in a sorted or cyclic one.

    Two unrelated tables that are both numbered in order of date agree on the year.
    """
    q = Layers(f"SELECT * FROM {dataset.table} ORDER BY length({key.sql}), {key.sql} LIMIT 1000")
    place = f"row_number() OVER (ORDER BY length({key.sql}), {key.sql})"
    longest = min(_LONGEST_CYCLE, dataset.rows // 3 + 1)
    (share,) = overlaps.engine.row(
        f"WITH cells AS ({q.query({'place': place, 'value': view.text(q)})})"
        " SELECT max(share) FROM (SELECT avg((a.value = b.value)::INT) AS share"
        f" FROM cells a, range(1, {longest + 1}) lags(lag), cells b"
        " WHERE b.place = a.place + lag GROUP BY lag)"
    )
    return float(share or 0)


def one_each(
    witnesses: Iterable[Witness], merit: Callable[[Witness], float], taken: Iterable[Column]
) -> list[Witness]:
    """The best witnesses, with each column in one at most."""
    used, chosen = set(taken), []
    for witness in sorted(witnesses, key=merit, reverse=True):
        if used.isdisjoint(witness.pair.columns):
            used.update(witness.pair.columns)
            chosen.append(witness)
    return chosen
