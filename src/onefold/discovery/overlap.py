"""Which columns share values, measured for all pairs in a few queries.

Each sampled value is looked up in every row of every column. So are two decoys, which differ from
it in one character: where decoys are found as often as real values, as between two row counters,
the overlap means nothing.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from onefold.discovery.datasets import Column, Dataset
from onefold.discovery.names import likeness
from onefold.discovery.odds import genuine_share, is_beyond_chance
from onefold.discovery.views import View, sample_of, views_of
from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import case, literal, literals, union_all

CROWDED = 0.6
"""Above this chance of finding any value, finding one says nothing."""
ALIKE = 0.6
_RINGS = ("123456789", "abcdefghijklmnopqrstuvwxyz")


@dataclass(frozen=True)
class Spread:
    """A view's values over all rows: exact for a resource that the sample holds whole."""

    filled: float
    distinct: float
    density: float
    """For numbers or dates at even steps, the share of the steps that are taken."""
    tag: str
    """What stands before each number, as in `INV-0042`."""

    @property
    def uniqueness(self) -> float:
        return self.distinct / self.filled

    @property
    def looks_unique(self) -> bool:
        return self.uniqueness >= 0.95


@dataclass(frozen=True, eq=False)
class Pair:
    """Two views of different resources, and how the sampled values of the smaller one fare."""

    left: View
    right: View
    spreads: tuple[Spread, Spread]
    found: int
    tried: int
    chance: float
    """That a value which means something else would be found too."""
    collision: float
    """That two rows, taken at random, agree."""

    @property
    def columns(self) -> tuple[Column, Column]:
        return self.left.column, self.right.column

    @property
    def containment(self) -> float:
        return self.found / self.tried

    @cached_property
    def name_score(self) -> float:
        return likeness(self.left.column.name, self.right.column.name)

    @property
    def genuine(self) -> float:
        """The share of the common values that is no coincidence; 0 if all may be."""
        is_real = self.chance <= CROWDED and is_beyond_chance(self.found, self.tried, self.chance)
        return genuine_share(self.containment, self.chance) if is_real else 0

    @property
    def is_identifying(self) -> bool:
        """Whether a value mostly picks out one row, on both sides."""
        return all(spread.uniqueness >= 0.7 for spread in self.spreads)

    @property
    def is_reference(self) -> bool:
        """Whether many rows of one side point to one row of the other."""
        least, most = sorted(self.spreads, key=lambda spread: spread.uniqueness)
        return most.looks_unique and least.uniqueness < 0.75

    @property
    def is_counters(self) -> bool:
        return not self.genuine and self.chance > 0.1 and all(s.looks_unique for s in self.spreads)

    @property
    def is_coded(self) -> bool:
        return self.left.shape.is_coded or self.right.shape.is_coded or self.left.kind == "phone"

    @property
    def is_plausible(self) -> bool:
        """Whether the columns seem to hold one attribute, before any rows are matched."""
        if self.genuine >= 0.8 and (self.containment >= 0.5 or self.is_coded):
            return True
        if self.is_counters or self.containment < 0.1:
            return False
        return self.name_score >= (ALIKE if self.genuine else 0.8)

    @property
    def score(self) -> float:
        return self.containment * (0.5 + self.genuine / 2) + self.name_score / 2


