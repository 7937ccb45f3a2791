"""The revision that forgets some vertices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from onefold.decisions import recorded
from onefold.engine import Engine
from onefold.engine.sql import literal, literals, parquet, union_all, with_steps
from onefold.erasure import keeping_out
from onefold.erasure.keeping_out import place_of
from onefold.erasure.retired import without_history, without_removed_ids
from onefold.errors import OnefoldError
from onefold.explain.selecting import Hit
from onefold.resolve import Resolution, decided, resolutions_of
from onefold.revision import Proposal, Revision, revise
from onefold.store import Draft, End, tiers


def forgotten(engine: Engine, draft: Draft, hits: Sequence[Hit]) -> Revision:
    """The next commit, without the vertices or dropped records that were hit."""
    base, resolutions = draft.commit, resolutions_of(engine, draft)
    if base.format == 1:
        raise OnefoldError("this store has an earlier format; run 'onefold ingest' once, then this")
    seals = [f"SELECT seal FROM {parquet([draft.path(base.erased)])}"] if base.erased else []
    places = []
    for name in dict.fromkeys(hit.type for hit in hits):
        resolution, own = resolutions[name], [hit for hit in hits if hit.type == name]
        keys = literals(["", *(hit.key for hit in own if hit.key)])
        records = _records(resolution, keys, [hit.seq for hit in own])
        seals += _seals(resolution, keys, records)
        places.append(f"SELECT {place_of(End(name))} FROM {records}")
        places += _finding(resolution, keys)
        if base.decisions:
            fits = decided.anchored(resolution.records, parquet([draft.path(base.decisions)]))
            theirs = f"SELECT number FROM {fits} WHERE _seq IN (SELECT _seq FROM {records})"
            keep = f"NOT (type = {literal(name)} AND number IN ({theirs}))"
            base = recorded(engine, draft, base, keep=keep)
    query = with_steps({"seals": union_all(seals)}, "SELECT DISTINCT seal FROM seals ORDER BY 1")
    erased = tiers.written(engine, draft, query).file
    known = f"SELECT seal FROM {parquet([draft.path(erased)])}"
    fragments = resolutions[hits[0].type].records.fragments
    places.append(f"SELECT * FROM {keeping_out.known_places(fragments, known)}")
    gone = engine.table("forgotten_places", union_all(places))
    parts = keeping_out.parts_without(fragments, draft, gone, known)
    proposal = Proposal.unchanged("forget", replace(base, parts=parts, erased=erased))
    revision = revise(engine, draft, replace(proposal, afresh=True, erases=True))
    after = without_history(engine, draft, revision.after, [(h.type, h.id) for h in hits if h.id])
    return without_removed_ids(engine, draft, replace(revision, after=after))


def _records(resolution: Resolution, keys: str, seqs: Sequence[int]) -> str:
    """A table of the vertices' records, with their earlier versions that are nobody else's."""
    records = resolution.records
    stored = keeping_out.versions(records, records.parts())
    steps = {
        "members": resolution.members(),
        "versions": resolution.with_keys(f"SELECT * FROM {stored}"),
        "named": f"SELECT * FROM versions WHERE _key IN ({keys}) OR _seq IN ({literals(seqs)})",
    }
    query = "SELECT * FROM named"
    if records.fragments.row_keys(records.parts()):
        steps["primary_keys"] = records.fragments.primary_keys()
        steps["steps"] = """
            SELECT _seq, _resource, _record_key, _at // _width AS step
            FROM versions JOIN primary_keys USING (_origin, _row)"""
        steps["alike"] = """
            SELECT other._seq FROM steps JOIN steps AS other USING (_resource, _record_key, step)
            WHERE steps._seq IN (SELECT _seq FROM named)"""
        query = """
            SELECT * FROM versions WHERE _seq IN (SELECT _seq FROM named)
              OR (_seq IN (SELECT _seq FROM alike) AND _seq NOT IN (SELECT _seq FROM members)
                AND NOT EXISTS (SELECT 1 FROM members WHERE members._key = versions._key))"""
    return resolution.engine.table("forgotten", with_steps(steps, query))


def _finding(resolution: Resolution, keys: str) -> list[str]:
    """Queries for the places of the `find` rows that reach the vertices."""
    return [
        with_steps(
            {"finding": resolution.records.fragments.stored(parts, ())},
            f"SELECT {place_of(end)} FROM finding JOIN {resolution.matches(end)} USING (_seq)"
            f" WHERE _key IN ({keys})",
        )
        for end, parts in resolution.finders.items()
    ]


def _seals(resolution: Resolution, keys: str, gone: str) -> list[str]:
    """Queries for the digests that the records in the table `gone` will be known by."""
    records, fragments = resolution.records, resolution.records.fragments
    queries = [f"SELECT {keeping_out.content_seal(records)} AS seal FROM {gone}"]
    for match in {(), *(part.shape.source.match for part in records.parts("find", "lookup"))}:
        identifiers = [records.secondary(match)] if match else records.identifiers()
        stored = keeping_out.versions(records, records.parts(), match)
        steps = {
            "theirs": f"SELECT * FROM {stored} WHERE _seq IN (SELECT _seq FROM {gone})",
            "carried": records.carried("theirs", [], enumerate(identifiers)),
            "known": resolution.identifiers(match),
            "values_had": f"""
                SELECT _value FROM carried
                UNION SELECT _value FROM known WHERE _key IN ({keys})""",
            "shared": f"SELECT _value FROM known WHERE _key NOT IN ({keys})",
        }
        digest = keeping_out.value_seal(records, "_value")
        query = f"SELECT {digest} AS seal FROM values_had ANTI JOIN shared USING (_value)"
        queries.append(with_steps(steps, query))
    if fragments.row_keys(records.parts()):
        writing = [
            p for name in fragments.manifest.vertices for p in fragments.of_vertex(name, "write")
        ]
        steps = {
            "primary_keys": fragments.primary_keys(),
            "keyed_rows": f"SELECT * FROM {gone} JOIN primary_keys USING (_origin, _row)",
            "written": fragments.stored(writing, ()),
            "others": f"SELECT _origin, _row FROM written ANTI JOIN {gone} USING (_seq)",
        }
        # A row that also makes others, such as an order, may later name another customer.
        query = f"""
            SELECT {keeping_out.sealed(fragments, "row", "_resource", "_record_key")} AS seal
            FROM keyed_rows
            UNION ALL
            SELECT {keeping_out.record_seal(records)}
            FROM keyed_rows ANTI JOIN others USING (_origin, _row)"""
        queries.append(with_steps(steps, query))
    return queries
