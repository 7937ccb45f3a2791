"""One commit's relations, cut down to what a question needs where an index can do that."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from onefold.engine import Engine
from onefold.engine.sql import column, literals
from onefold.errors import OnefoldError, unknown
from onefold.found import Found
from onefold.manifest import Manifest, Vertex
from onefold.resolve import Fragments, Resolution, rules_of, stored_resolution
from onefold.store import Snapshot, Table, tiers
from onefold.targets.text import json_of


class Relations:
    def __init__(self, engine: Engine, snapshot: Snapshot) -> None:
        self.engine = engine
        self.snapshot = snapshot
        self.manifest = Manifest.model_validate(snapshot.commit.manifest)
        self.tables = {t.type: t for t in snapshot.commit.tables if not t.is_edge}
        self._fragments = Fragments(engine, self.manifest, snapshot.commit, snapshot.path)
        self._whole: dict[str, Resolution] = {}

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
            rules = rules_of(self._fragments, name, self.snapshot.path)
            self._whole[name] = stored_resolution(
                self._fragments, rules, self.snapshot, self.tables[name]
            )
        return self._whole[name]

    @cached_property
    def resolutions(self) -> dict[str, Resolution]:
        return {name: self.of_type(name) for name in self.tables}

    def decisions(self, name: str) -> str | None:
        """A relation of the decisions about a type, if there are any."""
        return rules_of(self._fragments, name, self.snapshot.path).decisions

    def around(
        self,
        name: str,
        values: Collection[str] = (),
        ids: Collection[str] = (),
        place: tuple[int, int] | None = None,
    ) -> Resolution:
        """Over at least the records that some identifiers, ids or a row reach, and their vertices.

        It says nothing reliable of any other vertex.
        """
        return self.of_type(name)

    def rows(self, table: Table, ids: Collection[str] | None = None) -> str:
        """A relation of a table's rows: all, or at least those at some ids or their prefixes."""
        return tiers.relation_of(self.snapshot, table)

    def found(self, name: str, ids: Collection[str]) -> list[Found]:
        """Those of some ids that a vertex has, in their order."""
        if not ids:
            return []
        table = self.tables[name]
        rows = self.engine.rows(
            f"SELECT _id{json_cells(table.columns)}\n"
            f"FROM {self.rows(table, ids)} WHERE _id IN ({literals(ids)})"
        )
        known = {id: Found(name, id, properties(table.columns, cells)) for id, *cells in rows}
        return [known[id] for id in ids if id in known]


def json_cells(types: Mapping[str, str]) -> str:
    """The rest of a select list: each property as JSON text."""
    return "".join(f", {json_of(column(name), type)}" for name, type in types.items())


def properties(names: Collection[str], cells: Sequence[str | None]) -> dict[str, Any]:
    """What `json_cells` gave, as an export has it."""
    return {name: json.loads(text) for name, text in zip(names, cells, strict=True) if text}
