"""One vertex: its records, the values that linked them, and how each property was chosen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from onefold.engine.sql import column, literal, union_all, with_steps
from onefold.explain.citing import CitedDecision, holds_on
from onefold.explain.lineage import FormerId, former_ids
from onefold.explain.refusals import Refusal, carried_values, linking_values, refusals
from onefold.explain.selecting import Hit, StoredGraph
from onefold.fold import Typing, open_fields, survey_vertices, typing_of, winning_records
from onefold.manifest import Property
from onefold.resolve import Resolution
from onefold.resolve.keys import readable_key


@dataclass(frozen=True)
class CarriedValue:
    branch: str | None
    value: str
    """Spelt as the `key` of a record is, and the `value` of a link or a refusal."""


@dataclass(frozen=True)
class ExplainedRecord:
    origin: str
    row: int
    branch: str | None
    """The funnel's branch that keyed it, or `find` for a row that was attached."""
    key: str | None
    values: dict[str, str]
    identifiers: list[CarriedValue]


@dataclass(frozen=True)
class LinkingValue:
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
class Contest:
    """The values that records gave one property."""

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
    records: list[ExplainedRecord]
    links: list[LinkingValue]
    refusals: list[Refusal]
    choices: dict[str, Contest]
    decisions: list[CitedDecision]
    history: list[FormerId]
    commit: int
    """The number of the commit that all this is true of."""


def rows_of(hit: Hit) -> str:
    """A table of the records behind a vertex."""
    steps = {"statements": hit.resolution.statements()}
    query = f"SELECT * FROM statements WHERE _key = {literal(hit.key)}"
    return hit.resolution.engine.table("behind", with_steps(steps, query))


def explain_vertex(graph: StoredGraph, hit: Hit, limit: int | None) -> Explanation:
    resolution, engine, rows = hit.resolution, graph.engine, rows_of(hit)
    (found,) = graph.vertices_of([hit])
    links, refused = [], []
    if resolution.refusals:
        carried = engine.table("carried", f"SELECT * FROM {carried_values(resolution, rows)}")
        links = _links(resolution, carried, limit)
        refused = refusals(graph, hit.type, f"_value IN (SELECT _value FROM {carried})", limit)
    holds = holds_on(resolution, graph.rules(hit.type).decisions, rows)
    return Explanation(
        found.type,
        found.id,
        found.properties,
        engine.count(rows),
        _records(resolution, rows, limit),
        links,
        refused,
        _contests(resolution, rows, _typing(graph, hit.type), found.properties, limit),
        list(dict.fromkeys(hold.decision for hold in holds))[: limit or None],
        former_ids(engine, graph.snapshot, found.type, found.id, limit),
        graph.snapshot.commit.number,
    )


def _links(resolution: Resolution, carried: str, limit: int | None) -> list[LinkingValue]:
    query = f"""
        SELECT _branch, _value, count(*) FROM {linking_values(resolution, carried)}
        GROUP BY _branch, _value HAVING count(*) > 1
        ORDER BY _branch, _value LIMIT {limit or "ALL"}"""
    vertex = resolution.vertex
    return [
        LinkingValue(vertex.branches[number].id, readable_key(vertex, value), groups)
        for number, value, groups in resolution.engine.rows(query)
    ]


def _records(resolution: Resolution, rows: str, limit: int | None) -> list[ExplainedRecord]:
    vertex, records = resolution.vertex, resolution.records
    names: list[str | None] = [branch.id for branch in vertex.branches] or [None]
    steps = {
        "listed": f"SELECT * FROM {rows} ORDER BY _seq LIMIT {limit or 'ALL'}",
        "carried": records.carried("listed", ["_seq"], enumerate(records.identifiers())),
        "gathered": """
            SELECT _seq, list_sort(list(row(_identifier, _value))) AS identifiers
            FROM carried GROUP BY _seq""",
    }
    query = f"""
        SELECT _name, _row, _branch, _own_key, identifiers, {", ".join(map(column, vertex.fields))}
        FROM listed LEFT JOIN gathered USING (_seq) ORDER BY _seq"""
    return [
        ExplainedRecord(
            origin,
            row,
            "find" if number is None else names[number],
            key and readable_key(vertex, key),
            {f: text for f, text in zip(vertex.fields, texts, strict=True) if text is not None},
            [CarriedValue(names[i], readable_key(vertex, value)) for i, value in carried or ()],
        )
        for origin, row, number, key, carried, *texts in resolution.engine.rows(
            with_steps(steps, query)
        )
    ]


def _typing(graph: StoredGraph, type: str) -> Typing:
    vertex, traits = graph.vertex(type), graph.tables[type].evidence.get("traits")
    if traits is None:  # format 1 kept none, and compared undeclared values as text
        whole = graph.of_type(type)
        found = survey_vertices(whole, open_fields(vertex, whole.records.parts("write", "find")))
        traits = {name: each | {"forms": {}} for name, each in found.items()}
    return typing_of(vertex, traits)


def _contests(
    resolution: Resolution, rows: str, typing: Typing, names: Collection[str], limit: int | None
) -> dict[str, Contest]:
    if not names:
        return {}
    engine, fields = resolution.engine, resolution.vertex.fields
    winning = engine.row(winning_records(f"SELECT * FROM {rows}", fields, typing))
    winners = dict(zip(fields, winning[1:], strict=True))
    said = union_all(_said(rows, fields[name], winners[name]) for name in names)
    steps = {
        "said": said,
        "claims": """
            SELECT property, bool_or(is_winner) AS won, text, min(_seq) AS first_seq,
              best(_name, standing) AS origin, best(_row, standing) AS row, count(*) AS records
            FROM said WHERE text IS NOT NULL GROUP BY property, text""",
        "ranked": """
            SELECT *, row_number() OVER (PARTITION BY property ORDER BY won DESC, first_seq) AS rank
            FROM claims""",
    }
    query = f"""
        SELECT property, won, text, origin, row, records
        FROM ranked WHERE rank <= {limit or "rank"} ORDER BY rank"""
    claims: dict[tuple[str, bool], list[Claim]] = defaultdict(list)
    for name, won, *claim in engine.rows(with_steps(steps, query)):
        claims[name, won].append(Claim(*claim))
    return {n: Contest(_rule(fields[n]), claims[n, True], claims[n, False]) for n in names}


def _said(rows: str, prop: Property, winner: int | None) -> str:
    """Each record's `text` of a property. `winner` is the `_seq` that the value came from."""
    is_winner = "TRUE" if prop.gathers else f"_seq = {-1 if winner is None else winner}"
    # The winner stands for its value, and otherwise the first or the last that said one.
    order = "-_seq" if prop.gathers or _rule(prop) == "first" else "_seq"
    return (
        f"SELECT {literal(prop.name)} AS property, {column(prop.name)} AS text, _seq, _name, _row,"
        f" {is_winner} AS is_winner, row({is_winner}, {order}) AS standing FROM {rows}"
    )


def _rule(prop: Property) -> str:
    keep = prop.keep
    if keep and keep.latest:
        return f"latest {keep.latest}"
    if keep and keep.prefer:
        return f"prefer {', '.join(keep.prefer)}"
    return (keep and keep.rule) or "last"
