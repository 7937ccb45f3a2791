"""A three-way merge of lines, whose result counts only if it reads as the right manifest."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import SequenceMatcher

from onefold.union.merge_file import SideName


def merge_lines(
    base: list[str], left: list[str], right: list[str], take: SideName | None
) -> Iterator[str]:
    """Both sides' edits. Where both changed the same lines, the side to `take`, or else both."""
    in_left, in_right = _kept(base, left), _kept(base, right)
    anchors = [(line, in_left[line], in_right[line]) for line in in_left if line in in_right]
    start = (0, 0, 0)
    for end in (*anchors, (len(base), len(left), len(right))):
        old, ours, theirs = (
            lines[first:last]
            for lines, first, last in zip((base, left, right), start, end, strict=True)
        )
        if ours == old or theirs in (old, ours):
            yield from theirs if ours == old else ours
        elif len(old) == len(ours) == len(theirs) > 1:  # neighbouring lines, each changed in place
            for lines in zip(old, ours, theirs, strict=True):
                yield from merge_lines([lines[0]], [lines[1]], [lines[2]], take)
        elif old and take:
            yield from ours if take == "left" else theirs
        else:
            yield from (*ours, *theirs)
        yield from base[end[0] : end[0] + 1]
        start = (end[0] + 1, end[1] + 1, end[2] + 1)


def _kept(base: list[str], version: list[str]) -> dict[int, int]:
    """Where each line of `base` that a version kept stands in it."""
    blocks = SequenceMatcher(None, base, version).get_matching_blocks()
    return {old + step: new + step for old, new, size in blocks for step in range(size)}
