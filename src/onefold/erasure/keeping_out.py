"""Find the fragments that were forgotten, and write parts without them."""

from __future__ import annotations

import json
from collections.abc import Sequence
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


def known_places(fragments: Fragments, draft: Draft, erased: str) -> str:
    """A table of the vertex fragments that the file `erased` knows."""
    engine, seals = fragments.engine, erased_seals(draft, erased)
    forms = engine.rows(f"SELECT DISTINCT type, fields FROM {parquet([draft.path(erased)])}")
    ends: dict[End, list[Part]] = {}
    for part in fragments.commit.parts:
        if not part.shape.target and part.shape.source.use != "row":
            ends.setdefault(part.shape.source, []).append(part)
    queries = ["SELECT 0 AS _origin, 0 AS _row, 0 AS _at, '' AS _type, '' AS _use WHERE FALSE"]
    for end, parts in ends.items():
        spelt = [json.loads(fields) for type, fields in forms if type == end.type]
        if spelt:  # else no vertex of this type was forgotten
            records = Records(fragments, fragments.manifest.vertices[end.type])
            steps = {"marks": union_all(_marks(records, end, parts, spelt, seals))}
            query = f"SELECT DISTINCT {place_of(end)} FROM marks WHERE seal IN ({seals})"
            queries.append(with_steps(steps, query))
    return engine.table("known_places", union_all(queries))


def _marks(
    records: Records, end: End, parts: Sequence[Part], spelt: list[list[str]], seals: str
) -> list[str]:
    """Queries for each fragment's place with each `seal` that it might be known by."""
    fragments, rows = records.fragments, versions(records, parts, end.match)
    carried = records.carried(rows, [_PLACE], enumerate(records.identifiers()))
    marks = [f"SELECT {_PLACE}, {digests.of_identifier(records)} AS seal FROM ({carried})"]
    if end.use == "write":
        marks.append(f"SELECT {_PLACE}, {digests.of_content(records)} FROM {rows}")
    if end.use == "write" and fragments.row_keys(parts):
        query = f"""
            SELECT {_PLACE}, {digests.of_primary_key(records)}
            FROM {rows} JOIN primary_keys USING (_origin, _row)"""
        marks.append(with_steps({"primary_keys": fragments.primary_keys()}, query))
    for fields in spelt:
        if not fields or not set(fields) <= records.vertex.fields.keys():
            continue
        is_keyed = set(fields) <= {*records.vertex.key_fields, *end.match}
        keyed = rows if is_keyed else versions(records, parts, fields)
        carried = records.carried(keyed, [_PLACE], [(0, records.secondary(fields))])
        carried = (
            f"SELECT * FROM ({carried}) JOIN {digests.recipes(records, fields)} USING (_origin)"
        )
        query = f"""
            SELECT {_PLACE}, unnest([exact, CASE WHEN unchanged NOT IN ({seals}) THEN loose END])
            FROM spellings"""
        marks.append(with_steps({"spellings": digests.spellings(records, fields, carried)}, query))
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
