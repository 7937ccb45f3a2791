"""Which columns share values, measured for all pairs in a few queries.

Each sampled value is looked up in every row of every column. So are two decoys, which differ from
it in one character: where decoys are found as often as real values, as between two row counters,
the overlap means nothing.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from onefold.discovery.profiling.pairs import ColumnPair, Spread
from onefold.discovery.profiling.samples import Hashes, Sample, ordered
from onefold.discovery.profiling.shapes import shapes_of
from onefold.discovery.profiling.views import ColumnView, ViewKind, views_of
from onefold.discovery.reading.extracts import Extract, ExtractColumn
from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import all_of, case, literal, literals, union_all, with_steps

PROBED_ROWS = 2000
CROWD = 5
"""So many rows with one value are no accident."""
_SAMPLED_ROWS, _SAMPLED_CELLS = 20_000, 400_000
_RINGS = ("123456789", "abcdefghijklmnopqrstuvwxyz")

Sides = tuple[Extract, Extract]


def most_crowded(distinct: float) -> float:
    """How many crowded values can be junk, rather than the nature of their column."""
    return min(20, distinct / 20)


class Overlaps:
    """The views of all resources, hashed, and the pairs of them that share values."""

    def __init__(self, engine: Engine, extracts: Sequence[Extract]) -> None:
        self.engine = engine
        self.extracts = {extract.name: extract for extract in extracts}
        self.views: list[ColumnView] = []
        self.spreads: dict[ColumnView, Spread] = {}
        self.hashes: dict[Extract, str] = {}
        """For each resource, a table with its rows and a column for each view."""
        self.samples: dict[Extract, Sample] = {}
        """The first `PROBED_ROWS` of each are those whose values were looked up."""
        self.pairs: dict[Sides, list[ColumnPair]] = defaultdict(list)
        self._views_in: dict[Extract, list[ColumnView]] = {extract: [] for extract in extracts}
        self._found = ""
        """How many `rows` of each `view` hold each probed `value`."""
        self._values: dict[ColumnView, Hashes] = {}
        self._measure([extract for extract in extracts if extract.scalars])

    def views_in(self, extract: Extract) -> list[ColumnView]:
        return self._views_in[extract]

    def view(self, column: ExtractColumn, *kinds: ViewKind) -> ColumnView | None:
        """The first of these kinds that a column has; else its text, as exactly as it needs."""
        views = self.views_in(self.extracts[column.resource])
        own = {view.kind: view for view in views if view.column == column}
        return next((own[kind] for kind in (*kinds, "exact", "text") if kind in own), None)

    def columns_in(self, extract: Extract) -> list[ColumnView]:
        """One view of each column that has values."""
        texts = (view for view in self.views_in(extract) if view.kind in ("text", "exact"))
        return list({view.column: view for view in texts}.values())

    def is_sampled_whole(self, extract: Extract) -> bool:
        return extract.rows <= self._sample_size(extract)

    def values(self, view: ColumnView) -> Hashes:
        """A view's values in order: at least all those that any probed row has."""
        if view not in self._values:
            extract = self.extracts[view.column.resource]
            cells = self.samples[extract].cells[view]
            if not self.is_sampled_whole(extract):
                query = f"SELECT list(value) FROM {self._found} WHERE view = {view.number}"
                cells = np.array(self.engine.row(query)[0] or [], np.uint64)
            self._values[view] = ordered(cells)
        return self._values[view]

    def partners(
        self, near: Sequence[ColumnView], far: Sequence[ColumnView], rows: Extract
    ) -> Sample:
        """Some `rows`, among them one for each probed key of the `near` views that they have."""
        if self.is_sampled_whole(rows):
            return self.samples[rows]
        probed, table = self.extracts[near[0].column.resource], self.hashes[rows]
        equal = all_of(f"near.{a.hashed} = far.{b.hashed}" for a, b in zip(near, far, strict=True))
        steps = {
            "near": _sampled_rows(self.hashes[probed], PROBED_ROWS),
            "firsts": f"""
                SELECT min(far.rowid) AS row FROM {table} AS far SEMI JOIN near ON {equal}
                GROUP BY {", ".join(view.hashed for view in far)}""",
        }
        query = with_steps(steps, f"SELECT * FROM {table} WHERE rowid IN (SELECT row FROM firsts)")
        return Sample(self.engine, self.views_in(rows), query)

    def _sample_size(self, extract: Extract) -> int:
        return max(PROBED_ROWS, min(_SAMPLED_ROWS, _SAMPLED_CELLS // len(self.views_in(extract))))

    def _measure(self, extracts: Sequence[Extract]) -> None:
        engine = self.engine
        columns = [column for extract in extracts for column in extract.scalars]
        if not columns:
            return
        numbers = {column: number for number, column in enumerate(columns)}
        cells = engine.table("cells", union_all(_probed_cells(e, numbers) for e in extracts))
        shapes = shapes_of(engine, cells)
        self.views = views_of({columns[number]: shapes[number] for number in sorted(shapes)})
        if not self.views:
            return
        for view in self.views:
            self._views_in[self.extracts[view.column.resource]].append(view)
        for extract in filter(self.views_in, extracts):
            self._hash(extract)
        sampled = engine.table("sampled", _probed_texts(self.views, numbers, cells))
        probes = engine.table("probes", _probes(sampled))
        everything = union_all(
            _stacked(table, {view.number: view.hashed for view in self.views_in(extract)})
            for extract, table in self.hashes.items()
        )
        found = f"""
            SELECT number AS view, cell AS value, count(*) AS rows
            FROM everything WHERE cell IN (SELECT value FROM {probes}) GROUP BY ALL"""
        self._found = engine.table("found", with_steps({"everything": everything}, found))
        tried = self._spread(sampled)
        if len(self.hashes) > 1:
            self._pair(probes, tried)
        engine.drop(cells, sampled, probes)

    def _hash(self, extract: Extract) -> None:
        q, views = Layers(f"SELECT * FROM {extract.table}"), self.views_in(extract)
        hashes = {view.hashed: _hashed(q.let(view.text(q)), literal(view.kind)) for view in views}
        table = self.hashes[extract] = self.engine.table("hashes", q.query(hashes))
        rows = _sampled_rows(table, self._sample_size(extract))
        self.samples[extract] = Sample(self.engine, views, f"{rows} ORDER BY hash(rowid)")

    def _spread(self, sampled: str) -> dict[ColumnView, tuple[int, int]]:
        """Fill `spreads`, and count each view's probed values and rows."""
        number = case(
            [("kind = 'date'", "epoch(TRY_CAST(text AS TIMESTAMP))::BIGINT")],
            r"TRY_CAST(regexp_extract(text, '^\D*(\d{1,18})$', 1) AS BIGINT)",
        )
        tried, tag = {}, r"regexp_extract(text, '^\D*')"
        rows = self.engine.rows(f"""
            SELECT view, count(*), sum(seen), sum(seen / rows),
              count_if(rows >= {CROWD}), sum(CASE WHEN rows >= {CROWD} THEN seen - 1 ELSE 0 END),
              mode({tag} ORDER BY text), count(DISTINCT {tag}), avg(length(text)), list({number})
            FROM {sampled} JOIN {self._found} USING (view, value) GROUP BY view""")
        for place, values, seen, weight, crowds, crowding, tag, tags, length, numbers in rows:
            view = self.views[place]
            tried[view] = (values, seen)
            if crowds <= most_crowded(values) and weight >= 0.95 * (seen - crowding):
                seen -= crowding
            scale = scale_of(self.extracts[view.column.resource])
            density = _density(numbers, weight * scale / tags)
            self.spreads[view] = Spread(seen * scale, weight * scale, density, tag, length)
        return tried

    def _meetings(self, probes: str, extract: Extract) -> list[tuple[int, ...]]:
        """For a resource's views and each other: values found, decoys, equal rows, and letters."""
        own = literals(view.number for view in self.views_in(extract))
        return self.engine.rows(f"""
            SELECT probe.view, holder.view,
              sum(sign(seen)) AS hits, count(*) - hits, sum(seen * rows), sum(letters)
            FROM {probes} AS probe JOIN {self._found} AS holder USING (value)
            WHERE probe.view IN ({own}) AND holder.view NOT IN ({own})
            GROUP BY probe.view, holder.view HAVING hits > 0 ORDER BY probe.view, holder.view""")

    def _pair(self, probes: str, tried: dict[ColumnView, tuple[int, int]]) -> None:
        size = {view: (spread.distinct, view.number) for view, spread in self.spreads.items()}
        best: dict[tuple[ExtractColumn, ExtractColumn, bool], ColumnPair] = {}
        meetings = (meeting for each in self.hashes for meeting in self._meetings(probes, each))
        for probe, holder, found, decoys, agreeing, letters in meetings:
            small, large = self.views[probe], self.views[holder]
            if large not in size or size[small] > size[large]:
                continue
            if small.kind == "phone" and not (small.shape.is_phone or large.shape.is_phone):
                continue
            if small.kind == "bare" and not (small.shape.is_grouped or large.shape.is_grouped):
                continue
            distinct, seen = tried[small]
            left, right = self.views[min(probe, holder)], self.views[max(probe, holder)]
            pair = ColumnPair(
                left,
                right,
                (self.spreads[left], self.spreads[right]),
                found,
                distinct,
                self._chance(small, large, (decoys + 0.5) / (2 * distinct + 1)),
                agreeing / seen / self.spreads[large].filled,
                letters / found,
            )
            # Whether case may be folded is for other columns to say, so both ways are kept.
            rivalry = (*pair.columns, pair.left.kind == "exact")
            if rivalry not in best or _fit(pair) > _fit(best[rivalry]):
                best[rivalry] = pair
        for (one, other, _), pair in best.items():
            self.pairs[self.extracts[one.resource], self.extracts[other.resource]].append(pair)

    def _chance(self, small: ColumnView, large: ColumnView, by_decoys: float) -> float:
        few, many = self.spreads[small], self.spreads[large]
        if small.shape.is_dialled or large.shape.is_dialled:
            return 1 / (2 * few.distinct + 1)  # a firm's phones come in runs, yet count no rows
        by_repeats = 0.0
        if few.looks_unique and many.looks_unique:
            # Values that meet by accident within a resource, as names do, also meet across two.
            repeats = few.filled - few.distinct + many.filled - many.distinct
            by_repeats = 2 * repeats * many.filled / (few.filled**2 + many.filled**2)
        return min(1.0, max(by_decoys, by_repeats, many.density))


def scale_of(extract: Extract) -> float:
    """A resource's rows for each probed one."""
    return max(1, extract.rows / PROBED_ROWS)


def _sampled_rows(table: str, rows: int) -> str:
    """The same rows on every run, from all over a table."""
    chosen = f"SELECT rowid FROM {table} ORDER BY hash(rowid) LIMIT {rows}"
    return f"SELECT * FROM {table} WHERE rowid IN ({chosen})"


def _stacked(rows: str, cells: Mapping[int, str]) -> str:
    """A row for each `cell`, with the `number` of its column."""
    return f"""
        SELECT unnest([{literals(cells)}]) AS number, unnest([{", ".join(cells.values())}]) AS cell
        FROM {rows}"""


def _probed_cells(extract: Extract, numbers: Mapping[ExtractColumn, int]) -> str:
    steps = {
        "probed": _sampled_rows(extract.table, PROBED_ROWS),
        "stacked": _stacked("probed", {numbers[c]: c.sql for c in extract.scalars}),
    }
    return with_steps(
        steps, "SELECT number, cell, count(*) AS seen FROM stacked WHERE cell <> '' GROUP BY ALL"
    )


def _hashed(text: str, kind: str) -> str:
    """One number for a view's text; views of different kinds share none.

    The engine's `hash` reads 8 bytes at a time, and changes at the ends of two such blocks often
    cancel. Behind a prefix of 4 bytes, those changes lie in the middle of a block.
    """
    return case([(f"{text} IS NOT NULL", f"hash({text}, {kind}[:4] || {text})")])


def _probed_texts(
    views: Sequence[ColumnView], numbers: Mapping[ExtractColumn, int], cells: str
) -> str:
    """Each `text` that the views make of the cells, its hash as `value`, and how often it is seen.

    Views that read alike share one expression, since planning one costs more than running it.
    """
    alike = defaultdict(list)
    for view in views:
        alike[view.kind, view.formats, view.shape.is_guarded, view.shape.is_clean].append(view)
    queries = []
    for (kind, *_), group in alike.items():
        view_number = case((f"number = {numbers[v.column]}", str(v.number)) for v in group)
        q = Layers(f"SELECT {view_number} AS view, cell, seen FROM {cells} WHERE view IS NOT NULL")
        text = group[0].text(q, "cell")
        queries.append(
            q.query({"view": "view", "kind": literal(kind), "text": text, "seen": "seen"})
        )
    counted = f"""
        SELECT view, kind, text, {_hashed("text", "kind")} AS value, sum(seen)::BIGINT AS seen
        FROM viewed WHERE text IS NOT NULL GROUP BY view, kind, text"""
    return with_steps({"viewed": union_all(queries)}, counted)


def _fit(pair: ColumnPair) -> tuple[float, int]:
    return pair.containment, ("bare", "text", "exact", "phone", "date").index(pair.left.kind)


def _probes(sampled: str) -> str:
    """The hash of each sampled value, and of its decoys, which were `seen` in no row."""
    rings, decoys = "".join(_RINGS), []
    for step in (1, 2):
        turned = literal("".join(ring[step:] + ring[:step] for ring in _RINGS))
        last = f"substring({turned}, instr({literal(rings)}, stem[-1]), 1)"
        decoys.append(f"stem[:-2] || {last} || substring(text, length(stem) + 1)")
    steps = {
        "stems": f"SELECT *, regexp_replace(text, '[^1-9a-z]+$', '') AS stem FROM {sampled}",
        "decoys": f"""
            SELECT view, kind, unnest([{", ".join(decoys)}]) AS decoy
            FROM stems WHERE stem <> ''""",
    }
    both = f"""
        SELECT view, value, seen, length(text) AS letters FROM {sampled}
        UNION ALL
        SELECT view, {_hashed("decoy", "kind")}, 0, 0 FROM decoys"""
    return with_steps(steps, both)


def _density(numbers: list[int | None], distinct: float) -> float:
    """How full a run of numbers is, given the `distinct` values for each prefix."""
    known = [number for number in numbers if number is not None]
    if len(known) < max(3, 0.9 * len(numbers)):
        return 0
    least = min(known)
    step = math.gcd(*(number - least for number in known)) or 1
    steps = (max(known) - least) / step + 1
    return min(1.0, distinct / steps)
