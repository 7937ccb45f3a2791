"""The questions that a `Graph` answers about its vertices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from onefold.engine import Engine
from onefold.errors import AmbiguousError, OnefoldError
from onefold.found import Found
from onefold.store import Snapshot

if TYPE_CHECKING:
    import pyarrow as pa

    from onefold.explain.neighbours import Neighbours
    from onefold.explain.pair import PairExplanation
    from onefold.explain.refusals import Refusal
    from onefold.explain.selecting import Selector, StoredGraph
    from onefold.explain.vertex import Explanation
    from onefold.sources import Input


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
        """The vertex that ever carried an identifier, or has an id or is its heir; or None.

        Only whole values match. If several vertices do, it raises `AmbiguousError`.
        """
        if selector is not None and fields:
            raise OnefoldError("name a vertex by a selector or by fields, not by both")
        selector = fields if selector is None else selector
        with self._stored() as graph:
            found = graph.find(graph.vertex(type).name, selector, from_source=True)
            hits = [hit for hit in found if hit.key]
            return graph.vertices_of([graph.only(hits, selector)])[0] if hits else None

    def search(self, text: str, type: str | None = None, *, limit: int = 20) -> list[Found]:
        """The vertices that a text names: as an id or identifier, else in part."""
        from onefold.explain.searching import search

        if not isinstance(text, str):
            raise OnefoldError(f"search takes a text, not {text!r}")
        with self._stored() as graph:
            return search(graph, text, type, _checked(limit) or 2**62)

    def neighbours(self, type: str, id: str, *, limit: int | None = 50) -> list[Neighbours]:
        """A vertex's edges, both ways, by relation. `limit` cuts each list, and no count."""
        from onefold.explain.neighbours import neighbours

        with self._stored() as graph:
            name = graph.vertex(type).name
            found = graph.living(name, id) if isinstance(id, str) else []
            if not found:
                raise OnefoldError(f"no {type!r} has the id {id!r}")
            if len(found) > 1:
                raise AmbiguousError(f"the id {id!r} has several heirs", found)
            return neighbours(graph, found[0], _checked(limit))

    def lookup(self, type: str, rows: Input, on: Mapping[str, str] | None = None) -> pa.Table:
        """The vertex for each row of a frame or file, in the rows' order.

        Identifiers are tried in order of trust; `on` names a column for each key field that has
        none of its own name. The result has `_id`, `_matched_by`, `_matches` and the properties.
        `_id` is null unless exactly one vertex matches.
        """
        from onefold.explain.lookup import looked_up, probes_of

        with self._stored() as graph:
            probes = probes_of(graph, type, rows, on or {})
            return looked_up(graph, graph.of_type(type), probes)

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
            return [explain_vertex(graph, hit, _checked(limit)) for hit in hits if hit.key]

    def compare(self, type: str | None, first: Selector, second: Selector, /) -> PairExplanation:
        """Why two records or vertices are one, or why not."""
        from onefold.explain.pair import compare

        with self._stored() as graph:
            return compare(graph, *graph.pair(type, first, second))

    def contested(self, type: str | None = None, *, limit: int | None = None) -> list[Refusal]:
        """The shared values that link nothing, the largest first."""
        from onefold.explain.refusals import refusals

        with self._stored() as graph:
            found = [
                refusal
                for vertex in graph.types(type)
                for refusal in refusals(graph, vertex.name, limit=_checked(limit))
            ]
            return sorted(found, key=lambda refusal: -refusal.held)[: limit or None]


def _checked(limit: int | None) -> int | None:
    """None or 0 stands for no limit."""
    if limit is not None and (not isinstance(limit, int) or limit < 0):
        raise OnefoldError(f"a limit is a whole number from 0 up, or None; not {limit!r}")
    return limit and min(int(limit), 2**62)
