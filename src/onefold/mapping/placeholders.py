"""Texts that stand for no value."""

from __future__ import annotations

from collections.abc import Sequence

from onefold.engine.sql import NO_TEXT, literals
from onefold.manifest.schema import FUNNEL_PLACEHOLDERS


def unless_placeholder(text: str, placeholders: Sequence[str]) -> str:
    """`text`, unless it is empty or, in any case, one of the case-folded `placeholders`."""
    if text == NO_TEXT:
        return text
    words = ("", *placeholders)
    longest = max(map(len, words))
    if set(placeholders) <= set(FUNNEL_PLACEHOLDERS):  # these need no more than ASCII's cases
        found = f"strlen({text}) <= {longest} AND lower({text}) IN ({literals(words)})"
    else:
        found = f"length({text}) <= {longest} AND casefold({text}) IN ({literals(words)})"
    return f"CASE WHEN {found} THEN NULL ELSE {text} END"
