"""The ways to take a graph elsewhere, whatever it was made from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from onefold.engine.sql import identifier
from onefold.errors import OnefoldError, listing
from onefold.files import Output
from onefold.targets import side_tables
from onefold.targets.view import GraphView

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

    from onefold.targets.databases.push import PushSummary


class Deliverable(ABC):
    """A graph that can be exported, queried and pushed."""

    @abstractmethod
    def _view(self) -> AbstractContextManager[GraphView]:
        """One state of the graph, which stays readable until the block ends."""

    def export(
        self,
        output: Output,
        format: str | None = None,
        *,
        types: Collection[str] = (),
        raw: bool = False,
    ) -> None:
        """Write the graph, or some vertex types and relations, to a path or a binary stream.

        The format follows from a path's suffix, and is otherwise JSON Lines.
        In CSV, text that a spreadsheet would run gets an apostrophe before it, unless `raw`.
        """
        from onefold.targets.export import export

        with self._view() as view:
            export(view.only(types), output, format, raw)

    def push(
        self,
        uri: str,
        *,
        dry_run: bool = False,
        verify: bool = False,
        accept_losses: bool = False,
        records: bool | None = None,
        progress: Callable[[str], object] | None = None,
    ) -> PushSummary:
        """Make a database match the graph, by sending what has changed since the last push.

        `verify` compares every value. `accept_losses` lets it remove most of what another store
        pushed. `records` starts or stops keeping tables of the records and the retired ids.
        """
        from onefold.targets.databases.push import push
        from onefold.targets.databases.sync import PushOptions

        options = PushOptions(dry_run, verify, accept_losses, records, progress or (lambda _: None))
        with self._view() as view:
            return push(view, uri, options)

    @contextmanager
    def connect(self) -> Iterator[DuckDBPyConnection]:
        """A DuckDB connection for a `with` block, with a view for each type and relation.

        A relation that joins several pairs of types has only its `source__relation__target` views.
        A store also has `records` and `retired_ids`; `_` before either tells it from a type.
        """
        from onefold.targets.limits import Limits

        with self._view() as view:
            named = [(kind, kind.label) for kind in view.elements]
            if view.history:
                sides = side_tables.records(view), side_tables.retired_ids(view)
                named += [(table, table.name.removeprefix("_")) for table in sides]
            Limits("DuckDB", fold=str.lower).check_names(kind for kind, _ in named)
            uses = Counter(name.lower() for e in view.elements for name in {e.name, e.label})
            for kind, short in named:
                own_uses = 0 if isinstance(kind, side_tables.SideTable) else 1
                names = {kind.name, short} if uses[short.lower()] == own_uses else {kind.name}
                for name in names:
                    query = f"SELECT {kind.named_columns()} FROM {kind.rows}"
                    view.engine.rows(f"CREATE VIEW {identifier(name)} AS {query}")
            yield view.engine.connection

    def vertices(self, type: str) -> pa.Table:
        """One type's vertices: `_id` and a column for each property."""
        return self._table(type, is_edge=False)

    def edges(self, relation: str) -> pa.Table:
        """One relation's edges: `_source`, `_target` and a column for each property.

        Where it joins several pairs of types, name one as `source__relation__target`.
        """
        return self._table(relation, is_edge=True)

    def _table(self, name: str, is_edge: bool) -> pa.Table:
        with self._view() as view:
            found = [e for e in view.only([name]).elements if e.is_edge == is_edge]
            if len(found) != 1:
                choices = listing(e.name for e in found or view.elements if e.is_edge == is_edge)
                raise OnefoldError(f"{name!r} is not one table; choose from {choices}")
            return view.engine.arrow(found[0].named())
