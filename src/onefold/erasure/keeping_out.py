"""Know forgotten fragments by their keyed digests, and write parts without them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from onefold.engine.sql import column, literal, literals, parquet, union_all, with_steps
from onefold.history import seal
from onefold.resolve import Fragments, Records
from onefold.store import Draft, End, Part, tiers

PLACE = "_origin, _row, _at"


def place_of(end: End) -> str:
    """The columns that tell a fragment from all others: `_at` counts within a type."""
    return f"{PLACE}, {literal(end.type)} AS _type, {literal(end.use)} AS _use"


def sealed(fragments: Fragments, kind: str, *texts: str) -> str:
    """SQL for the digest of some texts. Digests of different kinds never meet."""
    listed = ", ".join([literal(kind), *texts])
    return seal(fragments.commit, f"CAST(to_json([{listed}]) AS VARCHAR)")


def versions(records: Records, parts: Sequence[Part], match: Sequence[str] = ()) -> str:
    """A table like `Records.keyed`, with the superseded rows too."""
    stored = records.fragments.stored(parts, dict.fromkeys([*records.vertex.fields, *match]))
    return records.engine.table("versions", records.keying(stored, parts, match))


def content_seal(records: Records) -> str:
    """SQL for the digest of all that a record says. An empty field does not count."""
    said = (f"{literal(f'{name}=')} || {column(name)}" for name in sorted(records.vertex.fields))
    text = f"concat_ws(chr(31), {', '.join(said)})"
    return sealed(records.fragments, "content", literal(records.vertex.name), text)


def value_seal(records: Records, value: str) -> str:
    return sealed(records.fragments, "value", literal(records.vertex.name), value)


def record_seal(records: Records) -> str:
    name = literal(records.vertex.name)
    return sealed(records.fragments, "record", name, "_resource", "_record_key")


def kept_out(fragments: Fragments, draft: Draft, erased: str) -> tuple[tuple[Part, ...], int]:
    """The parts without what the file `erased` knows, and how many records that was."""
    seals = f"SELECT seal FROM {parquet([draft.path(erased)])}"
    places = known_places(fragments, seals)
    count = fragments.engine.count(f"{places} WHERE _use = 'write'")
    return parts_without(fragments, draft, places, seals), count


def known_places(fragments: Fragments, seals: str) -> str:
    """A table of the vertex fragments that have one of some `seals`."""
    ends: dict[End, list[Part]] = {}
    for part in fragments.commit.parts:
        if not part.shape.target and part.shape.source.use != "row":
            ends.setdefault(part.shape.source, []).append(part)
    queries = ["SELECT 0 AS _origin, 0 AS _row, 0 AS _at, '' AS _type, '' AS _use WHERE FALSE"]
    for end, parts in ends.items():
        records = Records(fragments, fragments.manifest.vertices[end.type])
        rows = versions(records, parts, end.match)
        identifiers = [records.secondary(end.match)] if end.match else []
        carried = records.carried(rows, [PLACE], enumerate(identifiers + records.identifiers()))
        marks = [f"SELECT {PLACE}, {value_seal(records, '_value')} AS seal FROM carried"]
        steps = {"carried": carried}
        if end.use == "write":
            marks.append(f"SELECT {PLACE}, {content_seal(records)} FROM {rows}")
        if end.use == "write" and fragments.row_keys(parts):
            steps["primary_keys"] = fragments.primary_keys()
            marks.append(
                f"SELECT {PLACE}, {record_seal(records)}"
                f" FROM {rows} JOIN primary_keys USING (_origin, _row)"
            )
        query = f"SELECT DISTINCT {place_of(end)} FROM marks WHERE seal IN ({seals})"
        queries.append(with_steps(steps | {"marks": union_all(marks)}, query))
    return fragments.engine.table("known_places", union_all(queries))


def parts_without(fragments: Fragments, draft: Draft, places: str, seals: str) -> tuple[Part, ...]:
    """The parts without the fragments at some `places` and the edges at those.

    A forgotten row's primary key stays as its digest, so that it still supersedes earlier rows.
    """
    engine, parts = fragments.engine, []
    for part in fragments.commit.parts:
        rows = f"{parquet([draft.path(part.file)])} AS part"
        rows += f" WHERE _origin IN ({literals(part.origins)})"
        if part.shape.source.use == "row":
            key = column("key")
            digest = sealed(fragments, "row", literal(part.shape.source.type), key)
            is_hit = f"{digest} IN ({seals})"
            hidden = f"CASE WHEN {is_hit} THEN {digest} ELSE {key} END"
            query = f"SELECT * REPLACE ({hidden} AS {key}) FROM {rows}"
        else:
            source, target = part.shape.source, part.shape.target
            ends = {"_source_at": source, "_target_at": target} if target else {"_at": source}
            is_hit = " OR ".join(
                f"EXISTS (SELECT 1 FROM {places} AS gone WHERE gone._origin = part._origin"
                f" AND gone._row = part._row AND gone._at = part.{at}"
                f" AND _type = {literal(end.type)} AND _use = {literal(end.use)})"
                for at, end in ends.items()
            )
            query = f"SELECT * FROM {rows} AND NOT ({is_hit})"
        if not engine.rows(f"SELECT 1 FROM {rows} AND ({is_hit}) LIMIT 1"):
            parts.append(part)
        elif (file := tiers.written(engine, draft, query)).rows:
            parts.append(replace(part, file=file.file, rows=file.rows, stale=0))
    return tuple(parts)
