"""Keep a commit's files few, and after an erasure free of all that it removed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from onefold.engine import Engine
from onefold.engine.sql import literals, parquet, union_all
from onefold.store import Commit, Draft, Part, Shape, StoredTable, tiers

_LARGE_PART = 1_000_000
"""A file of so many fragments is read as fast as a larger one."""


def compacted_parts(engine: Engine, draft: Draft, commit: Commit, erases: bool) -> tuple[Part, ...]:
    """Small files are merged, and stale rows go once they are most of a file."""
    parts: list[Part] = []
    small: dict[Shape, list[Part]] = defaultdict(list)
    for part in commit.parts:
        if part.stale > (0 if erases else 2 * part.rows):
            part = _merged(engine, draft, [part])
        (small[part.shape] if part.rows < _LARGE_PART else parts).append(part)
    for alike in small.values():
        count = tiers.mergeable([part.rows for part in alike])
        if count > 2:  # each merged file needs a new index
            alike[-count:] = [_merged(engine, draft, alike[-count:])]
        parts += alike
    return tuple(parts)


def _merged(engine: Engine, draft: Draft, parts: Sequence[Part]) -> Part:
    queries = []
    for part in parts:
        only_current = f" WHERE _origin IN ({literals(part.origins)})" if part.stale else ""
        queries.append(f"SELECT * FROM {parquet([draft.path(part.file)])}{only_current}")
    tier = tiers.written(engine, draft, union_all(queries))
    origins = sorted({origin for part in parts for origin in part.origins})
    return Part(tier.file, parts[0].shape, tuple(origins), tier.rows)


def without_past(engine: Engine, draft: Draft, table: StoredTable, number: int) -> StoredTable:
    """A table with no feed, and with no row that a later tier replaced."""
    flat = {
        name: tiers.flattened(engine, draft, found, tiers.key_of(table, name))
        for name, found in table.tiers.items()
    }
    return replace(table, tiers=flat, feed=(), based_at=number)
