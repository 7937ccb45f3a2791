"""The questions that a `Graph` answers about its vertices."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from onefold.errors import AmbiguousError, OnefoldError
from onefold.explain.handle import Handle
from onefold.found import Found

if TYPE_CHECKING:
    import pyarrow as pa

    from onefold.explain.handle import Quick
    from onefold.explain.lookup import RowMatch
    from onefold.explain.neighbours import Neighbours
    from onefold.explain.pair import PairExplanation
    from onefold.explain.refusals import Refusal
    from onefold.explain.selecting import Selector, StoredGraph
    from onefold.explain.vertex import Explanation
    from onefold.sources import Input

_MOST_QUICK_ROWS = 50_000
"""More are looked up by a join, so that they stay in the engine."""


class Questions:
    """A selector is an id, a record as "FILE:ROW", or a dict of fields and values."""

    _handle: Handle

    def close(self) -> None:
        """Let go of what earlier questions opened. The next one opens it again."""
        self._handle.close()

    def get(self, type: str, selector: Selector | None = None, /, **fields: object) -> Found | None:
        """The vertex that ever carried an identifier, or has an id or is its heir; or None.

        Only whole values match. If several vertices do, it raises `AmbiguousError`.
        """
        if selector is not None and fields:
            raise OnefoldError("name a vertex by a selector or by fields, not by both")
        selector = fields if selector is None else selector
        found = self._handle.named(type, selector)
        if found is None or len(found) > 1:
            with self._handle.stored() as (graph, quick):
                answers = quick(graph.vertex(type).name)
                found = answers.named(selector) if answers else None
                if found is None or len(found) > 1:
                    hits = [hit for hit in graph.find(type, selector, is_whole=True) if hit.key]
                    found = graph.vertices_of([graph.only(hits, selector)]) if hits else []
        return found[0] if found else None

    def search(self, text: str, type: str | None = None, *, limit: int = 20) -> list[Found]:
        """The vertices that a text names: as an id or identifier, else in part."""
        from onefold.explain.searching import search

        if not isinstance(text, str):
            raise OnefoldError(f"search takes a text, not {text!r}")
        with self._handle.stored() as (graph, quick):
            return search(graph, quick, text, type, _checked(limit) or 2**62)

    def neighbours(self, type: str, id: str, *, limit: int | None = 50) -> list[Neighbours]:
        """A vertex's edges, both ways, by relation. `limit` cuts each list, and no count."""
        from onefold.explain.neighbours import neighbours

        with self._handle.stored() as (graph, _):
            name = graph.vertex(type).name
            found = graph.living(name, id) if isinstance(id, str) else []
            if not found:
                raise OnefoldError(f"no {type!r} has the id {id!r}")
            if len(found) > 1:
                raise AmbiguousError(f"the id {id!r} has several heirs", found)
            return neighbours(graph, found[0], _checked(limit))

    def lookup(self, type: str, rows: Input, on: Mapping[str, str] | None = None) -> pa.Table:
        """The vertex for each row of a frame or file, in the rows' order.

        Identifiers are tried in order of trust, then an `_id`; `on` names a column for each that
        has none of its own name. The result has `_id`, `_matched_by`, `_matches` and the
        properties. `_id` is null unless exactly one vertex matches.
        """
        with self._handle.stored() as (graph, quick):
            return _looked_up(graph, quick, type, rows, on, as_exported=False)

    def identify(
        self, type: str, rows: Input, on: Mapping[str, str] | None = None
    ) -> list[RowMatch]:
        """`lookup`, with each vertex as `get` gives it."""
        from onefold.explain.lookup import RowMatch
        from onefold.explain.stored import properties

        with self._handle.stored() as (graph, quick):
            table = _looked_up(graph, quick, type, rows, on, as_exported=True)
            types = graph.tables[type].columns
        matched = []
        for id, matched_by, matches, *cells in zip(*table.to_pydict().values(), strict=True):
            vertex = None if id is None else Found(type, id, properties(types, cells))
            matched.append(RowMatch(vertex, matched_by, matches))
        return matched

    def explain(
        self, type: str | None, selector: Selector, *, limit: int | None = 50
    ) -> list[Explanation]:
        """The vertex that a selector names, or the first ten if a value is on several."""
        from onefold.explain.pair import why_dropped
        from onefold.explain.vertex import explain_vertex

        with self._handle.stored() as (graph, _):
            hits = graph.require(type, selector)
            if not any(hit.key for hit in hits):
                raise OnefoldError(why_dropped(hits[0]))
            return [explain_vertex(graph, hit, _checked(limit)) for hit in hits if hit.key]

    def compare(self, type: str | None, first: Selector, second: Selector, /) -> PairExplanation:
        """Why two records or vertices are one, or why not."""
        from onefold.explain.pair import compare

        with self._handle.stored() as (graph, _):
            return compare(graph, *graph.pair(type, first, second))

    def contested(self, type: str | None = None, *, limit: int | None = None) -> list[Refusal]:
        """The shared values that link nothing, the largest first."""
        from onefold.explain.refusals import refusals

        with self._handle.stored() as (graph, _):
            found = [
                refusal
                for vertex in graph.types(type)
                for refusal in refusals(graph, vertex.name, limit=_checked(limit))
            ]
            return sorted(found, key=lambda refusal: -refusal.held)[: limit or None]


def _looked_up(
    graph: StoredGraph,
    quick: Quick,
    type: str,
    rows: Input,
    on: Mapping[str, str] | None,
    as_exported: bool,
) -> pa.Table:
    from onefold.explain.lookup import given_rows, looked_up

    given = given_rows(graph, type, rows, on or {})
    answers = quick(type) if graph.engine.count(given.table) <= _MOST_QUICK_ROWS else None
    found = answers.looked_up(graph, given, as_exported) if answers else None
    return looked_up(graph, type, given, as_exported) if found is None else found


def _checked(limit: int | None) -> int | None:
    """None or 0 stands for no limit."""
    if limit is not None and (not isinstance(limit, int) or limit < 0):
        raise OnefoldError(f"a limit is a whole number from 0 up, or None; not {limit!r}")
    return limit and min(int(limit), 2**62)
