"""A relation kept in several files, so that a small change writes a small file.

The first tier holds rows. Each later one holds the rows that replace those with the same key, and
marks with `_removed` the keys that have none any more.
"""

from __future__ import annotations

from collections.abc import Sequence

from onefold.engine import Engine
from onefold.engine.sql import all_of, column, parquet, union_all, with_steps
from onefold.store.commit import StoredTable, Tier, Tiers
from onefold.store.snapshots import Draft, Snapshot

_KEYS = {
    "joins": ["_own_key"],
    "refusals": ["_branch", "_value"],
    "holds": ["number", "side", "_own_key"],
    "takeouts": ["number", "_value"],
    "overruled": ["number"],
    "ids": ["_key"],
}
_GROWTH = 4
"""Each file is kept this many times as large as the next, so their number is a logarithm."""


def key_of(table: StoredTable, name: str = "rows") -> list[str]:
    """The columns that tell apart the rows of one of a table's relations."""
    if name != "rows":
        return _KEYS[name]
    if table.is_edge:
        return ["_source", "_target", "_relation", *map(column, table.identity)]
    return ["_id"]


def same_key(key: Sequence[str], first: str, second: str) -> str:
    """The condition that rows of two relations have one key. Parts of an edge's may be NULL."""
    return all_of(f"{first}.{name} IS NOT DISTINCT FROM {second}.{name}" for name in key)


def relation_of(snapshot: Snapshot, table: StoredTable, name: str = "rows") -> str:
    """The current rows of one of a table's relations, to stand after FROM."""
    return current(snapshot, table.tiers[name], key_of(table, name))


def current(snapshot: Snapshot, tiers: Tiers, key: Sequence[str]) -> str:
    base = parquet([snapshot.path(tiers[0].file)])
    if len(tiers) == 1:
        return base
    query = with_steps(
        {"changed": latest(snapshot, tiers[1:], key)},
        f"""
        SELECT * FROM {base} AS base ANTI JOIN changed ON {same_key(key, "base", "changed")}
        UNION ALL
        SELECT * EXCLUDE (_removed) FROM changed WHERE NOT _removed
        """,
    )
    return f"({query})"


def latest(snapshot: Snapshot, tiers: Tiers, key: Sequence[str]) -> str:
    """The last word on each key in some later tiers, with `_removed`."""
    files = [parquet([snapshot.path(tier.file)]) for tier in tiers]
    if len(files) == 1:
        return f"SELECT * FROM {files[0]}"
    stacked = union_all(f"SELECT *, {i} AS _tier FROM {file}" for i, file in enumerate(files))
    ranked = f"""
        SELECT *, row_number() OVER (PARTITION BY {", ".join(key)} ORDER BY _tier DESC) AS _rank
        FROM stacked"""
    return with_steps(
        {"stacked": stacked, "ranked": ranked},
        "SELECT * EXCLUDE (_tier, _rank) FROM ranked WHERE _rank = 1",
    )


def appended(snapshot: Snapshot, tiers: Tiers) -> str:
    """The rows of a relation that only grows, and so has no key."""
    return parquet(snapshot.path(tier.file) for tier in tiers)


def written(engine: Engine, draft: Draft, query: str) -> Tier:
    path = draft.new_file()
    return Tier(path.name, engine.write(query, path))


def mergeable(sizes: Sequence[int]) -> int:
    """How many of the last files to merge into one; 1 means that all may stay."""
    count, total = 1, sizes[-1]
    while count < len(sizes) and sizes[-count - 1] < _GROWTH * total:
        count += 1
        total += sizes[-count]
    return count


def replacing(engine: Engine, draft: Draft, tiers: Tiers, key: Sequence[str], new: Tier) -> Tiers:
    """The tiers with one more, compacted."""
    if not new.rows:
        return tiers
    tiers = (*tiers, new)
    base, *later = tiers
    # A reader pays for each row of a later tier several times over.
    if sum(tier.rows for tier in later) * 16 > base.rows:
        return flattened(engine, draft, tiers, key)
    count = mergeable([tier.rows for tier in later])
    if count == 1:
        return tiers
    return (*tiers[:-count], written(engine, draft, latest(draft, tiers[-count:], key)))


def flattened(engine: Engine, draft: Draft, tiers: Tiers, key: Sequence[str]) -> Tiers:
    """One tier, with no trace of the rows that were replaced."""
    if len(tiers) == 1:
        return tiers
    return (written(engine, draft, f"SELECT * FROM {current(draft, tiers, key)}"),)


def appending(engine: Engine, draft: Draft, tiers: Tiers, new: Tier) -> Tiers:
    """The tiers of a relation that only grows, with one more, compacted."""
    if not new.rows:
        return tiers
    tiers = (*tiers, new)
    count = mergeable([tier.rows for tier in tiers])
    if count == 1:
        return tiers
    merged = written(engine, draft, f"SELECT * FROM {appended(draft, tiers[-count:])}")
    return (*tiers[:-count], merged)
