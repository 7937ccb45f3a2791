"""The vertex for each row of a frame, by any identifier that the vertex ever carried."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, column, literal, select, union_all, with_steps
from onefold.errors import OnefoldError, listing, unknown
from onefold.explain.lineage import last_heirs
from onefold.explain.spelling import WayIn, spellings, ways_in
from onefold.explain.stored import MOST_NARROWED, Relations
from onefold.manifest import Manifest, Vertex
from onefold.mapping.headers import absent
from onefold.resolve import Resolution
from onefold.sources import Input, as_source, load_text

if TYPE_CHECKING:
    import pyarrow as pa

OWN_COLUMNS = ("_id", "_matched_by", "_matches")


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


def looked_up(graph: Relations, type: str, rows: GivenRows) -> pa.Table:
    """For each row, what the first probe that finds anything finds."""
    layers = Layers(f"SELECT rowid AS _place, * FROM {rows.table}")
    tried = probes(graph.manifest, graph.vertex(type), layers, rows.columns)
    values = {f"probe_{turn}": value for turn, value in enumerate(tried)}
    ways = dict(zip(values, tried.values(), strict=True))
    spelt = graph.engine.table("spelt", layers.query({"_place": "_place"} | values))
    table, resolution = graph.tables[type], _around(graph, type, spelt, ways)
    found = [
        _hits(graph, resolution, f"SELECT _place, {name} AS _value FROM {spelt}", way)
        for name, way in ways.items()
    ]
    steps = {
        "hits": union_all(
            f"SELECT *, {turn} AS turn FROM {hits}" for turn, hits in enumerate(found)
        ),
        "first_hits": """
            SELECT * FROM hits QUALIFY turn = min(turn) OVER (PARTITION BY _place)""",
        "asked": f"SELECT _place FROM {spelt}",
    }
    columns = {name: name for name in (*OWN_COLUMNS, *map(column, table.columns))}
    query = f"""
        SELECT {select(columns | {"_matches": "coalesce(_matches, 0)"})}
        FROM asked LEFT JOIN first_hits USING (_place) LEFT JOIN {graph.rows(table)} USING (_id)
        ORDER BY _place"""
    answers = graph.engine.arrow(with_steps(steps, query))
    return answers.rename_columns([*OWN_COLUMNS, *table.columns])


def _around(
    graph: Relations, type: str, spelt: str, ways: Mapping[str, WayIn | None]
) -> Resolution:
    values: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, way in ways.items():
        query = f"SELECT DISTINCT {name} FROM {spelt} WHERE {name} IS NOT NULL"
        if way:  # one more than can be narrowed to is as good as all
            rows = graph.engine.rows(f"{query} LIMIT {MOST_NARROWED + 1}")
            values[way.match] += [value for (value,) in rows]
    return graph.around(type, values)


def _hits(graph: Relations, resolution: Resolution, asked: str, way: WayIn | None) -> str:
    """A table of each `_place` whose `_value` leads to any vertex."""
    steps = {"asked": asked}
    if way:
        steps["identifiers"] = resolution.identifiers(way.match)
        steps["leads"] = resolution.with_ids(
            "SELECT _value, _key FROM identifiers SEMI JOIN asked USING (_value)"
        )
    else:
        steps["leads"] = _id_leads(graph, resolution.vertex.name, asked)
    steps["answers"] = """
        SELECT _value, count(DISTINCT _id) AS _matches,
          CASE WHEN min(_id) = max(_id) THEN min(_id) END AS _id
        FROM leads GROUP BY _value"""
    query = f"""
        SELECT _place, _id, {literal(way.name if way else "_id")} AS _matched_by, _matches
        FROM asked JOIN answers USING (_value)"""
    return graph.engine.table("hits", with_steps(steps, query))


def _id_leads(graph: Relations, type: str, asked: str) -> str:
    """Each `_value` with the `_id` of the vertex that has it, or else of each living heir."""
    steps = {"asked": asked, "living": f"SELECT _id FROM {graph.rows(graph.tables[type])}"}
    gone = "SELECT DISTINCT _value AS id FROM asked ANTI JOIN living ON _id = _value"
    heirs = last_heirs(graph.engine, graph.snapshot, type, with_steps(steps, gone))
    query = f"""
        SELECT _value, _id FROM asked JOIN living ON _id = _value
        UNION ALL
        SELECT start, _id FROM {heirs} JOIN living ON _id = id"""
    return with_steps(steps, query)
