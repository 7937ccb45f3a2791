"""Fold one type's records into its vertices, and count what happened to them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from onefold.engine.portions import write_grouped
from onefold.engine.sql import column, parquet, select
from onefold.fold.keep import folded, kept_types
from onefold.fold.types import typed_values
from onefold.identity.keys import id_of, readable_key
from onefold.identity.linking import has_links, link
from onefold.identity.records import Records
from onefold.store import Table

CROWDED_AT = 20
CROWDED_RATIO = 10
_MOST_CROWDED = 5


def fold_vertices(records: Records, new_file: Callable[[], Path], signature: str) -> Table:
    """Write `_id`, a column for each property, `_branch`, and `_records`, the number behind it."""
    engine, vertex = records.engine, records.vertex
    counts: dict[str, Any] = {"records": sum(part.rows for part in records.parts())}
    if has_links(vertex):
        records.held = engine.table("records", records.keyed(records.parts()))
    counts |= link_records(records, new_file)
    for end, parts in records.finders.items():
        records.refuse_ambiguous(end, None, records.keyed(parts), "_seq")
    path = new_file()
    counts["vertices"], types = _write_vertices(records, path)

    stored = parquet([path])
    tally = f"count(*) FROM {records.held}" if records.held else f"sum(_records) FROM {stored}"
    keyed = dict(engine.rows(f"SELECT _branch, {tally} WHERE _branch IS NOT NULL GROUP BY _branch"))
    counts["branches"] = {branch.id: keyed.get(i, 0) for i, branch in enumerate(vertex.branches)}
    counts["dropped"] = counts["records"] - sum(keyed.values())
    counts["crowded"] = _crowded(records, path)
    counts |= _found_counts(records)
    if records.held:
        engine.drop(records.held)
        records.held = None
    extras = {name: file.name for name, file in records.link_files.items()}
    return Table(vertex.name, None, None, path.name, types, counts, signature, extras)


def _write_vertices(records: Records, path: Path) -> tuple[int, dict[str, str]]:
    vertex, parts = records.vertex, records.parts() + records.parts("find")
    fields, engine = vertex.fields, records.engine
    values = typed_values(engine, records.folding(), fields, vertex.key_fields, parts)
    tallies = {"_branch": "min(_branch)", "_records": "count(_branch)"}
    columns = {"_id": id_of(vertex, "_key")} | {c: c for c in (*map(column, fields), *tallies)}

    chosen = dict(fields)
    if vertex.mode == "natural" and len(vertex.primary_fields) == 1:
        (key,) = vertex.primary_fields
        if values[key].sql == column(key):  # its value is the id, so there is none to choose
            columns[column(key)] = "_key"
            del chosen[key]

    def query(rows: str) -> str:
        grouped = folded(rows, {"_key": "_key"}, chosen, values, "last", tallies)
        return f"SELECT {select(columns)} FROM ({grouped}) WHERE _records > 0"

    with_kinds = [f for f in fields if any(f in part.shape.with_kinds for part in parts)]
    read = ["_key", "_seq", "_resource", "_branch", *map(column, fields)]
    read += [column(field, "k") for field in with_kinds]
    # Dropped records form one group that goes afterwards: a filter would compute each key twice.
    rows = f"SELECT {', '.join(read)} FROM ({records.folding(with_dropped=True)})"
    written = write_grouped(engine, rows, ["_key"], records.cells, query, path)
    return written, kept_types(fields, values)


def link_records(records: Records, new_file: Callable[[], Path]) -> dict[str, int]:
    """Work out a type's links, so that its queries follow them."""
    if not has_links(records.vertex):
        return {}
    engine = records.engine
    keyed = records.held or f"({records.keyed(records.parts())})"
    with engine.temporary():
        links = link(engine, records.vertex, keyed, sum(part.rows for part in records.parts()))
        files = {"joins": new_file(), "refusals": new_file()}
        joins = engine.write(links.joins, files["joins"])
        engine.write(links.refusals, files["refusals"])
    records.link_files = files
    contested, refused = engine.row(
        "SELECT count(*) - count(_set), count(DISTINCT concat(_branch, '/') || _set)"
        f" FROM {parquet([files['refusals']])}"
    )
    return {"joins": joins, "contested": contested, "refused_sets": refused}


def _found_counts(records: Records) -> dict[str, int]:
    counts = {"attached": 0, "unresolved": 0, "empty_finds": 0}
    for end, parts in records.finders.items():
        keyed, attached = records.engine.row(
            "SELECT count(DISTINCT _seq), count(DISTINCT CASE WHEN _id IS NOT NULL THEN _seq END)"
            f" FROM ({records.keyed(parts)}) JOIN {records.matches(end, None)} USING (_seq)"
        )
        counts["attached"] += attached
        counts["unresolved"] += keyed - attached
        counts["empty_finds"] += sum(part.rows for part in parts) - keyed
    return counts


def _crowded(records: Records, vertices: Path) -> dict[str, int]:
    """The few key values that each gather far more records than any of the others."""

    def standing_out(query: str) -> list[tuple[Any, ...]]:
        top = records.engine.rows(f"{query} ORDER BY 2 DESC, 1 LIMIT {_MOST_CROWDED + 1}")
        sizes = [size for _, size in top]
        gaps = [
            i
            for i in range(1, len(top))
            if sizes[i - 1] >= max(CROWDED_AT, CROWDED_RATIO * sizes[i])
        ]
        return top[: max(gaps, default=0)]

    if not standing_out(f"SELECT _branch, _records FROM {parquet([vertices])}"):
        return {}
    keyed = f"({records.keyed(records.parts())}) WHERE _own_key IS NOT NULL"
    top = standing_out(f"SELECT _own_key, count(*) FROM {keyed} GROUP BY _own_key")
    return {readable_key(records.vertex, key): size for key, size in top}
