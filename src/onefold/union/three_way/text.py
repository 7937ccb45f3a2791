"""A three-way merge of text and comments, which counts only if it reads as the right manifest."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from onefold.errors import Fault
from onefold.union.merge_file import SideName

_LINES, _WORDS = r"[^\n]*\n|[^\n]+", r"\w+|\W"


def merge_text(base: str, left: str, right: str, take: SideName, unit: str = _LINES) -> str:
    """Both sides' edits, line by line, and word by word where both changed the same lines.

    Where both changed the same words, those of the side to `take` stand.
    """
    merged = []
    for old, ours, theirs in _stretches(*(re.findall(unit, text) for text in (base, left, right))):
        if ours == old or theirs in (old, ours):
            merged.append(theirs if ours == old else ours)
        elif not old:
            merged.append(_both(ours, theirs, unit))
        elif unit == _LINES:
            merged.append(merge_text(old, ours, theirs, take, _WORDS))
        else:
            merged.append(theirs if take == "right" else ours)
    return "".join(merged)


def _both(ours: str, theirs: str, unit: str) -> str:
    """Two insertions at one place. One that starts or ends with the other stands for both."""
    short, long = sorted((re.findall(unit, text) for text in (ours, theirs)), key=len)
    return "".join(long) if short in (long[: len(short)], long[-len(short) :]) else ours + theirs


def _stretches(base: list[str], left: list[str], right: list[str]) -> Iterator[list[str]]:
    """The three versions of each piece that all have kept, and of what lies between those."""
    in_left, in_right = _kept(base, left), _kept(base, right)
    anchors = [(place, in_left[place], in_right[place]) for place in in_left if place in in_right]
    start = [0, 0, 0]
    for end in (*anchors, (len(base), len(left), len(right))):
        spans = zip((base, left, right), start, end, strict=True)
        yield ["".join(pieces[first:last]) for pieces, first, last in spans]
        yield ["".join(base[end[0] : end[0] + 1])] * 3
        start = [place + 1 for place in end]


def _kept(base: list[str], version: list[str]) -> dict[int, int]:
    """Where each piece of `base` that a version kept stands in it."""
    blocks = SequenceMatcher(None, base, version).get_matching_blocks()
    return {old + step: new + step for old, new, size in blocks for step in range(size)}


def _comments(text: str) -> dict[str, str]:
    """Each comment, and the line that it ends. A `#` in quotes counts, which errs to keeping."""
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
    return "\n".join(["", *lines, ""]) if lines else ""
