"""Texts that stand for no value."""

from __future__ import annotations

from collections.abc import Sequence

from onefold.engine.sql import NO_TEXT, literals


def unless_placeholder(text: str, placeholders: Sequence[str]) -> str:
    """`text`, unless it is empty or, in any case, one of the case-folded `placeholders`."""
    if text == NO_TEXT:
        return text
    words = ("", *placeholders)
    if all(word.isascii() for word in words):
        found = f"strlen({text}) <= {max(map(len, words))} AND lower({text}) IN ({literals(words)})"
    else:
        found = f"casefold({text}) IN ({literals(words)})"
    return f"CASE WHEN {found} THEN NULL ELSE {text} END"
