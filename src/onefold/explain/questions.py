"""The questions that a `Graph` answers about its vertices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.errors import OnefoldError
from onefold.store import Snapshot

if TYPE_CHECKING:
    import pyarrow as pa

    from onefold.explain.pair import Comparison
    from onefold.explain.refusals import Refusal
    from onefold.explain.selecting import Selector, StoredGraph
    from onefold.explain.vertex import Explanation
    from onefold.sources import Input


@dataclass(frozen=True)
class Found:
    """A vertex, with its properties as an export has them."""

    type: str
    id: str
    properties: dict[str, Any]


class Questions(ABC):
    """A selector is an id or its prefix, a record as "FILE:ROW", or a dict of fields and values."""

    @abstractmethod
    def _reading(self) -> AbstractContextManager[tuple[Engine, Snapshot]]: ...

    @contextmanager
    def _stored(self) -> Iterator[StoredGraph]:
        from onefold.explain.selecting import StoredGraph

        with self._reading() as (engine, snapshot):
            yield StoredGraph(engine, snapshot)

    def get(self, type: str, selector: Selector | None = None, /, **fields: object) -> Found | None:
        """The vertex that ever carried an identifier, or None. Several are an error."""
        from onefold.explain.vertex import vertex_of

        with self._stored() as graph:
            selector = fields if selector is None else selector
            hits = [hit for hit in graph.find(type, selector) if hit.key]
            return Found(type, *vertex_of(graph, graph.only(hits, selector))) if hits else None

    def lookup(self, type: str, rows: Input, on: Mapping[str, str] | None = None) -> pa.Table:
        """The vertex for each row of a frame or file, in the rows' order.

        Identifiers are tried in order of trust; `on` names a column for each key field that has
        none of its own name. The result has `_id`, `_matched_by`, `_matches` and the properties.
        `_id` is null unless exactly one vertex matches.
        """
        from onefold.explain.lookup import lookup

        with self._stored() as graph:
            return lookup(graph, type, rows, on or {})

    def explain(
        self, type: str | None, selector: Selector, *, limit: int | None = 50
    ) -> list[Explanation]:
        """The vertex that a selector names, or the first ten if a value is on several."""
        from onefold.explain.pair import why_dropped
        from onefold.explain.vertex import explain_vertex

        with self._stored() as graph:
            hits = graph.require(type, selector)
            if not any(hit.key for hit in hits):
                raise OnefoldError(why_dropped(hits[0]))
            return [explain_vertex(graph, hit, limit) for hit in hits if hit.key]

    def compare(self, type: str | None, first: Selector, second: Selector, /) -> Comparison:
        """Why two records or vertices are one, or why not."""
        from onefold.explain.pair import compare

        with self._stored() as graph:
            return compare(*graph.pair(type, first, second))

    def contested(self, type: str | None = None, *, limit: int | None = None) -> list[Refusal]:
        """The shared values that link nothing, the largest first."""
        from onefold.explain.refusals import refusals

        with self._stored() as graph:
            types = [graph.of_type(type)] if type else graph.resolutions.values()
            found = [refusal for records in types for refusal in refusals(records, limit=limit)]
            return sorted(found, key=lambda refusal: -refusal.held)[: limit or None]
