"""Where each vertex of one commit goes in the next.

A vertex is an heir of an earlier one if they share a record. Where a record has gone, an identifier
that led to that vertex alone makes an heir too, unless the two differ in a more trusted branch.
"""

from __future__ import annotations

from collections.abc import Collection

from onefold.engine.sql import literals, union_all, with_steps
from onefold.resolve import Records, Resolution

FATES = ("keep", "move", "split", "fuse", "drop")
_PLACE = "_origin, _row, _at // _width AS step, _at % _width AS position"


def heirs(earlier: Resolution, later: Resolution, same_rows: Collection[int]) -> str:
    """A table of each `old_key` with each `new_key`, and the `records` that they share.

    `new_key` is NULL for a vertex without an heir. `same_rows` are the origins whose rows stand
    where they stood.
    """
    engine = later.engine
    followed = engine.table("followed", _by_record(earlier, later, same_rows))
    bereft = engine.table("bereft", f"SELECT old_key FROM {followed} WHERE NOT is_followed")
    found = [f"SELECT old_key, new_key, records FROM {followed} WHERE is_followed"]
    if engine.count(bereft):
        found.append(_by_identifier(earlier, later, bereft))
        found.append(f"SELECT old_key, CAST(NULL AS VARCHAR), 0 FROM {bereft}")
    steps = {
        "found": union_all(found),
        "pairs": """
            SELECT old_key, new_key, CAST(sum(records) AS BIGINT) AS records
            FROM found GROUP BY old_key, new_key""",
    }
    query = """
        SELECT * FROM pairs WHERE new_key IS NOT NULL
        UNION ALL
        SELECT old_key, max(new_key), max(records) FROM pairs
        GROUP BY old_key HAVING count(new_key) = 0"""
    table = engine.table("heirs", with_steps(steps, query))
    engine.drop(followed, bereft)
    return table


def _by_record(earlier: Resolution, later: Resolution, same_rows: Collection[int]) -> str:
    """Each `old_key` with the `new_key` that some of its `records` have now.

    A record `is_followed` by its place if its origin's rows are the same, else by its primary
    key. One with neither goes with the group that it would be in today, if there is one.
    """
    old, new = earlier.records.fragments, later.records.fragments
    stays = f"_origin IN ({literals([-1, *same_rows])})"
    steps = {
        "old_members": earlier.members(),
        "new_members": later.members(),
        "before": f"""
            SELECT _seq, _resource, {_PLACE}, _key AS old_key
            FROM old_members WHERE _key IS NOT NULL""",
        "after": f"SELECT _resource, {_PLACE}, _own_key, _key AS new_key FROM new_members",
    }
    by_place = """
        SELECT old_key, new_key, after._row IS NOT NULL AS is_followed
        FROM unkeyed LEFT JOIN after USING (_origin, _row, step, position)"""
    ways = [f"{by_place} WHERE {stays}"]
    steps["unkeyed"] = "SELECT * FROM before"
    if old.row_keys(earlier.records.parts()) and new.row_keys(later.records.parts()):
        steps = {name: sql for name, sql in steps.items() if name != "unkeyed"}
        steps |= _by_primary_key(old.primary_keys(), new.primary_keys())
        ways.append("SELECT old_key, new_key, is_followed FROM by_primary_key")
    if changed := [p for p in earlier.records.parts() if not set(p.origins) <= set(same_rows)]:
        steps["rekeyed"] = Records(old, later.vertex).keyed(changed)
        steps["groups"] = "SELECT DISTINCT _own_key, new_key FROM after"
        steps["changed"] = f"SELECT _seq, old_key FROM unkeyed WHERE NOT {stays}"
        ways.append("""
            SELECT old_key, new_key, new_key IS NOT NULL FROM changed
            JOIN rekeyed USING (_seq) LEFT JOIN groups USING (_own_key)""")
    steps["ways"] = union_all(with_steps({}, way) for way in ways)
    query = """
        SELECT old_key, new_key, is_followed, count(*) AS records
        FROM ways GROUP BY old_key, new_key, is_followed"""
    return with_steps(steps, query)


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
        "by_primary_key": """
            SELECT _seq, old_key, new_key, TRUE AS is_followed
            FROM named_before JOIN named_after USING (_resource, _record_key, step)""",
        "unkeyed": "SELECT * FROM before ANTI JOIN by_primary_key USING (_seq)",
    }


