"""The vertex for each row of a frame, by any identifier that the vertex ever carried."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from onefold.engine.sql import NO_TEXT, case, coalesce, column, literal
from onefold.errors import OnefoldError, listing, unknown
from onefold.explain.selecting import StoredGraph
from onefold.identity import keys
from onefold.mapping.headers import absent
from onefold.sources import Input, Scan, as_source, load
from onefold.sources.reader import bad_rows_error

if TYPE_CHECKING:
    import pyarrow as pa


def lookup(graph: StoredGraph, type: str, data: Input, on: Mapping[str, str]) -> pa.Table:
    records, engine = graph.of_type(type), graph.engine
    vertex = records.vertex
    for field in on.keys() - set(vertex.key_fields):
        raise OnefoldError(unknown(f"key field of {type!r}", field, vertex.key_fields))
    names = {field: on.get(field, field) for field in vertex.key_fields}
    reader = as_source(data, "frame").open(engine, names.values())

    def key_texts(scan: Scan) -> str:
        raw = {
            f: scan.values[name].text if name in scan.values else NO_TEXT
            for f, name in names.items()
        }
        layers = scan.layers
        return layers.query(
            {
                column(f): keys.key_text(layers, layers.let(raw[f]), vertex.placeholders_of(f))
                for f in raw
            }
        )

    if reader.header and not reader.positions(names.values()):
        raise OnefoldError(
            f"the rows have no key of {type!r}: {absent(names.values(), reader.header)}"
        )
    rows = load([reader], names.values(), key_texts)
    if reader.bad_rows:
        raise bad_rows_error(reader.bad_rows, len(reader.bad_rows))

    texts = {field: column(field) for field in names}
    primary = keys.record_key(vertex, texts, keys.branch_number(vertex, texts))
    identifiers: list[tuple[str, str, tuple[str, ...]]] = [
        (b.id, case([(keys.is_complete(b.required, texts), keys.branch_key(vertex, b, texts))]), ())
        for b in vertex.branches
    ] or [("identity", primary, ())]
    identifiers += [
        (s.name, keys.natural_key(s.fields, texts), s.fields) for s in vertex.secondary_identities
    ]
    joins, counts = [], []
    for i, (_, value, match) in enumerate(identifiers):
        carriers = (
            f"SELECT _value, min(_key) AS key{i}, count(*) AS count{i} FROM {records.index(match)}"
            " GROUP BY _value"
        )
        joins.append(f"LEFT JOIN ({carriers}) AS index{i} ON index{i}._value = {value}")
        counts.append(f"count{i}")
    matched_by = case(
        (f"count{i} > 0", literal(name)) for i, (name, _, _) in enumerate(identifiers)
    )
    key = case(
        (f"count{i} > 0", case([(f"count{i} = 1", f"key{i}")])) for i in range(len(identifiers))
    )
    found = (
        f"SELECT probes.rowid AS _place, {keys.id_of(vertex, key)} AS _id, {matched_by} AS"
        " _matched_by,"
        f" {coalesce([*counts, '0'])} AS _matches FROM {rows} AS probes {' '.join(joins)}"
    )
    fields = list(graph.tables[type].columns)
    own = ["_id", "_matched_by", "_matches"]
    if clashes := set(own) & set(fields):
        raise OnefoldError(
            f"a lookup's result needs the names {listing(sorted(clashes))} for itself"
        )
    return engine.arrow(
        f"SELECT {', '.join([*own, *map(column, fields)])} FROM ({found})"
        f" LEFT JOIN {graph.vertices(type)} USING (_id) ORDER BY _place"
    ).rename_columns([*own, *fields])
