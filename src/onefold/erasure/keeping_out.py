"""Find the fragments that were forgotten, and write parts without them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from onefold.engine.sql import column, literal, literals, parquet, union_all, with_steps
from onefold.erasure import digests
from onefold.erasure.versions import versions
from onefold.resolve import Fragments, Records
from onefold.store import Draft, End, Part, tiers
from onefold.store.seals import erased_seals, stored_row_key

_PLACE = "_origin, _row, _at"


def place_of(end: End) -> str:
    """The columns that tell a fragment from all others: `_at` counts within a type."""
    return f"{_PLACE}, {literal(end.type)} AS _type, {literal(end.use)} AS _use"


def known_places(
    fragments: Fragments, draft: Draft, erased: str, among: Mapping[str, str] | None = None
) -> str:
    """A table of the vertex fragments that the file `erased` knows.

    `among` has the only types to look in, each with a condition on the `_seq` of its records.
    """
    engine, seals = fragments.engine, erased_seals(draft, erased)
    forms: dict[str, dict[tuple[str, ...], list[str]]] = defaultdict(dict)
    for type, fields, ways in engine.rows(f"""
        SELECT type, fields, list(seal) FILTER (starts_with(seal, '['))
        FROM {parquet([draft.path(erased)])} GROUP BY type, fields ORDER BY type, fields"""):
        forms[type][tuple(json.loads(fields))] = ways or []
    ends: dict[End, list[Part]] = defaultdict(list)
    for part in fragments.commit.parts:
        end = part.shape.source
        if not part.shape.target and end.use != "row" and end.type in (among or forms):
            ends[end].append(part)
    queries = ["SELECT 0 AS _origin, 0 AS _row, 0 AS _at, '' AS _type, '' AS _use WHERE FALSE"]
    for end, parts in ends.items():
        records = Records(fragments, fragments.manifest.vertices[end.type])
        where = among[end.type] if among and end.use == "write" else "TRUE"
        steps = {"marks": union_all(_marks(records, parts, where, forms[end.type], seals))}
        query = f"SELECT DISTINCT {place_of(end)} FROM marks WHERE seal IN ({seals})"
        queries.append(with_steps(steps, query))
    return engine.table("known_places", union_all(queries))


def _marks(
    records: Records,
    parts: Sequence[Part],
    where: str,
    forms: Mapping[tuple[str, ...], list[str]],
    seals: str,
) -> list[str]:
    """Queries for each fragment's place with each `seal` that it might be known by."""
    fragments, end = records.fragments, parts[0].shape.source
    rows = versions(records, parts, end.match, where)
    carried = records.carried(rows, [_PLACE], enumerate(records.identifiers()))
    marks = [f"SELECT {_PLACE}, {digests.of_identifier(records)} AS seal FROM ({carried})"]
    if end.use == "write":
        marks.append(f"SELECT {_PLACE}, {digests.of_content(records)} FROM {rows}")
    if end.use == "write" and fragments.row_keys(parts):
        query = f"""
            SELECT {_PLACE}, {digests.of_primary_key(records)}
            FROM {rows} JOIN primary_keys USING (_origin, _row)"""
        marks.append(with_steps({"primary_keys": fragments.primary_keys()}, query))
    for fields, ways in forms.items():
        if not fields or not set(fields) <= records.vertex.fields.keys():
            continue
        by_exact, by_loose = digests.changes_since(ways, digests.ways(records, fields))
        if not (by_exact or by_loose):
            continue
        is_keyed = set(fields) <= {*records.vertex.key_fields, *end.match}
        keyed = rows if is_keyed else versions(records, parts, fields, where)
        carried = records.carried(keyed, [_PLACE], [(0, records.secondary(fields))])
        spelt = digests.spellings(records, fields)
        if by_exact:
            marks.append(f"SELECT {_PLACE}, {spelt['exact']} FROM ({carried})")
        if by_loose:
            marks.append(f"""
                SELECT {_PLACE}, {spelt["loose"]}
                FROM ({carried}) JOIN {digests.recipes(records, fields)} USING (_origin)
                WHERE {spelt["unchanged"]} NOT IN ({seals})""")
    return marks


def parts_without(fragments: Fragments, draft: Draft, places: str, erased: str) -> tuple[Part, ...]:
    """The parts without the fragments at some `places` and the edges at those.

    A forgotten row's primary key stays as its digest, so that it still supersedes earlier rows.
    """
    engine, parts = fragments.engine, []
    has_places = engine.count(places)
    for part in fragments.commit.parts:
        source, target = part.shape.source, part.shape.target
        rows = f"{parquet([draft.path(part.file)])} AS part"
        rows += f" WHERE _origin IN ({literals(part.origins)})"
        if source.use == "row":
            key = column("key")
            stored = stored_row_key(draft, erased, literal(source.type), key)
            is_hit = f"{stored} <> {key}"
            query = f"SELECT * REPLACE ({stored} AS {key}) FROM {rows}"
        elif has_places:
            ends = {"_source_at": source, "_target_at": target} if target else {"_at": source}
            is_hit = " OR ".join(
                f"EXISTS (SELECT 1 FROM {places} AS gone WHERE gone._origin = part._origin"
                f" AND gone._row = part._row AND gone._at = part.{at}"
                f" AND _type = {literal(end.type)} AND _use = {literal(end.use)})"
                for at, end in ends.items()
            )
            query = f"SELECT * FROM {rows} AND NOT ({is_hit})"
        else:
            parts.append(part)
            continue
        if not engine.rows(f"SELECT 1 FROM {rows} AND ({is_hit}) LIMIT 1"):
            parts.append(part)
        elif (file := tiers.written(engine, draft, query)).rows:
            parts.append(replace(part, file=file.file, rows=file.rows, stale=0))
    return tuple(parts)
