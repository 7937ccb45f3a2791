"""The revision that forgets some vertices."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from onefold.decisions import recorded
from onefold.engine import Engine
from onefold.engine.sql import literal, literals, parquet, union_all, with_steps
from onefold.erasure.anchors import put_to_sleep, with_stored_row_keys
from onefold.erasure.keeping_out import known_places, parts_without, place_of
from onefold.erasure.retired import without_history
from onefold.erasure.sealing import Sealing, with_seals
from onefold.erasure.traces import without_traces
from onefold.erasure.versions import all_parts, is_superseded, versions, with_record_keys
from onefold.explain.selecting import Hit
from onefold.resolve import Fragments, Records, Resolution, decided, resolutions_of, rules_of
from onefold.resolve.keys import id_of
from onefold.revision import CommitProposal, Revision, revise
from onefold.store import Commit, Draft, End


def forgotten(engine: Engine, draft: Draft, hits: Sequence[Hit]) -> Revision:
    """The next commit, without the vertices, dropped records or earlier rows that were hit."""
    base, resolutions = draft.commit, resolutions_of(engine, draft)
    seals, places, own_ids, unused = [], [], [], {}
    for name in dict.fromkeys(hit.type for hit in hits):
        resolution, own = resolutions[name], [hit for hit in hits if hit.type == name]
        keys = literals(["", *(hit.key for hit in own if hit.key)])
        gone = _records(resolution, keys, literals(hit.seq for hit in own))
        seals += Sealing(resolution.records, gone, partial(_beside, resolution, keys)).queries()
        places += [f"SELECT {place_of(End(name))} FROM {gone}", *_finding(resolution, keys)]
        own_ids.append(f"""
            SELECT {literal(name)} AS type, {id_of(resolution.vertex, "_own_key")} AS id
            FROM (SELECT _own_key FROM {gone} UNION SELECT unnest([{keys}]))""")
        unused[name] = _makes_no_vertex(resolution.records)
        base = _without_decisions(resolution, draft, base, gone)
    erased = with_seals(engine, draft, base.erased, seals)

    fragments = resolutions[hits[0].type].records.fragments
    places.append(f"SELECT * FROM {known_places(fragments, draft, erased, unused)}")
    all_places = engine.table("places", union_all(places))
    parts = parts_without(fragments, draft, all_places, erased)
    earlier = replace(fragments, commit=base)
    base = _without_lost_anchors(earlier, draft, replace(base, parts=parts, erased=erased))
    proposal = CommitProposal.unchanged("forget", base)
    proposal = replace(proposal, erased_rows=all_places, decided_keys={}, erases=True)
    revision = revise(engine, draft, proposal)
    ids = [(hit.type, hit.id) for hit in hits if hit.id]
    after = without_history(engine, draft, revision.after, ids, union_all(own_ids))
    return without_traces(engine, draft, replace(revision, after=after))


def _makes_no_vertex(records: Records) -> str:
    """A condition on a `_seq`. Any other record that has what is theirs alone is theirs already."""
    steps = {"keyed": records.keyed()}
    query = with_steps(steps, "SELECT _seq FROM keyed WHERE _branch IS NULL")
    is_dropped = f"_seq IN (SELECT _seq FROM {records.engine.table('dropped', query)})"
    if records.fragments.row_keys(records.parts()):
        return f"{is_dropped} OR {is_superseded(records)}"
    return is_dropped


def _beside(resolution: Resolution, keys: str, match: Sequence[str]) -> list[str]:
    """What `find` rows add to the identifiers, and the keys, which may have no record left."""
    records, queries = resolution.records, []
    if not match:
        queries.append(f"SELECT _key, TRUE FROM unnest([{keys}]) AS asked(_key) WHERE _key <> ''")
    if resolution.finders:
        identifiers = [records.secondary(match)] if match else records.identifiers()
        steps = {
            "statements": resolution.statements(match),
            "finding": "SELECT * FROM statements WHERE _branch IS NULL",
            "found": records.carried("finding", ["_key"], enumerate(identifiers)),
        }
        queries.append(with_steps(steps, f"SELECT _value, _key IN ({keys}) FROM found"))
    return queries


def _records(resolution: Resolution, keys: str, seqs: str) -> str:
    """A table of the vertices' records, with the earlier versions that are nobody else's."""
    records, engine = resolution.records, resolution.engine
    is_named = f"_key IN ({keys}) OR _seq IN ({seqs})"
    steps = {"members": resolution.members()}
    living = engine.table("living", with_steps(steps, f"SELECT * FROM members WHERE {is_named}"))
    found = [f"SELECT _seq FROM {living}", f"SELECT unnest([{seqs}])"]
    if records.fragments.row_keys(records.parts()):
        found.append(_earlier_versions(resolution, living, keys, is_named))
    gone = engine.table("gone", union_all(found))
    return versions(records, all_parts(records), where=f"_seq IN (SELECT _seq FROM {gone})")


def _earlier_versions(resolution: Resolution, living: str, keys: str, is_named: str) -> str:
    """A query for the `_seq` of the superseded rows that are theirs.

    Those are the versions of their records, and of records that have since been deleted: such a
    record has an identifier of theirs, and does not differ from them in a more trusted branch.
    """
    records = resolution.records
    identifiers = list(enumerate(records.identifiers()))
    values = records.engine.table("their_values", records.carried(living, ["_key"], identifiers))
    past = versions(records, records.parts(), where=is_superseded(records))
    steps = {
        "members": resolution.members(),
        "past": resolution.with_keys(f"SELECT * FROM {past}"),
        "theirs": f"SELECT * FROM {living} UNION ALL SELECT * FROM past WHERE {is_named}",
        "unclaimed": "SELECT * FROM past ANTI JOIN members USING (_key)",
        "spare": with_record_keys(records, "unclaimed"),
        "spare_values": records.carried("unclaimed", ["_own_key", "_branch"], identifiers),
        "carriers": resolution.carriers(values),
        "sole": f"""
            SELECT _value, min(_identifier) OVER (PARTITION BY _key) AS best FROM {values}
            QUALIFY _value NOT IN (SELECT _value FROM carriers WHERE _key NOT IN ({keys}))""",
        "adopted": """
            SELECT _own_key FROM spare_values JOIN sole USING (_value)
            WHERE _own_key = _value OR _branch < best""",
        "own_records": f"""
            SELECT _resource, _record_key, _step FROM ({with_record_keys(records, "theirs")})
            UNION
            SELECT _resource, _record_key, _step FROM spare SEMI JOIN adopted USING (_own_key)""",
    }
    query = """
        SELECT _seq FROM theirs
        UNION ALL
        SELECT _seq FROM spare JOIN own_records USING (_resource, _record_key, _step)"""
    return with_steps(steps, query)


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


def _without_lost_anchors(earlier: Fragments, draft: Draft, later: Commit) -> Commit:
    """Without the sleeping decisions that held on to an earlier version which is now erased."""
    engine = earlier.engine
    if not (later.decisions and earlier.row_keys()):
        return later
    was = put_to_sleep(earlier, draft).decisions
    later = with_stored_row_keys(engine, draft, replace(later, decisions=was))
    later = put_to_sleep(replace(earlier, commit=later), draft)
    assert was and later.decisions
    lost = f"""
        SELECT number FROM {parquet([draft.path(was)])} AS was
        JOIN {parquet([draft.path(later.decisions)])} AS now USING (number)
        WHERE (was.left_values IS NOT NULL AND now.left_values IS NULL)
          OR (was.right_values IS NOT NULL AND now.right_values IS NULL)"""
    return recorded(engine, draft, later, keep=f"number NOT IN ({lost})")
