"""Add decisions to a commit's, and refuse those that contradict others."""

from __future__ import annotations

import getpass
from dataclasses import replace
from datetime import UTC, datetime
from itertools import permutations
from typing import NoReturn

from onefold.decisions.anchors import anchor_of, decided_vertices
from onefold.engine import Engine
from onefold.engine.sql import case, literal, parquet, select, union_all, with_steps
from onefold.errors import OnefoldError
from onefold.history import seal
from onefold.resolve import Resolution, components, decided
from onefold.revision import Revision
from onefold.store import Commit, Draft, StoredTable, tiers

_MOST_NAMED = 10


def numbered(engine: Engine, draft: Draft, base: Commit, given: str) -> str:
    """A table of the decisions that are not recorded yet, as the store keeps them.

    `given` has `place`, `verdict`, `type`, the sides `left` and `right`, `who`, `note` and `time`.
    A decision's batch is the number of its commit.
    """
    now = datetime.now(UTC).isoformat(timespec="seconds")
    columns = {name: name for name in ("place", "verdict", "type")}
    columns |= {"time": f"coalesce(time, {literal(now)})", "note": "nullif(note, '')"}
    columns["who"] = f"coalesce(who, {literal(_user())})"
    # Only the left of an `apart` can be taken out, if the two should come to share a key.
    is_turned = "verdict = 'apart' AND left_kind = 'identifier' AND right_kind <> 'identifier'"
    turned, seals = {name: name for name in columns}, {}
    for side, other in permutations(decided.SIDES):
        for name, sql in anchor_of(f'"{side}"').items():
            columns[f"{side}_{name}"] = sql
            turned[f"{side}_{name}"] = case([(is_turned, f"{other}_{name}")], f"{side}_{name}")
        seals[f"{side}_seal"] = seal(base, f"concat({side}_kind, {side}_fields, {side}_values)")
    pair = "type, verdict, least(left_seal, right_seal), greatest(left_seal, right_seal)"
    steps = {
        "given": given,
        "anchors": f"SELECT {select(columns)} FROM given",
        "turned": f"SELECT {select(turned)} FROM anchors",
        "sealed": f"SELECT *, {select(seals)} FROM turned",
        "once": f"""
            SELECT * FROM sealed
            QUALIFY row_number() OVER (PARTITION BY {pair} ORDER BY place) = 1""",
    }
    is_new = "TRUE"
    if base.decisions:
        stored = parquet([draft.path(base.decisions)])
        is_new = f"concat({pair}) NOT IN (SELECT concat({pair}) FROM {stored})"
    query = f"""
        SELECT {base.decided} + row_number() OVER (ORDER BY place) AS number,
          CAST({base.number + 1} AS BIGINT) AS batch, * EXCLUDE (place)
        FROM once WHERE {is_new}"""
    return engine.table("new_decisions", with_steps(steps, query))


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container whose user has no name
        return ""


def recorded(
    engine: Engine, draft: Draft, base: Commit, new: str | None = None, keep: str = "TRUE"
) -> Commit:
    """A commit with the table of `new` decisions, and those of its own that it is to `keep`."""
    queries = [f"SELECT * FROM {new}"] if new else []
    if base.decisions:
        queries.insert(0, f"SELECT * FROM {parquet([draft.path(base.decisions)])} WHERE {keep}")
    file = tiers.written(engine, draft, union_all(queries))
    decided = base.decided + (engine.count(new) if new else 0)
    return replace(base, decisions=file.file if file.rows else None, decided=decided)


def unopposed(resolution: Resolution, pairs: str) -> str:
    """Those of some pairs of ids, `one` and `other`, that would join nothing that is `apart`."""
    sets = components(resolution.engine, f"SELECT one AS a, other AS b FROM {pairs}")
    steps = {
        "decided": decided_vertices(resolution),
        "opposed": f"""
            SELECT here.component FROM decided
            JOIN {sets} AS here ON here.node = left_id
            JOIN {sets} AS there ON there.node = right_id AND there.component = here.component
            WHERE verdict = 'apart'""",
    }
    query = f"""
        SELECT pairs.* FROM {pairs} AS pairs JOIN {sets} ON node = one
        WHERE component NOT IN (SELECT component FROM opposed)"""
    return with_steps(steps, query)


def refuse_contradictions(
    engine: Engine, draft: Draft, revision: Revision, only_same: bool
) -> None:
    """Refuse new decisions that overrule a `same`, or if they are `only_same`, split a vertex.

    A `same` can split one only by making another decision count against one of its links.
    """
    for table in revision.after.tables:
        stored = draft.commit.table(table.key)
        if stored is None or table.is_edge:
            continue
        if table.counts.get("overruled", 0) > stored.counts.get("overruled", 0):
            overruled = f"SELECT number FROM {tiers.relation_of(draft, table, 'overruled')}"
            steps = {"holding": _holding(draft, table)}
            vertices = f"SELECT _key FROM holding WHERE number IN ({overruled})"
            named = _decisions_about(engine, draft, table, with_steps(steps, vertices))
            _refuse(named, "these decisions contradict each other: 'same' joins what is 'apart'")
        if only_same and table.type in revision.moves:
            split = f"SELECT old_key FROM {revision.moves[table.type]} WHERE fate = 'split'"
            if "holds" in stored.tiers and engine.rows(f"{split} LIMIT 1"):
                named = _decisions_about(engine, draft, stored, split)
                _refuse(named, "this would split a vertex, by a decision about one of its links")


def _holding(draft: Draft, table: StoredTable) -> str:
    """Each decision's `number` with the `_key` of each vertex that it holds."""
    holds, joins = (tiers.relation_of(draft, table, name) for name in ("holds", "joins"))
    query = "SELECT number, coalesce(_key, _own_key) AS _key"
    return f"{query}\nFROM {holds} AS holds LEFT JOIN {joins} AS joins USING (_own_key)"


def _decisions_about(
    engine: Engine, draft: Draft, table: StoredTable, vertices: str
) -> list[tuple[int, str]]:
    """The number and verdict of the first few earlier decisions about some vertices."""
    if not draft.commit.decisions:
        return []
    query = f"""
        SELECT number, verdict FROM {parquet([draft.path(draft.commit.decisions)])}
        WHERE number IN (SELECT number FROM holding WHERE _key IN (SELECT * FROM vertices))
        ORDER BY verdict, number LIMIT {_MOST_NAMED}"""
    return engine.rows(with_steps({"holding": _holding(draft, table), "vertices": vertices}, query))


def _refuse(found: list[tuple[int, str]], otherwise: str) -> NoReturn:
    if not found:
        raise OnefoldError(otherwise)
    named = ", ".join(f"{number} ({verdict})" for number, verdict in found)
    raise OnefoldError(
        f"this contradicts the decisions {named}; 'onefold decide list' shows them, and "
        "'onefold decide undo NUMBER' takes one back"
    )
