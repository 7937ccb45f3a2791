"""The vertex for each row of a frame, by any identifier that the vertex ever carried."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, column, literal, select, union_all, with_steps
from onefold.errors import OnefoldError, listing, unknown
from onefold.explain.lineage import last_heirs
from onefold.explain.spelling import WayIn, spellings, ways_in
from onefold.explain.stored import MOST_NARROWED, Relations, exported
from onefold.found import Found
from onefold.manifest import Manifest, Vertex
from onefold.mapping.headers import absent
from onefold.sources import Input, as_source, load_text

if TYPE_CHECKING:
    import pyarrow as pa

OWN_COLUMNS = ("_id", "_matched_by", "_matches")


@dataclass(frozen=True)
class RowMatch:
    vertex: Found | None
    """None unless exactly one vertex matches."""
    matched_by: str | None
    matches: int


@dataclass(frozen=True)
class GivenRows:
    """A table of the rows to look up."""

    table: str
    columns: dict[str, str]
    """The one with the raw text of each key field that they have, and of the `_id`."""


def given_rows(graph: Relations, type: str, data: Input, on: Mapping[str, str]) -> GivenRows:
    vertex = graph.vertex(type)
    if clashes := set(OWN_COLUMNS) & set(graph.tables[type].columns):
        raise OnefoldError(
            f"a lookup's result needs the names {listing(sorted(clashes))} for itself"
        )
    names = _column_names(vertex, on)
    digest = [vertex.digest_field] if vertex.digest_field else []
    reader = as_source(data, "frame").open(graph.engine, [*names.values(), *digest])
    if reader.header and not reader.positions(names.values()):
        # Only now, since beside keys a column such as `id` is more likely the rows' own.
        if not reader.positions(digest):
            lacking = absent([names[field] for field in vertex.key_fields], reader.header)
            raise OnefoldError(f"the rows have no key of {vertex.name!r}: {lacking}")
        names = {"_id": digest[0]}
    table, columns = load_text(reader, list(dict.fromkeys(names.values())))
    texts = {field: columns[name] for field, name in names.items() if name in columns}
    return GivenRows(table, texts or {"_id": NO_TEXT})


def probes(
    manifest: Manifest, vertex: Vertex, layers: Layers, given: Mapping[str, str]
) -> dict[str, WayIn | None]:
    """SQL for each value to try for a row, in order, with its way in; None for an id."""
    raws = {field: given.get(field, NO_TEXT) for field in vertex.key_fields}
    spelt = spellings(manifest, vertex, layers, raws)
    values: dict[str, WayIn | None] = {
        way.value(texts): way
        for way in ways_in(vertex)
        for texts in spelt
        if given.keys() & set(way.fields)
    }
    return values | ({given["_id"]: None} if "_id" in given else {})


def _column_names(vertex: Vertex, on: Mapping[str, str]) -> dict[str, str]:
    """The rows' column for each key field, and for the `_id`."""
    if not isinstance(on, Mapping) or not all(isinstance(name, str) for name in on.values()):
        raise OnefoldError(f"'on' is a dict from key fields to the names of columns, not {on!r}")
    fields = [*vertex.key_fields, "_id"]
    on = {"_id" if field == vertex.digest_field else field: name for field, name in on.items()}
    for field in on.keys() - set(fields):
        raise OnefoldError(unknown(f"key field of {vertex.name!r}", str(field), fields))
    return {field: on.get(field, field) for field in fields}


def looked_up(graph: Relations, type: str, rows: GivenRows, as_exported: bool) -> pa.Table:
    """For each row, what the first probe that finds anything finds."""
    engine, table = graph.engine, graph.tables[type]
    is_few = engine.count(rows.table) <= MOST_NARROWED
    layers = Layers("SELECT * FROM unanswered")
    given = f"SELECT rowid AS _place, * FROM {rows.table}"
    unanswered = given
    found: list[str] = []
    for value, way in probes(graph.manifest, graph.vertex(type), layers, rows.columns).items():
        steps = {
            "unanswered": unanswered,
            "spelt": layers.query({"_place": "_place", "_value": value}),
        }
        query = "SELECT * FROM spelt WHERE _value IS NOT NULL"
        asked = engine.table("asked", with_steps(steps, query))
        if found and not engine.count(asked):
            continue
        leads = (
            _value_leads(graph, type, asked, way, is_few) if way else _id_leads(graph, type, asked)
        )
        found.append(f"SELECT * FROM {_hits(graph, asked, leads, way.name if way else '_id')}")
        engine.drop(asked)
        steps = {"all_rows": given, "hits": union_all(found)}
        unanswered = with_steps(steps, "SELECT * FROM all_rows ANTI JOIN hits USING (_place)")
    columns = {"_id": "_id", "_matched_by": "_matched_by", "_matches": "coalesce(_matches, 0)"}
    for name, engine_type in table.columns.items():
        columns[column(name)] = exported(name, engine_type) if as_exported else column(name)
    steps = {"places": f"SELECT rowid AS _place FROM {rows.table}", "hits": union_all(found)}
    query = f"""
        SELECT {select(columns)}
        FROM places LEFT JOIN hits USING (_place) LEFT JOIN {graph.rows(table)} USING (_id)
        ORDER BY _place"""
    return engine.arrow(with_steps(steps, query)).rename_columns([*OWN_COLUMNS, *table.columns])


def _hits(graph: Relations, asked: str, leads: str, matched_by: str) -> str:
    """A table of each `_place` whose `_value` leads to any vertex."""
    answers = """
        SELECT _value, count(*) AS _matches, CASE WHEN count(*) = 1 THEN min(_id) END AS _id
        FROM leads GROUP BY _value"""
    query = f"""
        SELECT _place, _id, {literal(matched_by)} AS _matched_by, _matches
        FROM {asked} JOIN answers USING (_value)"""
    return graph.engine.table("hits", with_steps({"leads": leads, "answers": answers}, query))


def _value_leads(graph: Relations, type: str, asked: str, way: WayIn, is_few: bool) -> str:
    """Each `_value` with the `_id` of each vertex that carries it."""
    if is_few:
        values = [value for (value,) in graph.engine.rows(f"SELECT DISTINCT _value FROM {asked}")]
        resolution = graph.around(type, {way.match: values})
    else:
        resolution = graph.of_type(type)
    records = resolution.records
    steps = {
        "statements": resolution.statements(way.match),
        "carried": records.carried("statements", ["_key"], [(0, way.carried(records))]),
    }
    query = f"SELECT DISTINCT _value, _key FROM carried SEMI JOIN {asked} USING (_value)"
    return resolution.with_ids(with_steps(steps, query))


def _id_leads(graph: Relations, type: str, asked: str) -> str:
    """Each `_value` with the `_id` of the vertex that has it, or else of each living heir."""
    steps = {
        "asked": f"SELECT DISTINCT _value FROM {asked}",
        "living": f"SELECT _id FROM {graph.rows(graph.tables[type])}",
    }
    gone = "SELECT _value AS id FROM asked ANTI JOIN living ON _id = _value"
    heirs = last_heirs(graph.engine, graph.snapshot, type, with_steps(steps, gone))
    query = f"""
        SELECT _value, _id FROM asked JOIN living ON _id = _value
        UNION ALL
        SELECT DISTINCT start, _id FROM {heirs} JOIN living ON _id = id"""
    return with_steps(steps, query)
