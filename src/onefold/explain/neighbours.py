"""The edges at a vertex."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from onefold.engine.sql import literal, with_steps
from onefold.explain.stored import Relations, exported_cells, properties
from onefold.found import Found
from onefold.store import StoredTable, tiers

Direction = Literal["out", "in"]


@dataclass(frozen=True)
class Neighbour:
    vertex: Found
    properties: dict[str, Any]
    """Those of the edge."""


@dataclass(frozen=True)
class Neighbours:
    """The edges of one relation and direction, to or from vertices of one `type`."""

    relation: str | None
    direction: Direction
    type: str
    count: int
    edges: list[Neighbour]
    """The first few, by the id at their other end."""


def neighbours(graph: Relations, vertex: Found, limit: int | None) -> list[Neighbours]:
    found: list[Neighbours] = []
    for table in graph.snapshot.commit.tables:
        if table.target_type and table.type == vertex.type:
            found += _along(graph, table, "out", table.target_type, vertex.id, limit)
        if table.target_type == vertex.type:
            found += _along(graph, table, "in", table.type, vertex.id, limit)
    return found


def _along(
    graph: Relations,
    table: StoredTable,
    direction: Direction,
    other: str,
    id: str,
    limit: int | None,
) -> Iterator[Neighbours]:
    here, there = ("_source", "_target") if direction == "out" else ("_target", "_source")
    ranked = f"""
        SELECT *, count(*) OVER (PARTITION BY _relation) AS _count,
          row_number() OVER (
            PARTITION BY _relation ORDER BY {", ".join(tiers.key_of(table))}) AS _rank
        FROM {graph.rows(table, [id], by=here)} WHERE {here} = {literal(id)}"""
    query = f"""
        SELECT _relation, _count, {there}{exported_cells(table.columns)}
        FROM ranked WHERE _rank <= {limit or "_count"} ORDER BY _relation, _rank"""
    rows = graph.engine.rows(with_steps({"ranked": ranked}, query))
    ends = {end.id: end for end in graph.found(other, {row[2] for row in rows})}
    for (relation, count), alike in groupby(rows, lambda row: row[:2]):
        edges = [Neighbour(ends[row[2]], properties(table.columns, row[3:])) for row in alike]
        yield Neighbours(relation, direction, other, count, edges)
