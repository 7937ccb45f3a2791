"""The revision that forgets some vertices."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

from onefold.decisions import recorded
from onefold.engine import Engine
from onefold.engine.sql import literal, literals, parquet, union_all, with_steps
from onefold.erasure import digests
from onefold.erasure.anchors import with_stored_row_keys
from onefold.erasure.keeping_out import known_places, parts_without, place_of
from onefold.erasure.retired import without_history
from onefold.erasure.traces import without_traces
from onefold.explain.selecting import Hit
from onefold.resolve import Records, Resolution, decided, resolutions_of, rules_of
from onefold.revision import CommitProposal, Revision, revise
from onefold.store import Commit, Draft, End, tiers
from onefold.store.seals import sealed


def forgotten(engine: Engine, draft: Draft, hits: Sequence[Hit]) -> Revision:
    """The next commit, without the vertices or dropped records that were hit."""
    base, resolutions = draft.commit, resolutions_of(engine, draft)
    seals = [f"SELECT * FROM {parquet([draft.path(base.erased)])}"] if base.erased else []
    places = []
    for name in dict.fromkeys(hit.type for hit in hits):
        resolution, own = resolutions[name], [hit for hit in hits if hit.type == name]
        keys = literals(["", *(hit.key for hit in own if hit.key)])
        gone = _records(resolution, keys, [hit.seq for hit in own])
        seals += _seals(resolution, keys, gone)
        places += [f"SELECT {place_of(End(name))} FROM {gone}", *_finding(resolution, keys)]
        base = _without_decisions(resolution, draft, base, gone)
    query = "SELECT DISTINCT * FROM seals WHERE seal IS NOT NULL ORDER BY seal"
    erased = tiers.written(engine, draft, with_steps({"seals": union_all(seals)}, query)).file

    fragments = resolutions[hits[0].type].records.fragments
    places.append(f"SELECT * FROM {known_places(fragments, draft, erased)}")
    parts = parts_without(fragments, draft, engine.table("places", union_all(places)), erased)
    base = with_stored_row_keys(engine, draft, replace(base, parts=parts, erased=erased))
    proposal = replace(CommitProposal.unchanged("forget", base), afresh=True, erases=True)
    revision = revise(engine, draft, proposal)
    after = without_history(engine, draft, revision.after, [(h.type, h.id) for h in hits if h.id])
    return without_traces(engine, draft, replace(revision, after=after))


def _without_decisions(resolution: Resolution, draft: Draft, base: Commit, gone: str) -> Commit:
    """An anchor on a shared identifier is theirs only if it keys one of their records."""
    fragments, vertex = resolution.records.fragments, resolution.vertex
    decisions = rules_of(fragments, vertex.name, draft.path).decisions
    if not (decisions and base.decisions):
        return base
    is_theirs = f"_seq IN (SELECT _seq FROM {gone})"
    theirs = f"""
        SELECT number FROM {decided.anchored(Records(fragments, vertex), decisions)}
        GROUP BY number, side HAVING bool_and({is_theirs}) OR bool_or(is_own AND {is_theirs})"""
    return recorded(resolution.engine, draft, base, keep=f"number NOT IN ({theirs})")


def _records(resolution: Resolution, keys: str, seqs: Sequence[int]) -> str:
    """A table of the vertices' records, with their earlier versions that are nobody else's."""
    records = resolution.records
    stored = digests.versions(records, records.parts())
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
    """Queries for the rows that the file of erasures gains for the records in the table `gone`."""
    records, vertex = resolution.records, resolution.vertex
    own = [f"SELECT {digests.of_content(records)} AS seal FROM {gone}"]
    steps = _values(resolution, keys, gone, ())
    own.append(with_steps(steps, f"SELECT {digests.of_identifier(records)} FROM sole"))
    if records.fragments.row_keys(records.parts()):
        own.append(_primary_key_seals(records, gone))
    found: dict[tuple[str, ...], str] = {(): union_all(own)}
    spelt = [branch.fields for branch in vertex.branches] or [vertex.primary_fields]
    spelt += [part.shape.source.match for part in records.parts("write", "find", "lookup")]
    for fields in dict.fromkeys(tuple(each) for each in spelt if each):
        found[fields] = _spelling_seals(resolution, keys, gone, fields)
    return [
        f"SELECT seal, {literal(vertex.name)} AS type, {literal(json.dumps(fields))} AS fields"
        f" FROM ({query})"
        for fields, query in found.items()
    ]


def _values(resolution: Resolution, keys: str, gone: str, match: Sequence[str]) -> dict[str, str]:
    """Steps for each `_value` of identifiers that `others` carry, and that is `sole` to these."""
    records = resolution.records
    identifiers = [records.secondary(match)] if match else records.identifiers()
    stored = digests.versions(records, records.parts(), match)
    return {
        "theirs": f"SELECT * FROM {stored} WHERE _seq IN (SELECT _seq FROM {gone})",
        "carried": records.carried("theirs", [], enumerate(identifiers)),
        "known": resolution.identifiers(match),
        "had": f"SELECT _value FROM carried UNION SELECT _value FROM known WHERE _key IN ({keys})",
        "others": f"SELECT _value FROM known WHERE _key NOT IN ({keys})",
        "sole": "SELECT _value FROM had ANTI JOIN others USING (_value)",
    }


def _spelling_seals(resolution: Resolution, keys: str, gone: str, fields: Sequence[str]) -> str:
    records = resolution.records
    ways = f"SELECT DISTINCT _resource, recipe FROM {digests.recipes(records, fields)}"
    steps = _values(resolution, keys, gone, fields) | {
        "spellings": digests.spellings(records, fields, f"SELECT * FROM sole, ({ways})"),
        "alike": f"SELECT {digests.LOOSE} AS tidied FROM others",
    }
    query = f"""
        SELECT exact AS seal FROM spellings
        UNION
        SELECT unnest([loose, unchanged]) FROM spellings
        ANTI JOIN alike ON tidied = {digests.LOOSE}"""
    return with_steps(steps, query)


def _primary_key_seals(records: Records, gone: str) -> str:
    """A key keeps a record out only if its row makes no other: an order may change hands."""
    fragments = records.fragments
    steps = {
        "primary_keys": fragments.primary_keys(),
        "keyed_rows": f"SELECT * FROM {gone} JOIN primary_keys USING (_origin, _row)",
        "written": fragments.stored(records.parts(), ()),
    }
    others = [f"SELECT _origin, _row FROM written ANTI JOIN {gone} USING (_seq)"]
    for name in fragments.manifest.vertices:
        if name != records.vertex.name:
            stored = fragments.stored(fragments.of_vertex(name, "write"), ())
            others.append(f"SELECT _origin, _row FROM ({stored})")
    query = f"""
        SELECT {sealed(fragments.commit, "row", "_resource", "_record_key")} FROM keyed_rows
        UNION ALL
        SELECT {digests.of_primary_key(records)}
        FROM keyed_rows ANTI JOIN others USING (_origin, _row)"""
    return with_steps(steps | {"others": union_all(others)}, query)
