"""A graph as targets see it: a typed query for each kind of vertex and edge."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from onefold.engine import Engine
from onefold.engine.sql import column, identifier, literal, parquet
from onefold.errors import OnefoldError, unknown
from onefold.store import Snapshot


@dataclass(frozen=True)
class Elements:
    """The vertices of one type, or the edges of one relation between two types.

    `rows` is a relation with `_id`, or `_source` and `_target`, and `column(name)` for each
    property. `properties` gives their types: VARCHAR, BIGINT, UBIGINT, DOUBLE, DECIMAL(38,n),
    BOOLEAN, DATE, TIMESTAMP, TIMESTAMPTZ, UUID or JSON, or one of them with [] for a list.
    """

    source: str
    target: str | None
    relation: str | None
    rows: str
    properties: dict[str, str]
    count: int
    version: str
    """Equal in two commits only if the rows are."""

    @property
    def is_edge(self) -> bool:
        return self.target is not None

    @property
    def name(self) -> str:
        return "__".join(filter(None, (self.source, self.relation, self.target)))

    @property
    def ids(self) -> list[str]:
        return ["_source", "_target"] if self.is_edge else ["_id"]

    def ordered(self, columns: str) -> str:
        """A query whose rows come in the same order every time."""
        order = [*self.ids, *(map(column, self.properties) if self.is_edge else ())]
        sorting = ", ".join(f"elements.{name}" for name in order)
        return f"SELECT {columns} FROM {self.rows} ORDER BY {sorting}"

    def named(self) -> str:
        """A query with the user's own column names."""
        seen = {name.lower(): name for name in self.ids}
        for name in self.properties:
            if name.lower() in seen:
                raise OnefoldError(
                    f"{self.name!r} has the columns {seen[name.lower()]!r} and {name!r}, which a "
                    "table cannot tell apart; rename the property, or export JSON Lines"
                )
            seen[name.lower()] = name
        properties = (f"{column(name)} AS {identifier(name)}" for name in self.properties)
        return self.ordered(", ".join([*self.ids, *properties]))


@dataclass(frozen=True)
class GraphView:
    engine: Engine
    elements: tuple[Elements, ...]
    """Vertices first."""
    commit: str

    def only(self, names: Collection[str]) -> GraphView:
        """The vertex types and relations of these names, or all if there are none."""
        known = {e.relation or e.name if e.is_edge else e.source for e in self.elements}
        for name in names:
            if name not in known and all(e.name != name for e in self.elements):
                raise OnefoldError(unknown("vertex type or relation", name, sorted(known)))
        chosen = (e for e in self.elements if e.name in names or e.relation in names)
        return replace(self, elements=tuple(chosen)) if names else self


def view_of(engine: Engine, snapshot: Snapshot) -> GraphView:
    elements = []
    for table in snapshot.commit.tables:
        stored = parquet([snapshot.path(table.file)])
        counts = dict(table.counts.get("relations", ())) or {
            table.relation: table.counts.get("vertices", 0)
        }
        for relation, count in counts.items():
            rows = stored
            if len(counts) > 1:  # an edge without a relation of its own takes them from the data
                is_own = f"_relation IS NOT DISTINCT FROM {literal(relation)}"
                rows = f"(SELECT * FROM {stored} WHERE {is_own})"
            elements.append(
                Elements(
                    table.source,
                    table.target,
                    relation,
                    f"{rows} AS elements",
                    table.columns,
                    count,
                    table.file,
                )
            )
    return GraphView(engine, tuple(elements), snapshot.commit.id)
