"""What each commit changed in a table, and those changes netted over several commits.

A table's feed has the key of each row that changed, the `_commit`, and `_was`: a digest of the
row as it had been, or NULL if there was none. The rows themselves are in the table.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onefold.engine import Engine
from onefold.engine.portions import grouped_table
from onefold.engine.sql import NO_TEXT, any_of, case, column, literal, select, union_all, with_steps
from onefold.errors import StoreError
from onefold.store import tiers
from onefold.store.commit import StoredTable
from onefold.store.snapshots import Snapshot


def differences(
    engine: Engine,
    earlier: str,
    later: str,
    key: Sequence[str],
    was: Mapping[str, str],
    now: Mapping[str, str],
) -> str:
    """A table of the keys whose properties differ in two relations, with `_change` and `_was`.

    `was` and `now` give each property's type.
    """
    names, new_digest = ", ".join(key), _digest("side", now)
    cells = (engine.count(earlier) + engine.count(later)) * (len(key) + 1)
    # A new key needs no digest, and after a rekey most are new. To tell takes memory.
    if engine.is_local and engine.portions(cells) <= 1:
        may_be_known = f"hash({names}) IN (SELECT hash({names}) FROM {earlier})"
        new_digest = case([(may_be_known, new_digest)], "''")
    both = [
        f"SELECT {names}, {_digest('side', was)} AS old_digest, {NO_TEXT} AS new_digest"
        f"\nFROM {earlier} AS side",
        f"SELECT {names}, {NO_TEXT} AS old_digest, {new_digest} AS new_digest"
        f"\nFROM {later} AS side",
    ]
    fates = [("count(old_digest) = 0", "'added'"), ("count(new_digest) = 0", "'removed'")]
    query = f"""
        SELECT {names}, {case(fates, "'updated'")} AS _change, min(old_digest) AS _was
        FROM portion GROUP BY {names}
        HAVING min(old_digest) IS DISTINCT FROM min(new_digest)"""
    return grouped_table(engine, "differences", union_all(both), key, cells, query)


def feed_rows(differences: str, key: Sequence[str], commit: int) -> str:
    return f"SELECT {', '.join(key)}, CAST({commit} AS BIGINT) AS _commit, _was FROM {differences}"


def tier_rows(earlier: str, later: str, key: Sequence[str], names: Sequence[str]) -> str:
    """The tier that turns one relation into another; both have the columns of these `names`."""
    columns = {name: f"later.{name}" for name in names}
    columns |= {name: f"coalesce(later.{name}, earlier.{name})" for name in key}
    columns["_removed"] = "_is_new IS NULL"
    tests = [f"earlier.{name} IS DISTINCT FROM later.{name}" for name in names if name not in key]
    steps = {
        "earlier": f"SELECT *, TRUE AS _is_old FROM {earlier}",
        "later": f"SELECT *, TRUE AS _is_new FROM {later}",
    }
    joined = f"earlier FULL JOIN later ON {tiers.same_key(key, 'earlier', 'later')}"
    differs = any_of(["_is_old IS NULL", "_is_new IS NULL", *tests])
    return with_steps(steps, f"SELECT {select(columns)}\nFROM {joined}\nWHERE {differs}")


def changes_since(snapshot: Snapshot, table: StoredTable, since: int) -> str:
    """The rows that differ from those of an earlier commit, each with its `_change`.

    It has the table's key and properties; of a row that was removed, only the key.
    """
    commit, key = snapshot.commit, tiers.key_of(table)
    properties = [name for name in map(column, table.columns) if name not in key]
    if since == 0:
        names = ", ".join([*key, *properties])
        return f"SELECT {names}, 'added' AS _change FROM {tiers.relation_of(snapshot, table)}"
    if not 0 < since <= commit.number:
        raise StoreError(f"there is no commit {since}; the last is {commit.number}")
    if since < commit.feed_since:
        raise StoreError(
            f"the changes reach back to commit {commit.feed_since} only, not to {since}; "
            "take the whole graph, and the changes from then on"
        )
    later = table.tiers["rows"][1:]
    if since < table.based_at or not later:
        today = f"SELECT * FROM {tiers.relation_of(snapshot, table)}"
    else:  # all that changed since is in the later tiers
        changed = {"changed": tiers.latest(snapshot, later, key)}
        today = with_steps(changed, "SELECT * FROM changed WHERE NOT _removed")
    if not table.feed:
        names = ", ".join([*key, *properties])
        return with_steps({"today": today}, f"SELECT {names}, '' AS _change FROM today WHERE FALSE")
    columns = {name: f"touched.{name}" for name in key} | {n: f"present.{n}" for n in properties}
    columns["_change"] = case([("_was = ''", "'added'"), ("_is_here", "'updated'")], "'removed'")
    steps = {
        "touched": f"""
            SELECT {", ".join(key)}, arg_min(coalesce(_was, ''), _commit) AS _was
            FROM {tiers.appended(snapshot, table.feed)} WHERE _commit > {since}
            GROUP BY {", ".join(key)}""",
        "today": today,
        "present": "SELECT *, TRUE AS _is_here FROM today",
    }
    query = f"""
        SELECT {select(columns)}
        FROM touched LEFT JOIN present ON {tiers.same_key(key, "touched", "present")}
        WHERE _was <> {case([("_is_here", _digest("present", table.columns))], "''")}"""
    return with_steps(steps, query)


def _digest(row: str, types: Mapping[str, str]) -> str:
    """Of a row's properties that have values, with their names and types."""
    cells = []
    for name in sorted(types):
        text = f"CAST({row}.{column(name)} AS VARCHAR)"
        label = literal(f"{name}:{types[name]}:")
        cells.append(f"{label} || CAST(strlen({text}) AS VARCHAR) || ':' || {text}")
    return f"md5(concat({', '.join([literal('row'), *cells])}))"
