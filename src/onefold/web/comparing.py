"""Two vertices' values, side by side."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from onefold.found import Found
from onefold.web.rendering import as_text

_LONGEST_MARKED = 400

Pieces = list[tuple[str, bool]]
"""A text in parts, each with whether the other side lacks it."""


@dataclass(frozen=True)
class ComparedField:
    name: str
    likeness: Literal["equal", "alike", "differs", "missing"]
    left: Pieces
    right: Pieces


def compared_fields(left: Found, right: Found, agreeing: Collection[str]) -> list[ComparedField]:
    fields = []
    for name in left.properties | right.properties:
        a, b = (as_text(side.properties.get(name, "")) for side in (left, right))
        if not a or not b:
            fields.append(ComparedField(name, "missing", [(a, False)], [(b, False)]))
        elif a == b:
            fields.append(ComparedField(name, "equal", [(a, False)], [(b, False)]))
        else:
            likeness: Literal["alike", "differs"] = "alike" if name in agreeing else "differs"
            fields.append(ComparedField(name, likeness, *_marked(a, b)))
    return fields


def _marked(a: str, b: str) -> tuple[Pieces, Pieces]:
    """Letters are marked only in texts that are much alike; in others they would be noise."""
    matcher = SequenceMatcher(None, a, b, autojunk=False)
    if max(len(a), len(b)) > _LONGEST_MARKED or matcher.ratio() < 0.6:
        return [(a, True)], [(b, True)]
    steps = matcher.get_opcodes()
    return (
        [(a[start:end], step != "equal") for step, start, end, _, _ in steps if start < end],
        [(b[start:end], step != "equal") for step, _, _, start, end in steps if start < end],
    )
