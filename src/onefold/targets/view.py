"""A graph as targets see it: a typed query for each kind of vertex and edge."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

from onefold.engine import Engine
from onefold.engine.sql import column, identifier
from onefold.errors import OnefoldError, listing, unknown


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
    reading: str | Callable[[], str]
    """The `rows`, or a call that gives them, so that files are checked only if they are read."""
    properties: dict[str, str]
    count: int
    version: str
    """Equal in two commits only if the rows are."""
    identity: tuple[str, ...] = ()
    """The properties that tell apart two edges between the same vertices."""

    @cached_property
    def rows(self) -> str:
        return self.reading if isinstance(self.reading, str) else self.reading()

    @property
    def is_edge(self) -> bool:
        return self.target is not None

    @property
    def name(self) -> str:
        return "__".join(filter(None, (self.source, self.relation, self.target)))

    @property
    def label(self) -> str:
        """What a property graph calls them."""
        return self.relation or self.name

    @property
    def ids(self) -> list[str]:
        return ["_source", "_target"] if self.is_edge else ["_id"]

    def ordered(self, columns: str) -> str:
        """A query whose rows come in the same order every time."""
        order = [*self.ids, *(map(column, self.properties) if self.is_edge else ())]
        sorting = ", ".join(f"elements.{name}" for name in order)
        return f"SELECT {columns} FROM {self.rows} ORDER BY {sorting}"

    def named(self) -> str:
        """An ordered query with the user's own column names."""
        return self.ordered(self.named_columns())

    def named_columns(self) -> str:
        seen = {name.lower(): name for name in self.ids}
        for name in self.properties:
            if name.lower() in seen:
                raise OnefoldError(
                    f"{self.name!r} has the columns {seen[name.lower()]!r} and {name!r}, which a "
                    "table cannot tell apart; rename the property, or export JSON Lines"
                )
            seen[name.lower()] = name
        properties = (f"{column(name)} AS {identifier(name)}" for name in self.properties)
        return ", ".join([*self.ids, *properties])


class Past(Protocol):
    """What a store knows beyond today's graph."""

    @property
    def number(self) -> int:
        """That of the view's commit."""

    def number_of(self, commit: str) -> int | None:
        """The number of a commit, by its id, if it is one of this store's."""

    def has_changes_since(self, number: int) -> bool: ...

    def changes_since(self, number: int) -> tuple[Elements, ...]:
        """Each kind, with only the rows that differ from an earlier commit's.

        They also have a `_change`: added, updated or removed.
        """

    def records(self) -> str:
        """A query for `type`, `id`, `resource`, `origin`, `row` and `key`."""

    def id_map(self, since: int | None) -> str:
        """A query for `type`, `old_id` and `new_id`."""


@dataclass(frozen=True)
class GraphView:
    engine: Engine
    elements: tuple[Elements, ...]
    """Vertices first."""
    commit: str
    name: str = ""
    """Graphs of different names can share a database."""
    plain_lists: bool = False
    """Whether a CSV cell has a list's texts with `; ` between them, and not JSON."""
    store: str = ""
    """Tells the store that it comes from, if any, from all others."""
    history: Past | None = None
    sources: tuple[Path, ...] = ()
    """The files and folders that it was read from, which no output may replace."""

    @property
    def past(self) -> Past:
        if self.history is None:
            raise OnefoldError("only a store's graph has records, retired ids and changes")
        return self.history

    def only(self, names: Collection[str]) -> GraphView:
        """The vertex types and relations of these names, or all if there are none."""
        names = [names] if isinstance(names, str) else names
        known = {e.label for e in self.elements}
        for name in names:
            if name not in known and all(e.name != name for e in self.elements):
                raise OnefoldError(unknown("vertex type or relation", name, sorted(known)))
        chosen = (e for e in self.elements if e.name in names or e.relation in names)
        return replace(self, elements=tuple(chosen)) if names else self

    def refuse_to_replace(self, output: Path) -> None:
        if not output.exists():
            return
        place = output.resolve()
        for source in filter(Path.exists, self.sources):
            is_nested = place in source.resolve().parents or source.resolve() in place.parents
            if is_nested or source.samefile(output):
                raise OnefoldError(
                    f"the graph was read from {source}, which this output would replace; "
                    "choose another --output"
                )

    def refuse_loose_edges(self) -> None:
        """For formats in which an edge cannot stand without its vertices."""
        ends = {end for e in self.elements if e.target for end in (e.source, e.target)}
        if missing := sorted(ends - {e.source for e in self.elements if not e.is_edge}):
            raise OnefoldError(
                f"this format needs the ends of its edges; add {listing(missing)} with --type"
            )
