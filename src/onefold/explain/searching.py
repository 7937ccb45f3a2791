"""The vertices that one piece of text may mean."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from onefold.engine.sql import any_of, column, literal
from onefold.explain.selecting import StoredGraph
from onefold.explain.spelling import ways_in
from onefold.found import Found
from onefold.manifest import Vertex

if TYPE_CHECKING:
    from onefold.explain.handle import Quick

_SHORTEST_PREFIX = 6
"""A shorter one is more likely a word, such as `ada`."""


def search(
    graph: StoredGraph, quick: Quick, text: str, type: str | None, limit: int
) -> list[Found]:
    """What the first way that finds anything finds."""
    ways: list[Callable[[StoredGraph, Vertex, str, int], Iterator[Found]]] = [
        partial(_identified, quick),
        _by_prefix,
        _containing,
        _by_part_of_identifier,
    ]
    types = graph.types(type)
    for way in ways if text.strip() else ():
        found = {(v.type, v.id): v for each in types for v in way(graph, each, text.strip(), limit)}
        if found:
            return list(found.values())[:limit]
    return []


def _alone(vertex: Vertex) -> list[str]:
    """The fields that are identifiers by themselves."""
    return list(dict.fromkeys(way.fields[0] for way in ways_in(vertex) if len(way.fields) == 1))


def _identified(
    quick: Quick, graph: StoredGraph, vertex: Vertex, text: str, limit: int
) -> Iterator[Found]:
    answers = quick(vertex.name)
    found = answers.by_id(text) if answers else None
    yield from graph.living(vertex.name, text) if found is None else found
    for field in _alone(vertex):
        found = answers.by_values({field: text}) if answers else None
        if found is None:
            found = graph.vertices_of(graph.find(vertex.name, {field: text}, True, limit))
        yield from sorted(found, key=lambda each: each.id)


def _by_prefix(graph: StoredGraph, vertex: Vertex, text: str, limit: int) -> Iterator[Found]:
    if len(text) >= _SHORTEST_PREFIX:
        for id in graph.ids_starting(vertex, text, limit):
            yield from graph.living(vertex.name, id)


def _containing(graph: StoredGraph, vertex: Vertex, text: str, limit: int) -> Iterator[Found]:
    """Each word is in some text property, in any case."""
    table = graph.tables[vertex.name]
    texts = [
        column(name) if type == "VARCHAR" else f"array_to_string({column(name)}, ' ')"
        for name, type in table.columns.items()
        if type in ("VARCHAR", "VARCHAR[]")
    ]
    has_words = " AND ".join(
        any_of(f"contains(lower({each}), lower(nfc({literal(word)})))" for each in texts)
        for word in text.split()[:10]
    )
    ids = graph.engine.rows(f"SELECT _id FROM {graph.rows(table)} WHERE {has_words} LIMIT {limit}")
    yield from graph.found(vertex.name, [id for (id,) in ids])


def _by_part_of_identifier(
    graph: StoredGraph, vertex: Vertex, text: str, limit: int
) -> Iterator[Found]:
    """Such as a phone number without its country. No index has those, so this comes last."""
    for field in vertex.key_fields:
        if field not in _alone(vertex):
            yield from graph.vertices_of(graph.find(vertex.name, {field: text}, True, limit))
