"""One vertex: its records, the values that linked them, and how each property was chosen."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from onefold.engine.sql import column, literal
from onefold.explain.refusals import Refusal, carried_values, linking_values, refusals
from onefold.explain.selecting import Hit, StoredGraph
from onefold.fold.types import typed_values
from onefold.identity.keys import id_of, readable_key
from onefold.identity.records import Records
from onefold.manifest import Property
from onefold.targets.text import json_of


@dataclass(frozen=True)
class Record:
    origin: str
    row: int
    branch: str | None
    """The funnel's branch that keyed it, or `find` for a row that was attached."""
    key: str | None
    values: dict[str, str]


@dataclass(frozen=True)
class Link:
    branch: str
    value: str
    groups: int


@dataclass(frozen=True)
class Claim:
    """A value, the record that stands for it, and how many records said it."""

    value: str
    origin: str
    row: int
    records: int


@dataclass(frozen=True)
class Choice:
    rule: str
    won: list[Claim]
    lost: list[Claim]


@dataclass(frozen=True)
class Explanation:
    """Lists are cut at the `limit` that was asked for; `record_count` is whole."""

    type: str
    id: str
    properties: dict[str, Any]
    record_count: int
    records: list[Record]
    links: list[Link]
    refusals: list[Refusal]
    choices: dict[str, Choice]


def rows_of(hit: Hit) -> str:
    """A table of the records behind a vertex."""
    query = f"SELECT * FROM ({hit.records.folding()}) WHERE _key = {literal(hit.key)}"
    return hit.records.engine.table("behind", query)


def vertex_of(graph: StoredGraph, hit: Hit) -> tuple[str, dict[str, Any]]:
    """The id, and the properties as an export has them."""
    name = hit.records.vertex.name
    types = graph.tables[name].columns
    cells = "".join(f", {json_of(column(field), types[field])}" for field in types)
    id, *values = graph.engine.row(
        f"SELECT _id{cells} FROM {graph.vertices(name)}"
        f" WHERE _id = {id_of(hit.records.vertex, literal(hit.key))}"
    )
    return id, {f: json.loads(text) for f, text in zip(types, values, strict=True) if text}


def explain_vertex(graph: StoredGraph, hit: Hit, limit: int | None) -> Explanation:
    records, engine = hit.records, graph.engine
    vertex, rows = records.vertex, rows_of(hit)
    most = f" LIMIT {limit}" if limit else ""
    id, properties = vertex_of(graph, hit)
    links, refused = [], []
    if records.link_files:
        shared = engine.rows(
            f"SELECT _branch, _value, count(*) FROM {linking_values(records, rows)}"
            f" GROUP BY _branch, _value HAVING count(*) > 1 ORDER BY _branch, _value{most}"
        )
        links = [Link(vertex.branches[b].id, readable_key(vertex, v), n) for b, v, n in shared]
        refused = refusals(
            records, f"_value IN (SELECT _value FROM {carried_values(records, rows)})", limit
        )
    parts = records.parts() + records.parts("find")
    typed = typed_values(engine, f"SELECT * FROM {rows}", vertex.fields, vertex.key_fields, parts)
    choices = {}
    for name in properties:
        winner = (
            f"(SELECT {column(name)} FROM {graph.vertices(vertex.name)} WHERE _id = {literal(id)})"
        )
        engine_type, prop = graph.tables[vertex.name].columns[name], vertex.fields[name]
        value = (
            column(name)
            if engine_type == "VARCHAR"
            else f"TRY_CAST({typed[name].sql} AS {engine_type})"
        )
        choices[name] = _choice(
            records, rows, prop, "TRUE" if prop.gathers else f"{value} = {winner}", most
        )
    listed = _records(records, rows, most)
    return Explanation(
        vertex.name, id, properties, engine.count(rows), listed, links, refused, choices
    )


def _records(records: Records, rows: str, most: str) -> list[Record]:
    vertex, fields = records.vertex, list(records.vertex.fields)
    found = records.engine.rows(
        f"SELECT _name, _row, _branch, _own_key, {', '.join(map(column, fields))} FROM {rows}"
        f" ORDER BY _seq{most}"
    )
    return [
        Record(
            origin,
            row,
            "find" if number is None else vertex.branches[number].id if vertex.branches else None,
            key and readable_key(vertex, key),
            {field: text for field, text in zip(fields, values, strict=True) if text is not None},
        )
        for origin, row, number, key, *values in found
    ]


def _choice(records: Records, rows: str, prop: Property, wins: str, most: str) -> Choice:
    keep, text = prop.keep, column(prop.name)
    rule, merit = "last", "_seq"
    if keep and keep.latest:
        rule, merit = f"latest {keep.latest}", f"row(coalesce({column(keep.latest)}, ''), _seq)"
    elif keep and keep.prefer:
        rule = f"prefer {', '.join(keep.prefer)}"
        places = ", ".join(f"_resource = {literal(name)}" for name in keep.prefer)
        merit = f"row({places}, _seq)"
    elif keep and keep.rule:
        rule, merit = keep.rule, "-_seq" if keep.rule in ("first", "all") else "_seq"
    claims = records.engine.rows(
        f"SELECT coalesce(bool_or({wins}), FALSE) AS won, {text}, "
        f"best(_name, {merit}), best(_row, {merit}), count(*)"
        f" FROM {rows} WHERE {text} IS NOT NULL GROUP BY {text} ORDER BY won DESC, min(_seq){most}"
    )
    won, lost = (
        [Claim(*claim) for is_won, *claim in claims if is_won == side] for side in (True, False)
    )
    return Choice(rule, won, lost)
