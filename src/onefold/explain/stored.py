"""One commit's relations, cut down to what a question needs where an index can do that."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.engine.sql import column, literals
from onefold.errors import OnefoldError, unknown
from onefold.found import Found
from onefold.manifest import Manifest, Vertex
from onefold.resolve import Fragments, Resolution, Rules, rules_of, stored_resolution
from onefold.store import Snapshot, StoredTable, tiers
from onefold.targets.text import json_of, strict_json

if TYPE_CHECKING:
    from onefold.index import Narrowing

MOST_SCANNED = 100_000
"""So many fragments take less time to scan than the index's libraries take to import."""
MOST_NARROWED = 2_000
_PLAIN_TYPES = ("VARCHAR", "VARCHAR[]", "BIGINT", "BOOLEAN")


class Relations:
    """If the index cannot be written, as in a read-only folder, the whole relations serve."""

    def __init__(self, engine: Engine, snapshot: Snapshot) -> None:
        self.engine = engine
        self.snapshot = snapshot
        self.manifest = Manifest.from_data(snapshot.commit.manifest)
        self.tables = {t.type: t for t in snapshot.commit.tables if not t.is_edge}
        self.fragments = Fragments(engine, self.manifest, snapshot.commit, snapshot.path)
        self.is_large = sum(part.rows for part in snapshot.commit.parts) > MOST_SCANNED
        self._whole: dict[str, Resolution] = {}
        self._rules: dict[str, Rules] = {}

    def vertex(self, name: str) -> Vertex:
        if not isinstance(name, str) or name not in self.tables:
            raise OnefoldError(unknown("vertex type", str(name), self.tables))
        return self.manifest.vertices[name]

    def types(self, name: str | None) -> list[Vertex]:
        """The named type, or else all."""
        return list(map(self.vertex, self.tables if name is None else [name]))

    def of_type(self, name: str) -> Resolution:
        """Over all the type's records."""
        if self.vertex(name).name not in self._whole:
            self._whole[name] = stored_resolution(
                self.fragments, self.rules(name), self.snapshot, self.tables[name]
            )
        return self._whole[name]

    @cached_property
    def resolutions(self) -> dict[str, Resolution]:
        return {name: self.of_type(name) for name in self.tables}

    def rules(self, name: str) -> Rules:
        if name not in self._rules:
            self._rules[name] = rules_of(self.fragments, name, self.snapshot.path)
        return self._rules[name]

    def around(
        self,
        name: str,
        values: Mapping[tuple[str, ...], Collection[str]] | None = None,
        ids: Collection[str] = (),
        place: tuple[int, int] | None = None,
    ) -> Resolution:
        """Over at least the records that some values, ids or a row reach, and their vertices.

        `values` go by their secondary identity, or by (). Other vertices may lack records.
        """
        values = values or {}
        if self._narrowing and sum(map(len, [ids, *values.values()])) <= MOST_NARROWED:
            with suppress(OSError):
                table, rules = self.tables[name], self.rules(name)
                return self._narrowing.resolution(table, rules, values, ids, place)
        return self.of_type(name)

    def rows(self, table: StoredTable, ids: Collection[str] = (), by: str = "_id") -> str:
        """A relation of a table's rows: all, or at least those with some ids in a column.

        `by` may also be `_prefix`.
        """
        if self._narrowing and 0 < len(ids) <= MOST_NARROWED:
            from onefold.index.numbers import PREFIX_DIGITS

            if by != "_prefix" or min(map(len, ids)) >= PREFIX_DIGITS:
                with suppress(OSError):
                    return self._narrowing.rows(table, json_columns(table), ids, by)
        return tiers.relation_of(self.snapshot, table)

    @cached_property
    def _narrowing(self) -> Narrowing | None:
        if not self.is_large:
            return None
        from onefold.index import Narrowing

        return Narrowing(self.snapshot, self.fragments)

    def found(self, name: str, ids: Collection[str]) -> list[Found]:
        """Those of some ids that a vertex has, in their order."""
        if not ids:
            return []
        table = self.tables[name]
        rows = self.engine.rows(
            f"SELECT _id{exported_cells(table.columns)}\n"
            f"FROM {self.rows(table, ids)} WHERE _id IN ({literals(ids)})"
        )
        known = {id: Found(name, id, properties(table.columns, cells)) for id, *cells in rows}
        return [known[id] for id in ids if id in known]


def exported(name: str, type: str) -> str:
    """SQL for a property: as JSON text, unless Python gets it as an export has it."""
    if type in _PLAIN_TYPES:
        return column(name)
    return json_of(strict_json(column(name), type), type)


def exported_cells(types: Mapping[str, str]) -> str:
    """The rest of a select list."""
    return "".join(f", {exported(name, type)}" for name, type in types.items())


def json_columns(table: StoredTable) -> dict[str, str]:
    """What the index must keep beside a vertex's own columns to give `exported` ones."""
    return {
        column(name, "json"): exported(name, type)
        for name, type in table.columns.items()
        if type not in _PLAIN_TYPES and not table.is_edge
    }


def properties(types: Mapping[str, str], cells: Sequence[Any]) -> dict[str, Any]:
    """From `exported` cells."""
    return {
        name: cell if type in _PLAIN_TYPES else json.loads(cell)
        for (name, type), cell in zip(types.items(), cells, strict=True)
        if cell is not None
    }
