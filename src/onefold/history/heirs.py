"""Where each vertex of one commit goes in the next.

A vertex is an heir of an earlier one if they share a record. Where a record has gone, an identifier
that led to that vertex alone makes an heir too, unless the two differ in a more trusted branch.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from onefold.engine.portions import grouped_table
from onefold.engine.sql import literals, union_all, with_steps
from onefold.resolve import Records, Resolution

FATES = ("keep", "move", "split", "fuse", "drop")
_PLACE = "_origin, _row, _at // _width AS step, _at % _width AS position"


def heirs(
    earlier: Resolution, later: Resolution, same_rows: Collection[int], among: str | None = None
) -> str:
    """A table of each `old_key` with each `new_key`, and the `records` that they share.

    `new_key` is NULL for a vertex without an heir, and with stable ids, `old_key` for a newcomer.
    `same_rows` are the origins whose rows stand where they stood. With `among`, a table of the
    `touched_keys`, the vertices that simply stay are left out.
    """
    engine = later.engine
    old, new = (side.of_vertices(among) if among else side for side in (earlier, later))
    pairs = followed = _by_record(old, new, same_rows)
    bereft = engine.table("bereft", f"SELECT old_key AS _key FROM {followed} WHERE NOT is_followed")
    if engine.count(bereft):
        offers = _by_identifier(earlier, later, old.of_vertices(bereft))
        found = [
            f"SELECT old_key, new_key, records FROM {followed} WHERE is_followed",
            f"SELECT old_key, new_key, 0 FROM {offers}",
            f"SELECT _key, NULL, 0 FROM {bereft}",
        ]
        if among:  # an heir that was not touched is its own heir too
            untouched = f"new_key NOT IN (SELECT _key FROM {among})"
            found.append(f"SELECT new_key, new_key, 1 FROM {offers} WHERE {untouched}")
        query = """
            SELECT old_key, new_key, CAST(sum(records) AS BIGINT) AS records
            FROM portion GROUP BY old_key, new_key"""
        pairs = _by("old_key", later, union_all(found), engine.count(followed), query)
    inherited = f"SELECT old_key, new_key, records FROM {pairs} WHERE new_key IS NOT NULL"
    steps = {"inherited": inherited}
    ended = f"""
        SELECT old_key, new_key, records FROM {pairs} ANTI JOIN inherited USING (old_key)
        WHERE new_key IS NULL"""
    queries = [inherited, f"SELECT * FROM {engine.table('ended', with_steps(steps, ended))}"]
    if later.vertex.stable_ids:
        begun = """
            SELECT DISTINCT CAST(NULL AS VARCHAR) AS old_key, _key AS new_key, 0 AS records
            FROM members ANTI JOIN inherited ON new_key = _key WHERE _key IS NOT NULL"""
        begun = engine.table("begun", with_steps(steps | {"members": new.members()}, begun))
        queries.append(f"SELECT * FROM {begun}")
    return engine.table("heirs", union_all(queries))


def _by_record(earlier: Resolution, later: Resolution, same_rows: Collection[int]) -> str:
    """A table of each `old_key` with the `new_key` that some of its `records` have now."""
    if both_keys := earlier.records.rekeyed(later.records):
        steps = {"with_old_keys": earlier.with_keys(both_keys)}
        renamed = "SELECT _key AS old_key, _later_key AS _own_key FROM with_old_keys"
        steps = {"with_both": later.with_keys(with_steps(steps, renamed))}
        rows = with_steps(
            steps, "SELECT old_key, _key AS new_key, TRUE AS is_followed FROM with_both"
        )
    else:
        rows = _followed_records(earlier, later, same_rows)
    # The records that had no key are left out last: a filter would compute each key twice.
    query = """
        SELECT old_key, new_key, is_followed, count(old_key) AS records
        FROM portion GROUP BY old_key, new_key, is_followed HAVING count(old_key) > 0"""
    return _by("old_key", later, rows, sum(part.rows for part in earlier.records.parts()), query)


def _followed_records(earlier: Resolution, later: Resolution, same_rows: Collection[int]) -> str:
    """Each record's `old_key` and `new_key`.

    A record `is_followed` by its place if its origin's rows are the same, else by its primary
    key. One with neither goes with the group that it would be in today, if there is one.
    """
    old, new = earlier.records.fragments, later.records.fragments
    stays = f"_origin IN ({literals([-1, *same_rows])})"
    engine = later.engine
    before = f"""
        SELECT _seq, _resource, {_PLACE}, _own_key AS old_own_key, _key AS old_key
        FROM members WHERE _key IS NOT NULL"""
    before = engine.table("before", with_steps({"members": earlier.members()}, before))
    after = f"SELECT _resource, {_PLACE}, _own_key, _key AS new_key FROM members"
    after = engine.table("after", with_steps({"members": later.members()}, after))
    steps = {"before": f"SELECT * FROM {before}", "after": f"SELECT * FROM {after}"}
    by_place = """
        SELECT old_key, new_key, after._row IS NOT NULL AS is_followed
        FROM unkeyed LEFT JOIN after USING (_origin, _row, step, position)"""
    ways = [f"{by_place} WHERE {stays}"]
    steps["unkeyed"] = "SELECT * FROM before"
    if old.row_keys(earlier.records.parts()) and new.row_keys(later.records.parts()):
        del steps["unkeyed"]
        steps |= _by_primary_key(old.primary_keys(), new.primary_keys())
        ways.append("SELECT old_key, new_key, is_followed FROM by_primary_key")
    if changed := [p for p in earlier.records.parts() if not set(p.origins) <= set(same_rows)]:
        steps["rekeyed"] = "SELECT _seq, old_own_key AS _own_key FROM before"
        if earlier.vertex != later.vertex or old.commit.format != new.commit.format:
            today = replace(old, commit=replace(old.commit, format=new.commit.format))
            steps["rekeyed"] = Records(today, later.vertex).keyed(changed)
        steps["groups"] = "SELECT DISTINCT _own_key, new_key FROM after"
        steps["gone"] = "SELECT _seq FROM before WHERE FALSE"
        if "named_before" in steps and earlier.vertex == later.vertex:
            # A record whose primary key has gone is not another record of its group.
            steps["gone"] = """
                SELECT _seq FROM named_before ANTI JOIN present USING (_resource, _record_key)"""
        steps["changed"] = f"""
            SELECT _seq, old_key, gone._seq IS NULL AS is_here
            FROM unkeyed LEFT JOIN gone USING (_seq) WHERE NOT {stays}"""
        ways.append("""
            SELECT old_key, new_key, new_key IS NOT NULL AND is_here AS is_followed
            FROM changed JOIN rekeyed USING (_seq) LEFT JOIN groups USING (_own_key)""")
    # A query for each, since several large joins at once may not fit in memory.
    tables = [engine.table("way", with_steps(steps, way)) for way in ways]
    return union_all(f"SELECT * FROM {table}" for table in tables)


def _by(key: str, later: Resolution, pairs: str, count: int, query: str) -> str:
    """A table of what a query makes of so many pairs of keys, a `portion` at a time."""
    return grouped_table(later.engine, "pairs", pairs, [key], 4 * count, query)


def _by_primary_key(old_keys: str, new_keys: str) -> dict[str, str]:
    """Steps for the records that a primary key names: not the items of a list, which may shift."""
    named = """
        SELECT _resource, _record_key, step, {kept}
        FROM {side} JOIN {keys} USING (_origin, _row)
        GROUP BY _resource, _record_key, step HAVING count(*) = 1"""
    was = "min(_seq) AS _seq, min(old_key) AS old_key"
    return {
        "old_keys": old_keys,
        "new_keys": new_keys,
        "named_before": named.format(side="before", keys="old_keys", kept=was),
        "named_after": named.format(side="after", keys="new_keys", kept="min(new_key) AS new_key"),
        "present": "SELECT _resource, _record_key FROM after JOIN new_keys USING (_origin, _row)",
        "by_primary_key": """
            SELECT _seq, old_key, new_key, TRUE AS is_followed
            FROM named_before JOIN named_after USING (_resource, _record_key, step)""",
        "unkeyed": "SELECT * FROM before ANTI JOIN by_primary_key USING (_seq)",
    }


def _by_identifier(earlier: Resolution, later: Resolution, bereft: Resolution) -> str:
    """A table of the heirs by an identifier of the vertices that are `bereft` of a record.

    A vertex that still has its key is its own heir, whoever else carries that value.
    """
    engine = later.engine
    had = engine.table("had", bereft.identifiers(with_found=False))
    sole = """
        SELECT _value, min(_key) AS old_key FROM carriers
        GROUP BY _value HAVING min(_key) = max(_key)"""
    sole = engine.table("sole", with_steps({"carriers": earlier.carriers(had)}, sole))
    carriers = engine.table("carriers", later.carriers(had))
    offers = f"""
        SELECT old_key, _key AS new_key, min(_identifier) AS shared
        FROM {sole} JOIN {carriers} USING (_value) GROUP BY old_key, _key"""
    offers = engine.table("offers", with_steps({}, offers))
    staying = f"SELECT _key, _key FROM {carriers} WHERE _key IN (SELECT _key FROM {had})"
    query = f"SELECT old_key, new_key FROM {offers}"
    doubtful = engine.table("doubtful", f"SELECT new_key AS _key FROM {offers} WHERE shared > 0")
    if engine.count(doubtful):
        # They share no sole value of a more trusted branch, so to have one each is to differ.
        steps = {
            "has": later.of_vertices(doubtful).identifiers(with_found=False),
            "differing": f"""
                SELECT old_key, new_key FROM {offers}
                JOIN has ON has._key = new_key
                JOIN {had} AS had ON had._key = old_key AND had._identifier = has._identifier
                WHERE has._identifier < shared""",
        }
        query = with_steps(steps, f"{query} ANTI JOIN differing USING (old_key, new_key)")
    return engine.table("by_identifier", union_all([query, staying]))


def moves(earlier: Resolution, later: Resolution, pairs: str) -> str:
    """A table of the vertices that another system must hear of, given their `heirs`.

    Each has a row for each heir, or one with NULLs: `old_id`, `old_key`, `new_id`, `new_key`,
    `fate` and the `records` that they share. One that fuses is listed even if it keeps its id.
    """
    count = later.engine.count(pairs)
    rows = f"SELECT old_key, new_key FROM {pairs} WHERE old_key IS NOT NULL AND new_key IS NOT NULL"
    several = "SELECT {0}, count(*) AS size FROM portion GROUP BY {0} HAVING count(*) > 1"
    splits, fusions = (
        _by(k, later, rows, count, several.format(k)) for k in ("old_key", "new_key")
    )
    counted = f"""
        SELECT old_key, new_key, records, fusions.size IS NOT NULL AS is_fused,
          CASE WHEN new_key IS NULL THEN 0 ELSE coalesce(splits.size, 1) END AS heirs
        FROM {pairs} AS pairs
        LEFT JOIN {splits} AS splits USING (old_key)
        LEFT JOIN {fusions} AS fusions USING (new_key)
        WHERE old_key IS NOT NULL"""
    # A vertex that keeps its key keeps its id, unless ids are kept by other rules than before.
    is_stirred = "old_key IS DISTINCT FROM new_key OR heirs > 1 OR is_fused"
    was, now = earlier.vertex, later.vertex
    if was.mode != now.mode or was.stable_ids > now.stable_ids:
        is_stirred = "TRUE"
    steps = {
        "counted": counted,
        "stirred": f"SELECT * FROM counted WHERE {is_stirred}",
        "with_old_ids": earlier.with_ids("SELECT *, old_key AS _key FROM stirred"),
        "renamed": """
            SELECT _id AS old_id, old_key, new_key, new_key AS _key, records, heirs, is_fused
            FROM with_old_ids""",
        "with_new_ids": later.with_ids("SELECT * FROM renamed"),
        "fated": """
            SELECT old_id, old_key, _id AS new_id, new_key, records, heirs,
              CASE WHEN heirs = 0 THEN 'drop' WHEN heirs > 1 THEN 'split'
                WHEN is_fused THEN 'fuse' WHEN old_id <> _id THEN 'move' ELSE 'keep' END AS fate
            FROM with_new_ids""",
    }
    query = with_steps(steps, "SELECT * FROM fated WHERE fate <> 'keep'")
    return later.engine.table("moves", query)
