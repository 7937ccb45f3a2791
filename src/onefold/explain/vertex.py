"""One vertex: its records, the values that linked them, and how each property was chosen."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from onefold.engine.sql import column, literal
from onefold.explain.refusals import Refusal, carried_values, linking_values, refusals
from onefold.explain.selecting import Hit, StoredGraph
from onefold.fold import open_fields, survey_vertices, typing_of, winning_records
from onefold.manifest import Property
from onefold.resolve import Resolution
from onefold.resolve.keys import readable_key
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
    query = f"SELECT * FROM ({hit.resolution.statements()}) WHERE _key = {literal(hit.key)}"
    return hit.resolution.engine.table("behind", query)


def vertex_of(graph: StoredGraph, hit: Hit) -> tuple[str, dict[str, Any]]:
    """The id, and the properties as an export has them."""
    name = hit.resolution.vertex.name
    types = graph.tables[name].columns
    cells = "".join(f", {json_of(column(field), types[field])}" for field in types)
    id, *values = graph.engine.row(
        f"SELECT _id{cells} FROM {graph.vertices(name)} WHERE _id = {literal(hit.id)}"
    )
    return id, {f: json.loads(text) for f, text in zip(types, values, strict=True) if text}


def explain_vertex(graph: StoredGraph, hit: Hit, limit: int | None) -> Explanation:
    resolution, engine = hit.resolution, graph.engine
    vertex, rows = resolution.vertex, rows_of(hit)
    most = f" LIMIT {limit}" if limit else ""
    id, properties = vertex_of(graph, hit)
    links, refused = [], []
    if resolution.refusals:
        shared = engine.rows(
            f"SELECT _branch, _value, count(*) FROM {linking_values(resolution, rows)}"
            f" GROUP BY _branch, _value HAVING count(*) > 1 ORDER BY _branch, _value{most}"
        )
        links = [Link(vertex.branches[b].id, readable_key(vertex, v), n) for b, v, n in shared]
        refused = refusals(
            resolution, f"_value IN (SELECT _value FROM {carried_values(resolution, rows)})", limit
        )
    table = graph.tables[vertex.name]
    traits = table.evidence.get("traits")
    if traits is None:  # format 1 kept none, and compared undeclared values as text
        fields = open_fields(vertex, resolution.records.parts("write", "find"))
        found = survey_vertices(resolution, fields)
        traits = {name: each | {"forms": {}} for name, each in found.items()}
    contest = winning_records(f"SELECT * FROM {rows}", vertex.fields, typing_of(vertex, traits))
    winners = dict(zip(vertex.fields, engine.row(contest)[1:], strict=True))
    choices = {
        name: _choice(resolution, rows, vertex.fields[name], winners[name], most)
        for name in properties
    }
    listed = _records(resolution, rows, most)
    return Explanation(
        vertex.name, id, properties, engine.count(rows), listed, links, refused, choices
    )


def _records(resolution: Resolution, rows: str, most: str) -> list[Record]:
    vertex, fields = resolution.vertex, list(resolution.vertex.fields)
    found = resolution.engine.rows(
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


def _choice(
    resolution: Resolution, rows: str, prop: Property, winner: int | None, most: str
) -> Choice:
    """`winner` is the `_seq` of the record that the value came from."""
    keep, text = prop.keep, column(prop.name)
    rule: str = (keep and keep.rule) or "last"
    if keep and keep.latest:
        rule = f"latest {keep.latest}"
    elif keep and keep.prefer:
        rule = f"prefer {', '.join(keep.prefer)}"
    is_winner = f"_seq = {-1 if winner is None else winner}"
    # The winner stands for its value, and otherwise the first or the last that said one.
    stands = f"row({is_winner}, {'-_seq' if rule == 'first' else '_seq'})"
    if prop.gathers:
        is_winner, stands = "TRUE", "-_seq"
    claims = resolution.engine.rows(
        f"SELECT bool_or({is_winner}) AS won, {text}, best(_name, {stands}), best(_row, {stands}),"
        f" count(*) FROM {rows} WHERE {text} IS NOT NULL GROUP BY {text}"
        f" ORDER BY won DESC, min(_seq){most}"
    )
    won, lost = (
        [Claim(*claim) for is_won, *claim in claims if is_won == side] for side in (True, False)
    )
    return Choice(rule, won, lost)
