"""What the identity rules did to one vertex type, in numbers."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

from onefold.engine import Engine
from onefold.engine.sql import column, values, with_steps
from onefold.manifest import Vertex
from onefold.report.examples import MOST_EXAMPLES, Exhibit, with_records
from onefold.report.links import refused_joins
from onefold.report.losses import Losses, lost_records
from onefold.report.prospects import Prospect, prospects
from onefold.resolve import Resolution
from onefold.resolve.keys import readable_key

MOST_OVERLAPS = 8


@dataclass(frozen=True)
class ResourceFigures:
    """One resource's records of a type."""

    name: str
    keyed: list[int]
    """By branch; one number where there is no funnel."""
    attached: int
    lost: int
    vertices: int
    shared: int
    """How many of its vertices another resource has too."""

    @property
    def records(self) -> int:
        return sum(self.keyed) + self.attached + self.lost


@dataclass(frozen=True)
class TypeFigures:
    vertex: Vertex
    counts: dict[str, Any]
    """Those of the type's table."""
    sources: list[ResourceFigures]
    overlaps: list[tuple[list[str], int]]
    """The commonest sets of resources, and how many vertices have exactly those."""
    sizes: dict[str, int]
    largest: list[Exhibit]
    prospects: list[Prospect]
    refusals: list[Exhibit]
    losses: list[Exhibit]


def lost_count(counts: dict[str, Any]) -> int:
    """How many records of a table were dropped, or are unresolved or ambiguous."""
    return dropped_count(counts) + int(counts["unresolved"] + counts.get("ambiguous", 0))


def dropped_count(counts: dict[str, Any]) -> int:
    return int(counts["dropped"] + counts.get("empty_finds", 0))


def measure(resolution: Resolution, counts: dict[str, Any]) -> TypeFigures:
    engine, vertex = resolution.engine, resolution.vertex
    # Keys are worked out once, and all the figures read this narrow table.
    kept = ["_seq", "_name", "_resource", "_row", "_branch", "_own_key", "_key", "_id"]
    others = {column(f, p) for f in vertex.fields if f not in vertex.key_fields for p in "vk"}
    kept += [name for name in resolution.records.columns() if name not in {*kept, *others}]
    steps = {"identified": resolution.with_ids(resolution.statements())}
    rows = engine.table("keyed", with_steps(steps, f"SELECT {', '.join(kept)} FROM identified"))
    shares = f"""
        SELECT _key, _resource, count(*) AS size, count(*) OVER (PARTITION BY _key) AS resources
        FROM {rows} GROUP BY _key, _resource"""
    shares = engine.table("shares", with_steps({}, shares))
    sizes = engine.table("sizes", f"SELECT _key, sum(size) AS size FROM {shares} GROUP BY _key")
    losses = lost_records(resolution) if lost_count(counts) else Losses()
    figures = TypeFigures(
        vertex,
        counts,
        _sources(resolution, rows, shares, losses),
        _overlaps(engine, shares),
        _size_classes(engine, sizes),
        _largest(resolution, rows, sizes),
        prospects(resolution, rows, counts),
        refused_joins(resolution, rows),
        losses.examples,
    )
    engine.drop(rows, shares, sizes)
    return figures


def _sources(
    resolution: Resolution, rows: str, shares: str, losses: Losses
) -> list[ResourceFigures]:
    """The largest first."""
    engine, lost = resolution.engine, losses.by_resource
    # A `find` row, which has no branch, is there once for each vertex that it reached.
    records = f"""
        SELECT _resource, _branch,
          count(_branch) + count(DISTINCT CASE WHEN _branch IS NULL THEN _seq END)
        FROM {rows} GROUP BY _resource, _branch"""
    by_branch = {(name, branch): count for name, branch, count in engine.rows(records)}
    vertices = f"SELECT _resource, count(*), count_if(resources > 1) FROM {shares} GROUP BY 1"
    reach = {name: counts for name, *counts in engine.rows(vertices)}
    sources = [
        ResourceFigures(
            name,
            [by_branch.get((name, i), 0) for i in range(len(resolution.vertex.branches) or 1)],
            by_branch.get((name, None), 0),
            lost.get(name, 0),
            *reach.get(name, (0, 0)),
        )
        for name in reach.keys() | lost.keys()
    ]
    return sorted(sources, key=lambda source: (-source.records, source.name))


def _overlaps(engine: Engine, shares: str) -> list[tuple[list[str], int]]:
    sets = f"""
        SELECT [_resource] AS names FROM {shares} WHERE resources = 1
        UNION ALL
        SELECT list_sort(list(_resource)) FROM {shares} WHERE resources > 1 GROUP BY _key"""
    query = f"""
        SELECT names, count(*) AS vertices FROM sets
        GROUP BY names ORDER BY vertices DESC, names LIMIT {MOST_OVERLAPS}"""
    return engine.rows(with_steps({"sets": sets}, query))


def _size_classes(engine: Engine, sizes: str) -> dict[str, int]:
    classes: Counter[str] = Counter()
    for size, count in engine.rows(f"SELECT size, count(*) FROM {sizes} GROUP BY 1 ORDER BY 1"):
        power = 10 ** (len(str(size)) - 1)
        classes[str(size) if size < 5 else f"{max(power, 5):,}–{power * 10 - 1:,}"] += count
    return classes


def _largest(resolution: Resolution, rows: str, sizes: str) -> list[Exhibit]:
    query = f"SELECT _key FROM {sizes} WHERE size > 1 ORDER BY size DESC, 1 LIMIT {MOST_EXAMPLES}"
    keys = [key for (key,) in resolution.engine.rows(query)]
    return with_records(
        resolution,
        [Exhibit(readable_key(resolution.vertex, key)) for key in keys],
        f"SELECT * FROM {values(enumerate(keys), '_example', '_key')} JOIN {rows} USING (_key)",
    )
