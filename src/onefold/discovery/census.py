"""Count a key over every row: its blanks, its duplicates and the values that resources share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from onefold.discovery.datasets import Dataset
from onefold.discovery.findings import Duplicate, Uniqueness
from onefold.discovery.normalisation import Part
from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import any_of, case, union_all
from onefold.identity.keys import natural_key

LISTED = 10


def tolerated(filled: float) -> float:
    """How many duplicates are "a few": 2% of a small table, and towards 0.5% of a large one."""
    return min(filled / 50, 10 + filled / 200)


@dataclass(frozen=True)
class Census:
    uniqueness: dict[str, Uniqueness]
    shared: int
    """The values that more than one resource holds."""
    matched_rows: str
    """A query for the first two resources: `left_row` and `right_row`."""

    @property
    def fault(self) -> str | None:
        """Why these columns are not unique, if they are not."""
        repeating = [name for name, found in self.uniqueness.items() if not _is_unique(found)]
        if not repeating:
            return None
        found = self.uniqueness[repeating[0]]
        return (
            f"not unique in {repeating[0]}: {found.distinct:,} values in"
            f" {found.rows - found.blanks:,} rows"
        )

    @property
    def coverage(self) -> float:
        """The share of rows that have the key, in the resource where fewest do."""
        return min(1 - found.blanks / max(found.rows, 1) for found in self.uniqueness.values())


def _is_unique(found: Uniqueness) -> bool:
    filled = found.rows - found.blanks
    # A row that was exported twice is one thing, unless such rows are all there is to the table.
    copies = found.copies if found.distinct >= 0.8 * filled else 0
    return found.duplicates - copies <= tolerated(filled)


def keyed_rows(parts: Sequence[Part], dataset: Dataset) -> str:
    """A query for each `row`'s `key`, and its cells."""
    q = Layers(f"SELECT rowid AS row, * FROM {dataset.table}")
    texts = {str(place): part[dataset].text(q) for place, part in enumerate(parts)}
    cells = {column.sql: column.sql for column in dataset.columns.values()}
    return q.query({"row": "row", "key": natural_key(list(texts), texts), **cells})


def take_census(engine: Engine, parts: Sequence[Part]) -> Census:
    datasets = list(parts[0])
    rows = union_all(
        f"SELECT {side} AS side, row, key FROM ({keyed_rows(parts, dataset)})"
        for side, dataset in enumerate(datasets)
    )
    sides = range(len(datasets))
    tallies = ", ".join(
        f"count_if(side = {s})::BIGINT AS n{s}, min(CASE WHEN side = {s} THEN row END) AS row{s}"
        for s in sides
    )
    repeats = case([(any_of(f"n{side} > 1" for side in sides), "key")])
    groups = engine.table(
        "keys",
        f"SELECT {tallies}, {repeats} AS repeated FROM ({rows}) WHERE key IS NOT NULL GROUP BY key",
    )
    holders = " + ".join(f"sign(n{side})" for side in sides)
    counts = ", ".join(f"sum(n{side}), count(row{side})" for side in sides)
    shared, *found = (
        number or 0
        for number in engine.row(f"SELECT count_if({holders} > 1), {counts} FROM {groups}")
    )
    uniqueness = {}
    for side, dataset in enumerate(datasets):
        filled, distinct = found[2 * side : 2 * side + 2]
        counted = Uniqueness(
            dataset.rows, distinct, dataset.rows - filled, filled - distinct, 0, [], []
        )
        repeated = f"SELECT repeated FROM {groups} WHERE n{side} > 1"
        uniqueness[dataset.name] = _listed(engine, counted, keyed_rows(parts, dataset), repeated)
    matched = f"(SELECT row0 AS left_row, row1 AS right_row FROM {groups} WHERE n0 * n1 > 0)"
    return Census(uniqueness, shared, matched)


def _listed(engine: Engine, counted: Uniqueness, keyed: str, repeated: str) -> Uniqueness:
    """Add the first blanks and duplicates, and count the duplicates that are copies."""
    if counted.blanks:
        blank = f"SELECT row + 1 FROM ({keyed}) WHERE key IS NULL ORDER BY row LIMIT {LISTED}"
        counted = replace(counted, blank_rows=[row for (row,) in engine.rows(blank)])
    if not counted.duplicates:
        return counted
    with engine.temporary():
        repeating = engine.table("repeating", f"SELECT * FROM ({keyed}) WHERE key IN ({repeated})")
        first = engine.rows(
            f"SELECT key, min(row + 1, {LISTED}) AS rows FROM {repeating}"
            f" GROUP BY key ORDER BY rows LIMIT {LISTED}"
        )
        different = engine.count(f"(SELECT DISTINCT * EXCLUDE (row) FROM {repeating})")
        copies = engine.count(repeating) - different
    return replace(counted, copies=copies, duplicate_values=[Duplicate(*each) for each in first])
