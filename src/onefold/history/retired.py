"""The ids that moved or ended, so that every id ever issued leads to today's.

The store keeps a row for each heir of such an id, or one with no heir: `type`, `commit`, `old_id`
and `new_id`. Rows are chained by the keyed digests `old_seal` and `new_seal`, so that an erasure
can take out the readable ids. For stable ids, `born` and `key_seal` let an id come back.
"""

from __future__ import annotations

from onefold.engine import Engine
from onefold.engine.sql import NO_TEXT, literal, select, union_all, with_steps
from onefold.resolve import Resolution, keys
from onefold.store import Commit, Snapshot, tiers
from onefold.store.seals import seal


def _rows(commit: Commit, type: str, number: int) -> dict[str, str]:
    return {
        "type": type,
        "commit": f"CAST({number} AS BIGINT)",
        "old_id": "old_id",
        "new_id": "new_id",
        "old_seal": seal(commit, "old_id"),
        "new_seal": seal(commit, "new_id"),
        "key_seal": NO_TEXT,
        "born": "CAST(NULL AS BIGINT)",
    }


def retiring(earlier: Resolution, moves: str, commit: Commit) -> str:
    """The rows that a commit adds for one type's `moves`."""
    vertex, ledger = earlier.vertex, ""
    columns = _rows(commit, literal(vertex.name), commit.number)
    if vertex.stable_ids:
        born = "0"
        if "ids" in earlier.relations:
            born = "coalesce(_born, 0)"
            ledger = f" LEFT JOIN {earlier.relations['ids']} ON _key = old_key"
        columns["key_seal"] = seal(commit, keys.id_of(vertex, "old_key"))
        columns["born"] = f"CAST({born} AS BIGINT)"
    return f"SELECT {select(columns)}\nFROM {moves}{ledger}\nWHERE heirs <> 1 OR old_id <> new_id"


def retired_rows(snapshot: Snapshot, sealed_as: Commit | None = None) -> str:
    """A query for all the rows. Format 1 has only the ids, which are then `sealed_as` a commit."""
    commit = snapshot.commit
    if commit.retired and commit.format > 1:
        return f"SELECT * FROM {tiers.appended(snapshot, commit.retired)}"
    columns = _rows(sealed_as or commit, "type", 1)
    if commit.retired:
        return f"SELECT {select(columns)}\nFROM {tiers.appended(snapshot, commit.retired)}"
    nothing = "SELECT '' AS type, '' AS old_id, '' AS new_id WHERE FALSE"
    return with_steps({"nothing": nothing}, f"SELECT {select(columns)}\nFROM nothing")


def todays_heirs(engine: Engine, retired: str, starts: str) -> str:
    """Follow ids through the `retired` rows, each from after a commit to its last heirs.

    `starts` has `type`, `start`, which is passed on, a `seal`, its `id`, and the commit `since`.
    The result is a table with those columns for each last heir, which may since have ended.
    """
    steps = {"retired": retired, "passed_on": "SELECT * FROM retired WHERE new_seal IS NOT NULL"}
    reached, ends = engine.table("reached", starts), []
    while True:
        onward = f"""
            SELECT reached.type, start, seal, since, new_seal, new_id, commit,
              min(commit) OVER (PARTITION BY reached.type, start, seal, since) AS next_commit
            FROM {reached} AS reached
            JOIN passed_on
              ON passed_on.type = reached.type AND old_seal = seal AND commit > since"""
        onward = engine.table("onward", with_steps(steps, onward))
        ends.append(f"SELECT * FROM {reached} ANTI JOIN {onward} USING (type, start, seal, since)")
        if not engine.count(onward):
            return engine.table("last_heirs", union_all(ends))
        reached = engine.table(
            "reached",
            "SELECT DISTINCT type, start, new_seal AS seal, new_id AS id, commit AS since\n"
            f"FROM {onward} WHERE commit = next_commit",
        )


def last_heirs(engine: Engine, retired: str, ids: str) -> str:
    """A relation of each `id` of a query, as `start`, with each `id` that it came to.

    `ids` has each one's `seal` too. An id may retire several times, as when it outlives a split,
    and whoever holds it means its last vertex. Only if that left no heir do the earlier ones count.
    """
    steps = {"retired": retired}
    found: list[str] = []
    asked = f"SELECT id AS start, seal, {2**62} AS latest FROM ({ids}) AS given"
    while True:
        starts = """
            SELECT type, start, seal, start AS id, max(commit) - 1 AS since
            FROM asked JOIN retired ON old_seal = seal AND commit <= latest
            GROUP BY type, start, seal"""
        starts = engine.table("starts", with_steps(steps | {"asked": asked}, starts))
        if not engine.count(starts):
            return f"({union_all(found or [f'SELECT start, id FROM {starts}'])})"
        reached = todays_heirs(engine, retired, f"SELECT * FROM {starts}")
        found.append(f"SELECT start, id FROM {reached}")
        asked = f"""
            SELECT start, seal, since AS latest FROM {starts}
            WHERE start NOT IN (
              SELECT start FROM {reached}
              ANTI JOIN retired ON old_seal = seal AND commit > since
            )"""


def id_map(engine: Engine, snapshot: Snapshot, since: int | None = None) -> str:
    """`type`, `old_id` and today's `new_id` of each id that moved or ended after a commit.

    Without `since`, it is what the last commit that moved any id made of them.
    """
    commit, retired = snapshot.commit, retired_rows(snapshot)
    if since is None:
        query = f"""
            SELECT type, old_id, new_id FROM retired
            WHERE commit = {commit.moved_at} AND old_id IS NOT NULL ORDER BY ALL"""
        return with_steps({"retired": retired}, query)
    # An id may come back and retire again, so each of its retirements is followed.
    starts = f"""
        SELECT DISTINCT type, old_id AS start, old_seal AS seal, old_id AS id, commit - 1 AS since
        FROM retired WHERE commit > {since} AND old_id IS NOT NULL"""
    reached = todays_heirs(engine, retired, with_steps({"retired": retired}, starts))
    living = (
        f"SELECT {literal(table.type)} AS type, _id AS id FROM {tiers.relation_of(snapshot, table)}"
        for table in commit.tables
        if not table.is_edge
    )
    steps = {
        "living": union_all([*living, "SELECT '' AS type, '' AS id WHERE FALSE"]),
        "found": f"""
            SELECT DISTINCT reached.type, start AS old_id, living.id AS new_id
            FROM {reached} AS reached
            LEFT JOIN living ON living.type = reached.type AND living.id = reached.id""",
        "counted": "SELECT *, count(new_id) OVER (PARTITION BY type, old_id) AS heirs FROM found",
    }
    query = """
        SELECT type, old_id, new_id FROM counted
        WHERE heirs = 0 OR (new_id IS NOT NULL AND (heirs > 1 OR new_id <> old_id)) ORDER BY ALL"""
    return with_steps(steps, query)