class Overlaps:
    """The views of all resources, hashed, and the pairs of them that share values."""

    def __init__(self, engine: Engine, datasets: Sequence[Dataset]) -> None:
        self.engine = engine
        self.samples = {dataset: sample_of(engine, dataset) for dataset in datasets}
        self.views = views_of(engine, self.samples)
        self.hashes: dict[Dataset, str] = {}
        """For each resource, a table with its rows and a column for each view."""
        self.spreads: dict[View, Spread] = {}
        self.pairs: list[Pair] = []
        self.held = ""
        """How many `rows` of each `view` hold each sampled `value`."""
        if self.views:
            self._measure([dataset for dataset in datasets if self.views_in(dataset)])

    def views_in(self, dataset: Dataset) -> list[View]:
        return [view for view in self.views if view.column.resource == dataset.name]

    def _measure(self, datasets: Sequence[Dataset]) -> None:
        engine = self.engine
        for dataset in datasets:
            q = Layers(f"SELECT * FROM {dataset.table}")
            texts = {view.hashed: q.let(view.text(q)) for view in self.views_in(dataset)}
            hashes = {name: case([(f"{x} IS NOT NULL", f"hash({x})")]) for name, x in texts.items()}
            self.hashes[dataset] = engine.table("hashes", q.query(hashes))
        sampled = engine.table("sampled", union_all(map(self._sampled, datasets)))
        probes = engine.table("probes", _probes(sampled))
        cells = union_all(stacked(self.hashes[d], self.views_in(d)) for d in datasets)
        self.held = engine.table(
            "held",
            f"SELECT view, value, count(*) AS rows FROM ({cells})"
            f" WHERE value IN (SELECT value FROM {probes}) GROUP BY ALL",
        )
        tried = self._spread(sampled, {dataset.name: dataset for dataset in datasets})
        self._pair(probes, tried, [dataset.name for dataset in datasets])
        engine.drop(sampled, probes)

    def _sampled(self, dataset: Dataset) -> str:
        q, views = Layers(f"SELECT * FROM {self.samples[dataset]}"), self.views_in(dataset)
        texts = q.query({view.hashed: view.text(q) for view in views})
        return (
            f"SELECT view, value AS text, count(*) AS seen FROM ({stacked(f'({texts})', views)})"
            " WHERE value IS NOT NULL GROUP BY ALL"
        )

    def _spread(self, sampled: str, datasets: dict[str, Dataset]) -> dict[View, tuple[int, int]]:
        """Fill `spreads`, and count each view's sampled values and rows."""
        dates = ", ".join(["-1", *(str(view.number) for view in self.views if view.kind == "date")])
        number = case(
            [(f"view IN ({dates})", "epoch(TRY_CAST(text AS TIMESTAMP))::BIGINT")],
            r"TRY_CAST(regexp_extract(text, '^\D*(\d{1,18})$', 1) AS BIGINT)",
        )
        tried = {}
        sizes = {name: self.engine.count(self.samples[d]) for name, d in datasets.items()}
        for view_number, distinct, seen, weight, tag, numbers in self.engine.rows(
            "SELECT view, count(*), sum(seen), sum(seen / rows),"
            r" mode(regexp_extract(text, '^\D*') ORDER BY text),"
            f" list({number}) FROM {sampled} JOIN {self.held} USING (view)"
            " WHERE value = hash(text) GROUP BY view"
        ):
            view = self.views[view_number]
            scale = datasets[view.column.resource].rows / sizes[view.column.resource]
            density = _density(numbers, weight * scale)
            self.spreads[view] = Spread(seen * scale, weight * scale, density, tag)
            tried[view] = (distinct, seen)
        return tried

    def _meetings(self, probes: str, resource: str) -> list[tuple[int, int, int, int, int]]:
        """For a resource's views and each other: values found, decoys found, and equal rows."""
        own = literals(view.number for view in self.views if view.column.resource == resource)
        return self.engine.rows(
            "SELECT p.view, h.view, sum(sign(seen)) AS found, count(*) - found, sum(seen * rows)"
            f" FROM (SELECT * FROM {probes} WHERE view IN ({own})) p"
            f" JOIN (SELECT * FROM {self.held} WHERE view NOT IN ({own})) h USING (value)"
            " GROUP BY p.view, h.view HAVING found > 0 ORDER BY p.view, h.view"
        )

    def _pair(self, probes: str, tried: dict[View, tuple[int, int]], order: list[str]) -> None:
        size = {view: (spread.distinct, view.number) for view, spread in self.spreads.items()}
        best: dict[tuple[Column, Column], Pair] = {}
        meetings = (meeting for name in order for meeting in self._meetings(probes, name))
        for probe, holder, found, decoys, agreeing in meetings:
            small, large = self.views[probe], self.views[holder]
            if small.kind != large.kind or large not in size or size[small] > size[large]:
                continue
            if small.kind == "phone" and not (small.shape.is_phone or large.shape.is_phone):
                continue
            distinct, seen = tried[small]
            left, right = sorted((small, large), key=lambda v: order.index(v.column.resource))
            pair = Pair(
                left,
                right,
                (self.spreads[left], self.spreads[right]),
                found,
                distinct,
                self._chance(small, large, (decoys + 0.5) / (2 * distinct + 1)),
                agreeing / seen / self.spreads[large].filled,
            )
            rival = best.get(pair.columns)
            if not rival or _fit(pair) > _fit(rival):
                best[pair.columns] = pair
        self.pairs = list(best.values())

    def _chance(self, small: View, large: View, by_decoys: float) -> float:
        few, many = self.spreads[small], self.spreads[large]
        if small.shape.is_dialled or large.shape.is_dialled:
            return 1 / (2 * few.distinct + 1)  # a firm's phones come in runs, yet count no rows
        by_repeats = 0.0
        if few.looks_unique and many.looks_unique:
            # Values that meet by accident within a resource, as names do, also meet across two.
            repeats = few.filled - few.distinct + many.filled - many.distinct
            by_repeats = 2 * repeats * many.filled / (few.filled**2 + many.filled**2)
        return min(1.0, max(by_decoys, by_repeats, many.density))


def stacked(rows: str, views: Iterable[View], *carried: str) -> str:
    """A row for each cell of some views: `view`, `value` and the carried columns."""
    views = list(views)
    numbers = f"unnest([{', '.join(str(view.number) for view in views)}]) AS view"
    cells = f"unnest([{', '.join(view.hashed for view in views)}]) AS value"
    return f"SELECT {', '.join([*carried, numbers, cells])} FROM {rows}"


def _fit(pair: Pair) -> tuple[float, bool]:
    return pair.containment, pair.left.kind != "text"


def _probes(sampled: str) -> str:
    """The hash of each sampled value, and of its decoys, which were `seen` in no row."""
    stem = "regexp_replace(text, '[^1-9a-z]+$', '')"
    rings, decoys = "".join(_RINGS), []
    for step in (1, 2):
        turned = literal("".join(ring[step:] + ring[:step] for ring in _RINGS))
        last = f"substring({turned}, instr({literal(rings)}, stem[-1]), 1)"
        decoys.append(f"hash(stem[:-2] || {last} || substring(text, length(stem) + 1))")
    return (
        f"SELECT view, hash(text) AS value, seen FROM {sampled} UNION ALL"
        f" SELECT view, unnest([{', '.join(decoys)}]), 0"
        f" FROM (SELECT view, text, {stem} AS stem FROM {sampled}) WHERE stem <> ''"
    )


def _density(numbers: list[int | None], distinct: float) -> float:
    known = [number for number in numbers if number is not None]
    if len(known) < max(3, 0.9 * len(numbers)):
        return 0
    least = min(known)
    step = math.gcd(*(number - least for number in known)) or 1
    steps = (max(known) - least) / step + 1
    # Several prefixes over the same numbers are no single run.
    return min(1.0, distinct * len(set(known)) / len(known) / steps)
