"""Fold one type's records into its vertices, and count what became of them."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

from onefold.engine.portions import write_grouped
from onefold.engine.sql import case, column, parquet, select, with_steps
from onefold.fold.grouping import grouping_of
from onefold.fold.keep import Folded, folded
from onefold.fold.traits import Traits, survey
from onefold.fold.types import Typing
from onefold.resolve import Resolution, suspects
from onefold.store import Tier

_FEW_CELLS = 300_000


def survey_vertices(resolution: Resolution, open_fields: Collection[str]) -> Traits:
    return survey(resolution.engine, resolution.statements(), resolution.vertex, open_fields)


def fold_vertices(resolution: Resolution, typing: Typing, path: Path) -> Folded:
    """Write `_id`, a column for each property, `_branch`, and `_records`, the number behind it."""
    records, examples = resolution.records, []
    for end, parts in resolution.finders.items():
        examples.append(resolution.first_ambiguous(end, None, records.keyed(parts), "_seq"))
    rows = Tier(path.name, _write_vertices(resolution, typing, path))

    counts: dict[str, Any] = dict(resolution.counts)
    keyed = counts.pop("keyed", None)
    if keyed is None:
        query = f"SELECT _branch, sum(_records) FROM {parquet([path])} GROUP BY _branch"
        keyed = dict(resolution.engine.rows(query))
    counts["records"] = records.fragments.count(records.parts())
    counts["vertices"] = rows.rows
    counts["branches"] = {b.id: keyed.get(i, 0) for i, b in enumerate(resolution.vertex.branches)}
    counts["dropped"] = counts["records"] - sum(keyed.values())
    return Folded(rows, counts | _found_counts(resolution), next(filter(None, examples), None))


def _write_vertices(resolution: Resolution, typing: Typing, path: Path) -> int:
    records, vertex = resolution.records, resolution.vertex
    grouping = grouping_of(resolution, typing)
    tallies = {
        "_branch": "min(_branch)",
        "_records": "count(_branch)",
        "_variety": suspects.variety(records),
    }
    columns = {column(name): grouping.settled.get(name, column(name)) for name in vertex.fields}
    columns |= {name: name for name in tallies}
    chosen = {name: prop for name, prop in vertex.fields.items() if name not in grouping.settled}
    group = {name: name for name in grouping.columns}
    extra = {name: sql for name, sql in tallies.items() if name not in group}

    def query(rows: str) -> str:
        grouped = folded(rows, group, chosen, typing, "last", extra)
        keyed = (
            f"SELECT {select(columns | {'_key': grouping.key})}\nFROM grouped WHERE _records > 0"
        )
        steps = {"vertices": resolution.with_ids(with_steps({"grouped": grouped}, keyed))}
        return with_steps(steps, f"SELECT _id, {', '.join(columns)}\nFROM vertices")

    if vertex.branches and records.cells > _FEW_CELLS and not _has_plain_keys(resolution):
        resolution.engine.enable_python()  # keys are spelt last, so a second try would redo it all
    # Dropped records form one group that goes afterwards: a filter would compute each key twice.
    said = {"statements": resolution.statements(with_dropped=True)}
    claims = grouping.columns | _claims(resolution, typing)
    rows = with_steps(said, f"SELECT {select(claims)}\nFROM statements")
    is_text = set(typing.columns.values()) <= {"VARCHAR"}  # which Spark reads in compact form too
    return write_grouped(resolution.engine, rows, list(group), records.cells, query, path, is_text)


def _has_plain_keys(resolution: Resolution) -> bool:
    keys = set(resolution.vertex.primary_fields)
    shapes = (part.shape for part in resolution.records.parts())
    return all(keys.intersection(shape.fields) <= set(shape.plain) for shape in shapes)


def _claims(resolution: Resolution, typing: Typing) -> dict[str, str]:
    """The columns that the fold reads."""
    vertex = resolution.vertex
    read = ["_seq", "_resource", "_branch", *map(column, vertex.fields)]
    kinds = (column(field, "k") for field in vertex.fields)
    read += [kind for kind in kinds if any(kind in value.sql for value in typing.values.values())]
    columns = {name: name for name in read}
    if not vertex.branches and "joins" in resolution.relations:
        for name in map(column, vertex.primary_fields):  # a joined group cannot contradict the id
            columns[name] = case([("_own_key = _key", name)])
    return columns


def _found_counts(resolution: Resolution) -> dict[str, int]:
    records = resolution.records
    counts = {"attached": 0, "unresolved": 0, "ambiguous": 0, "empty_finds": 0}
    for end, parts in resolution.finders.items():
        query = f"""
            SELECT count(DISTINCT _seq), count(DISTINCT CASE WHEN _id IS NOT NULL THEN _seq END),
              count(CASE WHEN _matches = 0 THEN 1 END)
            FROM finding JOIN {resolution.matches(end)} USING (_seq)"""
        finding = {"finding": records.fragments.select(parts, ())}
        keyed, attached, unresolved = records.engine.row(with_steps(finding, query))
        counts["attached"] += attached
        counts["unresolved"] += unresolved
        counts["ambiguous"] += keyed - attached - unresolved
        counts["empty_finds"] += records.fragments.count(parts) - keyed
    return counts
