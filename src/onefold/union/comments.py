"""The comments of a YAML text. One may be a `#` inside quotes, which errs towards keeping it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from onefold.errors import Fault


def _comments(text: str) -> dict[str, str]:
    """Each comment, and the line that it ends."""
    lines = (line.strip() for line in text.removeprefix("\ufeff").split("\n"))
    return {found[0]: line for line in lines if (found := re.search(r"(?<!\S)#.*", line))}


def rival_comments(left_first: str, right_first: str) -> Iterator[Fault]:
    """Where two merges of one text differ, that took different sides at each rival edit."""
    ours, theirs = _comments(left_first), _comments(right_first)
    for side, own, other in (("left", ours, theirs), ("right", theirs, ours)):
        for comment in (comment for comment in own if comment not in other):
            yield Fault(f"a comment that both changed: the {side} makes it {comment!r}")


def gathered_comments(base: str, left: str, right: str) -> str:
    """The comments that neither side removed, each with its line, for a text that lost them."""
    old, ours, theirs = map(_comments, (base, left, right))
    lines = [
        line if line == comment else f"# {line}"
        for comment, line in (ours | theirs).items()
        if comment not in old or (comment in ours and comment in theirs)
    ]
    return "".join(f"\n{line}" for line in lines) + "\n" * bool(lines)