def _by_identifier(earlier: Resolution, later: Resolution, bereft: str) -> str:
    """The heirs by an identifier of the vertices that are `bereft` of a record."""
    engine = later.engine
    had = {"identifiers": earlier.identifiers(with_found=False)}
    own = f"SELECT * FROM identifiers WHERE _key IN (SELECT old_key FROM {bereft})"
    own = engine.table("had", with_steps(had, own))
    sole = f"""
        SELECT _value, min(_key) AS old_key FROM identifiers
        WHERE _value IN (SELECT _value FROM {own})
        GROUP BY _value HAVING min(_key) = max(_key)"""
    sole = engine.table("sole", with_steps(had, sole))
    has = {"identifiers": later.identifiers(with_found=False)}
    offers = f"""
        SELECT old_key, _key AS new_key, min(_identifier) AS shared
        FROM {sole} JOIN identifiers USING (_value) GROUP BY old_key, _key"""
    offers = engine.table("offers", with_steps(has, offers))
    steps = has | {
        "trusted": f"""
            SELECT old_key, new_key, shared, _identifier, _value
            FROM {offers} JOIN identifiers ON _key = new_key WHERE _identifier < shared""",
        # They share no sole value of a more trusted branch, so to have one each is to differ.
        "differing": f"""
            SELECT old_key, new_key
            FROM trusted JOIN {own} AS had
              ON had._key = old_key AND had._identifier = trusted._identifier""",
    }
    query = f"""
        SELECT old_key, new_key, 0 FROM {offers} ANTI JOIN differing USING (old_key, new_key)
        UNION ALL
        SELECT _key, _key, 0 FROM identifiers WHERE _key IN (SELECT old_key FROM {bereft})"""
    return with_steps(steps, query)


def moves(earlier: Resolution, later: Resolution, pairs: str) -> str:
    """A table of the vertices that another system must hear of, given their `heirs`.

    Each has a row for each heir, or one with NULLs: `old_id`, `old_key`, `new_id`, `new_key`,
    `fate` and the `records` that they share. One that fuses is listed even if it keeps its id.
    """
    steps = {
        "counted": f"""
            SELECT *, count(new_key) OVER (PARTITION BY old_key) AS heirs,
              count(*) OVER (PARTITION BY new_key) AS parents
            FROM {pairs} WHERE old_key IN (SELECT old_key FROM stirred)
              OR new_key IN (SELECT new_key FROM stirred)""",
        "with_old_ids": earlier.with_ids("SELECT *, old_key AS _key FROM counted"),
        "renamed": """
            SELECT _id AS old_id, old_key, new_key, new_key AS _key, records, heirs, parents
            FROM with_old_ids""",
        "with_new_ids": later.with_ids("SELECT * FROM renamed"),
        "fated": """
            SELECT old_id, old_key, _id AS new_id, new_key, records, heirs,
              CASE WHEN heirs = 0 THEN 'drop' WHEN heirs > 1 THEN 'split'
                WHEN parents > 1 THEN 'fuse' WHEN old_id <> _id THEN 'move' ELSE 'keep' END AS fate
            FROM with_new_ids""",
    }
    # A vertex that keeps its key keeps its id, unless ids are kept by other rules than before.
    is_stirred = "old_key IS DISTINCT FROM new_key"
    if (
        earlier.vertex.mode != later.vertex.mode
        or earlier.vertex.stable_ids > later.vertex.stable_ids
    ):
        is_stirred = "TRUE"
    stirred = later.engine.table("stirred", f"SELECT * FROM {pairs} WHERE {is_stirred}")
    steps = {"stirred": f"SELECT * FROM {stirred}"} | steps
    return later.engine.table(
        "moves", with_steps(steps, "SELECT * FROM fated WHERE fate <> 'keep'")
    )
