"""The words that name vertices and records on the command line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from onefold import Graph
    from onefold.explain.selecting import Selector


def type_and_selectors(graph: Graph, words: Sequence[str]) -> tuple[str | None, list[Selector]]:
    """Read `[TYPE] WHAT [vs WHAT]`."""
    if len(words) > 1 and words[0] in graph.summary().vertices:
        return words[0], _selectors(words[1:])
    return None, _selectors(words)


def _selectors(words: Sequence[str]) -> list[Selector]:
    """Pairs belong together until `vs` or until a field comes again."""
    selectors: list[str | dict[str, object]] = []
    pairs: dict[str, object] | None = None
    for word in words:
        field, equals, value = word.partition("=")
        if field and equals:
            if pairs is None or field in pairs:
                selectors.append(pairs := {})
            pairs[field] = value
        else:
            pairs = None
            selectors += [] if word == "vs" and len(words) > 2 else [word]
    if len(selectors) not in (1, 2):
        raise click.UsageError("name one vertex or record, or two")
    return list(selectors)
