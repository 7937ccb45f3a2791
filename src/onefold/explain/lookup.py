"""The vertex for each row of a frame, by any identifier that the vertex ever carried."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from onefold.engine.sql import case, column, literal, union_all
from onefold.engine.values import NO_VALUE
from onefold.errors import OnefoldError, listing, unknown
from onefold.explain.selecting import StoredGraph
from onefold.mapping.headers import absent
from onefold.resolve import Resolution, keys
from onefold.sources import Input, Scan, as_source, load
from onefold.sources.reader import bad_rows_error

if TYPE_CHECKING:
    import pyarrow as pa


_OWN_COLUMNS = ("_id", "_matched_by", "_matches")


def lookup(graph: StoredGraph, type: str, data: Input, on: Mapping[str, str]) -> pa.Table:
    resolution, fields = graph.of_type(type), list(graph.tables[type].columns)
    if clashes := set(_OWN_COLUMNS) & set(fields):
        raise OnefoldError(
            f"a lookup's result needs the names {listing(sorted(clashes))} for itself"
        )
    rows = _key_texts(resolution, data, on)
    matched = resolution.with_ids(_matched(resolution, rows))
    found = f"SELECT _place, _id, _matched_by, _matches FROM ({matched})"
    cells = ["_id", "_matched_by", "coalesce(_matches, 0)", *map(column, fields)]
    return graph.engine.arrow(
        f"SELECT {', '.join(cells)} FROM (SELECT rowid AS _place FROM {rows})"
        f" LEFT JOIN ({found}) USING (_place) LEFT JOIN {graph.vertices(type)} USING (_id)"
        " ORDER BY _place"
    ).rename_columns([*_OWN_COLUMNS, *fields])


def _key_texts(resolution: Resolution, data: Input, on: Mapping[str, str]) -> str:
    """A table of the rows, with a column for each key field."""
    vertex = resolution.vertex
    for field in on.keys() - set(vertex.key_fields):
        raise OnefoldError(unknown(f"key field of {vertex.name!r}", field, vertex.key_fields))
    names = {field: on.get(field, field) for field in vertex.key_fields}
    reader = as_source(data, "frame").open(resolution.engine, names.values())
    if reader.header and not reader.positions(names.values()):
        raise OnefoldError(
            f"the rows have no key of {vertex.name!r}: {absent(names.values(), reader.header)}"
        )

    def query(scan: Scan) -> str:
        layers, texts = scan.layers, {}
        for field, name in names.items():
            raw = layers.let(scan.values.get(name, NO_VALUE).text)
            texts[column(field)] = keys.key_text(layers, raw, vertex.placeholders_of(field))
        return layers.query(texts)

    rows = load([reader], names.values(), query)
    if reader.bad_rows:
        raise bad_rows_error(reader.bad_rows, len(reader.bad_rows))
    return rows


def _matched(resolution: Resolution, rows: str) -> str:
    """The `_place` of each row that some identifier finds, with what the first of them finds."""
    vertex, engine = resolution.vertex, resolution.engine
    texts = {field: column(field) for field in vertex.key_fields}
    identifiers: list[tuple[str, str, tuple[str, ...]]] = [
        (b.id, case([(keys.is_complete(b.required, texts), keys.branch_key(vertex, b, texts))]), ())
        for b in vertex.branches
    ] or [("identity", case([keys.sole_key(vertex, texts)]), ())]
    identifiers += [
        (s.name, keys.natural_key(s.fields, texts), s.fields) for s in vertex.secondary_identities
    ]
    found: list[str] = []
    for name, value, match in identifiers:
        is_open = f"rowid NOT IN (SELECT _place FROM ({union_all(found)}))" if found else "TRUE"
        probes = engine.table(
            "probes",
            f"SELECT * FROM (SELECT rowid AS _place, {value} AS _value FROM {rows} WHERE {is_open})"
            " WHERE _value IS NOT NULL",
        )
        carriers = (
            "SELECT _value, CASE WHEN min(_key) = max(_key) THEN min(_key) END AS _key,"
            " count(DISTINCT _key) AS _matches"
            f" FROM ({resolution.identifiers(match)}) WHERE _value IN (SELECT _value FROM {probes})"
            " GROUP BY _value"
        )
        query = f"SELECT _place, _key, {literal(name)} AS _matched_by, _matches"
        hits = engine.table("hits", f"{query} FROM {probes} JOIN ({carriers}) USING (_value)")
        found.append(f"SELECT * FROM {hits}")
        engine.drop(probes)
    return union_all(found)
