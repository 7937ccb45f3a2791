"""The tables that go with a store's graph: its records, and the ids that were retired."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from onefold.engine.sql import column, identifier, literals, parquet
from onefold.targets.view import Elements, GraphView

RECORDS = "_records"
RETIRED_IDS = "_retired_ids"
_COLUMNS = {
    RECORDS: {
        **dict.fromkeys(["type", "id", "resource", "origin"], "VARCHAR"),
        "row": "BIGINT",
        "key": "VARCHAR",
    },
    RETIRED_IDS: dict.fromkeys(["type", "old_id", "new_id"], "VARCHAR"),
}
JOINED_ON = {RECORDS: ["id", "key"], RETIRED_IDS: ["old_id"]}
"""The columns that a database should index."""


@dataclass(frozen=True)
class SideTable(Elements):
    """Rows that have no id of their own, and that come in order."""

    @property
    def ids(self) -> list[str]:
        return []

    def ordered(self, columns: str) -> str:
        return f"SELECT {columns} FROM {self.rows}"


def records(view: GraphView, types: Collection[str] = ()) -> SideTable:
    return _side_table(view, RECORDS, view.past.records(), types)


def retired_ids(view: GraphView, since: int | None = 0, types: Collection[str] = ()) -> SideTable:
    return _side_table(view, RETIRED_IDS, view.past.id_map(since), types)


def _side_table(view: GraphView, name: str, query: str, types: Collection[str]) -> SideTable:
    columns = _COLUMNS[name]
    cells = (f"CAST({identifier(n)} AS {type}) AS {column(n)}" for n, type in columns.items())
    query = f"SELECT {', '.join(cells)} FROM ({query})"
    if types:
        query += f" WHERE type IN ({literals(kind.name for kind in view.only(types).elements)})"
    return SideTable(name, None, None, f"({query}) AS elements", columns, 0, view.commit)


def as_vertices(view: GraphView, table: SideTable) -> Elements:
    """With a digest of each row for its id, a push treats the table as any other."""
    path = view.engine.scratch / view.engine.name("side")
    whole_row = ", ".join(map(column, table.properties))
    count = view.engine.write(
        f"""
        WITH different AS (SELECT DISTINCT * FROM {table.rows})
        SELECT md5(json_array({whole_row})) AS _id, * FROM different""",
        path,
    )
    rows = f"{parquet([path])} AS elements"
    return Elements(table.name, None, None, rows, table.properties, count, table.version)
