"""The words that name vertices and records on the command line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from onefold.errors import unknown

if TYPE_CHECKING:
    from onefold import Graph
    from onefold.explain.selecting import Selector


def type_and_selectors(
    graph: Graph, words: Sequence[str], most: int = 2
) -> tuple[str | None, list[Selector]]:
    """Read `[TYPE] WHAT [vs WHAT]`. A first word past the `most` selectors was meant as a type."""
    types = graph.summary().vertices if len(words) > 1 else {}
    type = words[0] if types and words[0] in types else None
    selectors = _selectors(words[1:] if type else words)
    if len(selectors) == most + 1 and not type and "=" not in words[0]:
        raise click.UsageError(unknown("vertex type", words[0], types))
    if len(selectors) not in (1, 2):
        raise click.UsageError("name one vertex or record, or two")
    return type, selectors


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
            if word != "vs" or len(words) <= 2:  # alone, it may be an id
                selectors.append(word)
    return list(selectors)
