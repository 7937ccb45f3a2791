"""Narrow two resolutions to the vertices that differ, so that following ids costs what moved."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from onefold.engine.portions import grouped_table
from onefold.engine.sql import case, literals, union_all, with_steps
from onefold.resolve import Resolution
from onefold.store import Part


def touched_keys(earlier: Resolution, later: Resolution, same_rows: Collection[int]) -> str:
    """A table of each `_key` whose vertex may have gained or lost a group, or a named record."""
    engine = later.engine
    groups = [_regrouped(earlier, later, same_rows), *_rejoined(earlier, later)]
    if "ids" in earlier.relations and not later.vertex.stable_ids:
        groups.append(f"SELECT _key AS _own_key FROM {earlier.relations['ids']}")
    table = engine.table("touched_groups", union_all(groups))
    found = [
        engine.table("touched", side.with_keys(f"SELECT * FROM {table}"))
        for side in (earlier, later)
    ]
    return engine.table("touched", union_all(f"SELECT _key FROM {each}" for each in found))


def _regrouped(earlier: Resolution, later: Resolution, same_rows: Collection[int]) -> str:
    """The `_own_key` of the records that one side has under it, and the other has not."""
    common: set[Part] = set()
    formats = {side.records.fragments.commit.format for side in (earlier, later)}
    is_taken_out = earlier.records.taken_out or later.records.taken_out
    if earlier.vertex == later.vertex and len(formats) == 1 and not is_taken_out:
        common = set(earlier.records.parts()) & set(later.records.parts())
    queries, rows = [], 0
    for number, side in enumerate((earlier, later)):
        # A row elsewhere may have superseded any record that has a primary key.
        has_keys = side.records.fragments.row_keys
        parts = [part for part in side.records.parts() if part not in common or has_keys([part])]
        queries.append(_marked(side, parts, same_rows, number))
        rows += sum(part.rows for part in parts)
    query = """
        SELECT min(_own_key) AS _own_key FROM portion GROUP BY mark HAVING min(side) = max(side)"""
    table = grouped_table(later.engine, "regrouped", union_all(queries), ["mark"], 2 * rows, query)
    return f"SELECT * FROM {table}"


def _marked(
    side: Resolution, parts: Sequence[Part], same_rows: Collection[int], number: int
) -> str:
    """Each record's `_own_key`, and a `mark` of that together with what the record is known by."""
    steps, rows = {"keyed": side.records.keyed(parts)}, "keyed"
    place = "concat(_origin, ':', _row, ':', _at // _width, ':', _at % _width)"
    name = case([(f"_origin IN ({literals([-1, *same_rows])})", place)])
    if side.records.fragments.row_keys(parts):
        steps["primary_keys"] = side.records.fragments.primary_keys()
        rows += " LEFT JOIN primary_keys USING (_origin, _row)"
        name = f"concat({name}, ':', _resource, ':', _at // _width, ':', _record_key)"
    query = f"""
        SELECT CAST(fingerprint(concat({name}, chr(31), _own_key)) AS VARCHAR) AS mark, _own_key,
          {number} AS side
        FROM {rows} WHERE _branch IS NOT NULL"""
    return with_steps(steps, query)


def _rejoined(earlier: Resolution, later: Resolution) -> list[str]:
    """The `_own_key` of the groups that are not joined as they were."""
    joins = [side.relations["joins"] for side in (earlier, later) if "joins" in side.relations]
    if not joins:
        return []
    engine, both = later.engine, union_all(f"SELECT _own_key, _key FROM {each}" for each in joins)
    query = "SELECT _own_key FROM portion GROUP BY _own_key, _key HAVING count(*) = 1"
    cells = 3 * sum(map(engine.count, joins))
    return [f"SELECT * FROM {grouped_table(engine, 'rejoined', both, ['_own_key'], cells, query)}"]
