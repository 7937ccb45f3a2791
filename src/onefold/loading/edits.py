"""Tell a rotated file that was edited from a new one that has taken its name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import msgspec

from onefold.engine import Engine
from onefold.engine.sql import column, literal, parquet, union_all, with_steps
from onefold.loading.updates import Update
from onefold.store import Draft, Origin, Part


class Edit(msgspec.Struct, frozen=True):
    old: Origin
    update: Update
    """The file, which was read as a new origin."""
    lost_rows: int


def edits(
    engine: Engine,
    draft: Draft,
    missed: Sequence[Origin],
    updates: Sequence[Update],
    parts: Sequence[Part],
) -> Iterator[Edit]:
    """The new files that have all the rows of their namesake, or half of them in the same order.

    Rows alone would not tell, since a log's visitors may do each day what they did the day before.
    """
    namesakes = {origin.name: origin for origin in missed if origin.is_rotated}
    for update in updates:
        if update.old or not (old := namesakes.get(update.new.name)):
            continue
        was = [p for p in draft.commit.parts if old.id in p.origins and draft.is_whole(p.file)]
        now = [part for part in parts if update.new.id in part.origins]
        if not (was and now):
            continue
        # The manifest may have gained or lost a property in the same run.
        fields = _fields(was) & _fields(now)
        earlier = engine.table("earlier_rows", _rows(draft, was, old, fields))
        later = engine.table("later_rows", _rows(draft, now, update.new, fields))
        lost_rows, lost_pairs = (
            engine.count(f"(SELECT {names} FROM {earlier} EXCEPT ALL SELECT {names} FROM {later})")
            for names in ("digest", "digest, previous")
        )
        kept_pairs = engine.count(earlier) - lost_pairs
        # One edited row breaks two pairs.
        if not lost_rows or kept_pairs >= max(1, lost_pairs - 2):
            yield Edit(old, update, lost_rows)


def _fields(parts: Sequence[Part]) -> set[tuple[str, str]]:
    return {(part.shape.source.type, name) for part in parts for name in part.shape.fields}


def _rows(draft: Draft, parts: Sequence[Part], origin: Origin, fields: set[tuple[str, str]]) -> str:
    """The `digest` of what each row says in some types' fields, and that of the `previous` row."""
    cells = []
    for part in parts:
        type = part.shape.source.type
        texts = [
            f"{literal(f' {name}=')} || {column(name)}"
            for name in sorted(part.shape.fields)
            if (type, name) in fields
        ]
        cells.append(
            f"SELECT _row, concat({', '.join([literal(type), *texts])}) AS said"
            f" FROM {parquet([draft.path(part.file)])} WHERE _origin = {origin.id}"
        )
    steps = {
        "cells": union_all(cells),
        "digests": "SELECT _row, sum(md5_number_lower(said)) AS digest FROM cells GROUP BY _row",
    }
    query = "SELECT digest, lag(digest) OVER (ORDER BY _row) AS previous FROM digests"
    return with_steps(steps, query)
