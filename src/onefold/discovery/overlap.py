"""Which columns share values, measured for all pairs in a few queries.

Each sampled value is looked up in every row of every column. So are two decoys, which differ from
it in one character: where decoys are found as often as real values, as between two row counters,
the overlap means nothing.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from onefold.discovery.datasets import Column, Dataset
from onefold.discovery.pairs import Pair, Spread
from onefold.discovery.views import SAMPLE_ROWS, View, sampled_rows, stacked, views_of
from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import case, literal, literals, union_all

_RINGS = ("123456789", "abcdefghijklmnopqrstuvwxyz")


class Overlaps:
    """The views of all resources, hashed, and the pairs of them that share values."""

    def __init__(self, engine: Engine, datasets: Sequence[Dataset]) -> None:
        self.engine = engine
        samples = {d: engine.table("sample", sampled_rows(d.table)) for d in datasets}
        self.views = views_of(engine, samples)
        self.hashes: dict[Dataset, str] = {}
        """For each resource, a table with its rows and a column for each view."""
        self.sampled_hashes: dict[Dataset, str] = {}
        """The sampled rows of that table, each with its number as `row`."""
        self.spreads: dict[View, Spread] = {}
        self.pairs: list[Pair] = []
        self.held = ""
        """How many `rows` of each `view` hold each sampled `value`."""
        if self.views:
            self._measure({d: sample for d, sample in samples.items() if self.views_in(d)})

    def views_in(self, dataset: Dataset) -> list[View]:
        return [view for view in self.views if view.column.resource == dataset.name]

    def cells(self, dataset: Dataset, rows: str, *carried: str) -> str:
        """Some `rows` of a resource's hashes, as a row for each `view` and `value`."""
        return stacked(rows, {v.number: v.hashed for v in self.views_in(dataset)}, *carried)

    def _measure(self, samples: dict[Dataset, str]) -> None:
        engine = self.engine
        for dataset, sample in samples.items():
            q = Layers(f"SELECT * FROM {dataset.table}")
            hashes = {
                view.hashed: _hash(q.let(view.text(q)), literal(view.kind))
                for view in self.views_in(dataset)
            }
            table = self.hashes[dataset] = engine.table("hashes", q.query(hashes))
            self.sampled_hashes[dataset] = engine.table(
                "sample",
                f"SELECT rowid AS row, * FROM {table} WHERE rowid IN (SELECT row FROM {sample})",
            )
        sampled = engine.table(
            "sampled", union_all(_sampled(self.views_in(d), rows) for d, rows in samples.items())
        )
        probes = engine.table("probes", _probes(sampled))
        cells = union_all(self.cells(dataset, self.hashes[dataset]) for dataset in samples)
        self.held = engine.table(
            "held",
            f"SELECT view, value, count(*) AS rows FROM ({cells})"
            f" WHERE value IN (SELECT value FROM {probes}) GROUP BY ALL",
        )
        tried = self._spread(sampled, {d.name: scale_of(d) for d in samples})
        self._pair(probes, tried, [dataset.name for dataset in samples])
        engine.drop(sampled, probes)

    def _spread(self, sampled: str, scales: dict[str, float]) -> dict[View, tuple[int, int]]:
        """Fill `spreads`, and count each view's sampled values and rows."""
        number = case(
            [("kind = 'date'", "epoch(TRY_CAST(text AS TIMESTAMP))::BIGINT")],
            r"TRY_CAST(regexp_extract(text, '^\D*(\d{1,18})$', 1) AS BIGINT)",
        )
        tried = {}
        for view_number, distinct, seen, weight, tag, numbers in self.engine.rows(
            "SELECT view, count(*), sum(seen), sum(seen / rows),"
            r" mode(regexp_extract(text, '^\D*') ORDER BY text),"
            f" list({number}) FROM {sampled} JOIN {self.held} USING (view, value) GROUP BY view"
        ):
            view = self.views[view_number]
            scale = scales[view.column.resource]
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
            if large not in size or size[small] > size[large]:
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


def scale_of(dataset: Dataset) -> float:
    """A resource's rows for each sampled one."""
    return max(1, dataset.rows / SAMPLE_ROWS)


def _hash(text: str, kind: str) -> str:
    """One number for a view's text; views of different kinds share none.

    The engine's `hash` reads 8 bytes at a time, and changes at the ends of two such blocks often
    cancel. Behind a prefix of 4 bytes, those changes lie in the middle of a block.
    """
    return case([(f"{text} IS NOT NULL", f"hash({text}, {kind}[:4] || {text})")])


def _sampled(views: Sequence[View], sample: str) -> str:
    """Each `text` that the views make of a sample, its hash as `value`, and how often it is `seen`.

    Views that read alike share one expression, since planning one costs more than running it.
    """
    alike = defaultdict(list)
    for view in views:
        alike[view.kind, view.formats].append(view)
    queries = []
    for (kind, _), group in alike.items():
        q = Layers(f"SELECT * FROM {stacked(sample, {v.number: v.column.sql for v in group})}")
        texts = {"view": "view", "kind": literal(kind), "text": group[0].text(q, "value")}
        queries.append(q.query(texts))
    return (
        f"SELECT view, kind, text, {_hash('text', 'kind')} AS value, count(*) AS seen"
        f" FROM ({union_all(queries)}) WHERE text IS NOT NULL GROUP BY view, kind, text"
    )


def _fit(pair: Pair) -> tuple[float, bool]:
    return pair.containment, pair.left.kind != "text"


def _probes(sampled: str) -> str:
    """The hash of each sampled value, and of its decoys, which were `seen` in no row."""
    stem = "regexp_replace(text, '[^1-9a-z]+$', '')"
    rings, decoys = "".join(_RINGS), []
    for step in (1, 2):
        turned = literal("".join(ring[step:] + ring[:step] for ring in _RINGS))
        last = f"substring({turned}, instr({literal(rings)}, stem[-1]), 1)"
        decoys.append(f"stem[:-2] || {last} || substring(text, length(stem) + 1)")
    changed = (
        f"SELECT view, kind, unnest([{', '.join(decoys)}]) AS decoy"
        f" FROM (SELECT *, {stem} AS stem FROM {sampled}) WHERE stem <> ''"
    )
    return (
        f"SELECT view, value, seen FROM {sampled} UNION ALL"
        f" SELECT view, {_hash('decoy', 'kind')}, 0 FROM ({changed})"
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
