"""What the other columns say about the rows that a candidate key matches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from onefold.discovery.datasets import Column, Dataset
from onefold.discovery.odds import is_beyond_chance, lift
from onefold.discovery.overlap import Overlaps, scale_of
from onefold.discovery.pairs import Pair
from onefold.discovery.views import View
from onefold.engine.layers import Layers
from onefold.engine.sql import all_of, case, literals, union_all

_LONGEST_CYCLE = 64
_FEWEST_ROWS, _CELLS = 500, 200_000
"""Wide tables are compared on fewer matched rows; the winner is counted again on all."""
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


def combined(views: Iterable[View]) -> str:
    """One hash for a key's views; NULL if any is empty."""
    cells = [view.hashed for view in views]
    filled = all_of(f"{cell} IS NOT NULL" for cell in cells)
    return case([(filled, f"hash({', '.join(cells)})")]) if cells[1:] else cells[0]


def match_sample(
    overlaps: Overlaps, sides: tuple[Dataset, Dataset], key: Sequence[Pair], pairs: Sequence[Pair]
) -> Matches:
    """Match sampled rows by a key, and compare all pairs of columns on them."""
    engine, order = overlaps.engine, -1 if sides[1].rows < sides[0].rows else 1
    near, far = sides[::order]
    near_key, far_key = [combined(p.left for p in key), combined(p.right for p in key)][::order]
    sample, others = overlaps.sampled_hashes[near], overlaps.hashes[far]
    with engine.temporary():
        matched = engine.table(
            "matched",
            f"SELECT min(row) AS row, min(other) AS other"
            f" FROM (SELECT row, {near_key} AS key FROM {sample})"
            f" JOIN (SELECT rowid AS other, {far_key} AS key FROM {others}) USING (key)"
            " GROUP BY key",
        )
        most = max(_FEWEST_ROWS, _CELLS // sum(len(overlaps.views_in(side)) for side in sides))
        compared = f"(SELECT * FROM {matched} ORDER BY hash(row) LIMIT {most})"
        cells = [
            engine.table("cells", overlaps.cells(side, rows, "row"))
            for side, rows in (
                (near, f"{sample} JOIN {compared} USING (row)"),
                (far, f"{others} JOIN {compared} ON {others}.rowid = other"),
            )
        ]
        ends = {(pair.left.number, pair.right.number)[::order]: pair for pair in pairs}
        witnesses = _witnesses(overlaps, cells, ends)
        (tried,) = engine.row(f"SELECT count(DISTINCT {near_key}) FROM {sample}")
        return Matches(engine.count(matched), tried, scale_of(near), witnesses)


def _witnesses(
    overlaps: Overlaps, cells: Sequence[str], pairs: Mapping[tuple[int, ...], Pair]
) -> list[Witness]:
    """Those pairs of a near and a far view that may say something about the matched cells."""
    engine, (near, far) = overlaps.engine, cells
    filled = dict(
        engine.rows(union_all(f"SELECT view, count(*) FROM {t} GROUP BY view" for t in cells))
    )
    agreeing = Counter[tuple[int, ...]]()
    for one, other, rows in engine.rows(
        f"SELECT a.view, b.view, count(*) FROM {near} a JOIN {far} b USING (row, value)"
        " GROUP BY ALL"
    ):
        agreeing[one, other] = rows

    def may_speak(one: int, other: int) -> bool:
        pair, agree = pairs[one, other], agreeing[one, other]
        least_chance = agree / filled[one] / filled[other]
        is_real = is_beyond_chance(agree, min(filled[one], filled[other]), least_chance)
        return is_real or bool(pair.genuine) or pair.is_namesake or pair.is_plausible

    heard = [(a, b) for a, b in pairs if a in filled and b in filled and may_speak(a, b)]
    if not heard:
        return []
    ones, others = zip(*heard, strict=True)
    counts = "(SELECT view, value, count(*) AS n FROM {} WHERE view IN ({}) GROUP BY ALL)".format
    found = engine.rows(
        "SELECT one, other, sum(a.n * coalesce(b.n, 0)), sum(a.n * (held.view IS NOT NULL)::INT)"
        f" FROM (SELECT unnest([{literals(ones)}]) AS one, unnest([{literals(others)}]) AS other)"
        f" JOIN {counts(near, literals(set(ones)))} a ON a.view = one"
        f" LEFT JOIN {counts(far, literals(set(others)))} b ON b.view = other AND b.value = a.value"
        f" LEFT JOIN {overlaps.held} held ON held.view = other AND held.value = a.value"
        " GROUP BY one, other"
    )
    witnesses = {
        (one, other): Witness(
            pairs[one, other],
            agreeing[one, other],
            min(filled[one], filled[other]),
            max(expected, 1) / filled[one] / filled[other],
            findable / filled[one],
        )
        for one, other, expected, findable in found
    }
    return [witnesses[ends] for ends in heard]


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
