"""The ways to take a graph elsewhere, whatever it was made from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from onefold.errors import OnefoldError, listing
from onefold.files import Output
from onefold.targets.export import export
from onefold.targets.view import GraphView

if TYPE_CHECKING:
    import pyarrow as pa


class Deliverable(ABC):
    """A graph that can be exported, queried and pushed."""

    @abstractmethod
    def _view(self) -> AbstractContextManager[GraphView]:
        """One state of the graph, which stays readable until the block ends."""

    def export(self, output: Output, format: str = "jsonl", *, types: Collection[str] = ()) -> None:
        """Write the graph, or some vertex types and relations, to a path or a binary stream."""
        with self._view() as view:
            export(view.only(types), output, format)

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
