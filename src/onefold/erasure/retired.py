"""Take what an erasure removed out of the retired ids."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from onefold.engine import Engine
from onefold.engine.sql import column, literal, union_all, with_steps
from onefold.history import seal
from onefold.resolve import Fragments
from onefold.store import Commit, Draft, tiers

_DIGEST = "'[0-9a-f]{64}'"


def without_history(
    engine: Engine, draft: Draft, commit: Commit, ids: Sequence[tuple[str, str]], own_ids: str
) -> Commit:
    """Without the rows that lead to some vertices, each given by its type and id.

    `own_ids` has the `type` and `id` that the erased records' keys make. An id that retired with
    such a key goes too if it ended. If it passed on, its seal stays, for others that lead to it.
    """
    if not commit.retired:
        return commit
    rows = engine.table("retired", f"SELECT * FROM {tiers.appended(draft, commit.retired)}")
    named = engine.constants("forgotten_ids", [("", ""), *ids], "type", "id")
    own = f"""
        SELECT type, old_id, old_seal, new_seal FROM {rows} JOIN ({own_ids}) USING (type)
        WHERE coalesce(key_seal, old_seal) = {seal(commit, "id")}"""
    own = engine.table("own_rows", own)
    ended = f"""
        SELECT type, {seal(commit, "id")} AS seal FROM {named}
        UNION
        SELECT type, old_seal FROM {own} WHERE new_seal IS NULL"""
    while engine.count(ended := engine.table("ended", ended)):
        is_theirs = f"""EXISTS (SELECT 1 FROM {ended} AS ended
            WHERE ended.type = retired.type AND seal = coalesce(new_seal, old_seal))"""
        left = engine.table("retired", f"SELECT * FROM {rows} AS retired WHERE NOT {is_theirs}")
        # An id that has another heir keeps its own past.
        ended = f"""
            SELECT type, old_seal AS seal FROM {rows} AS retired WHERE {is_theirs}
            EXCEPT SELECT type, old_seal FROM {left} WHERE new_seal IS NOT NULL"""
        rows = left
    steps = {
        "living": union_all(
            f"SELECT {literal(table.type)} AS type, _id AS old_id"
            f" FROM {tiers.relation_of(draft, table)}"
            for table in commit.tables
            if not table.is_edge
        ),
        "hidden": f"SELECT type, old_id FROM {own} ANTI JOIN living USING (type, old_id)",
    }
    shown = ", ".join(
        f"""CASE WHEN NOT EXISTS (
          SELECT 1 FROM hidden WHERE hidden.type = retired.type AND hidden.old_id = retired.{name}
        ) THEN {name} END AS {name}"""
        for name in ("old_id", "new_id")
    )
    query = with_steps(steps, f"SELECT * REPLACE ({shown}) FROM {rows} AS retired")
    return _with_retired(engine, draft, commit, query)


def without_removed_ids(fragments: Fragments, draft: Draft, commit: Commit) -> Commit:
    """A readable retired id stays only if the fragments or the vertices hold that text anyway."""
    if not commit.retired:
        return commit
    held = ["SELECT '' AS type, '' AS text"]
    readable = f"""
        SELECT DISTINCT type FROM {tiers.appended(draft, commit.retired)}
        WHERE NOT regexp_full_match(old_id, {_DIGEST})
          OR NOT regexp_full_match(new_id, {_DIGEST})"""
    if not (types := {name for (name,) in fragments.engine.rows(readable)}):
        return commit
    for name in sorted(types & fragments.manifest.vertices.keys()):
        vertex = fragments.manifest.vertices[name]
        stored = fragments.stored(fragments.of_vertex(name, "write"), vertex.fields)
        texts = ", ".join(map(column, vertex.fields))
        query = f"SELECT {literal(name)}, unnest([{texts}]) FROM stored"
        held.append(with_steps({"stored": stored}, query))
        if table := commit.vertex_table(name):
            held.append(f"SELECT {literal(name)}, _id FROM {tiers.relation_of(draft, table)}")
    ids = ", ".join(
        f"""CASE WHEN regexp_full_match({name}, {_DIGEST}) OR EXISTS (
          SELECT 1 FROM held WHERE held.type = retired.type AND text = {name}
        ) THEN {name} END AS {name}"""
        for name in ("old_id", "new_id")
    )
    steps = {
        "held": union_all(held),
        "retired": f"SELECT * FROM {tiers.appended(draft, commit.retired)}",
    }
    query = with_steps(steps, f"SELECT * REPLACE ({ids}) FROM retired")
    return _with_retired(fragments.engine, draft, commit, query)


def _with_retired(engine: Engine, draft: Draft, commit: Commit, query: str) -> Commit:
    file = tiers.written(engine, draft, query)
    return replace(commit, retired=(file,) if file.rows else ())
