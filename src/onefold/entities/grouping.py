"""Bring each entity's lines together, in the order in which the entities first appear."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from onefold.entities.fragments import parse_lines
from onefold.entities.ids import unsigned
from onefold.entities.streams import CHUNK_BYTES, Lines

_LEADING_ID = re.compile(rb'\n\{"id": ?"([^"]*)"')
_BYTES_AROUND_LINE = 230  # its object, its number, and its id's entry in a dict


def ids_of(lines: Lines) -> list[str]:
    """Each line's id without its signature. Most tools write the id first, which saves a parse."""
    text = b"\n".join([b"", *lines.texts])
    found = _LEADING_ID.findall(text)
    listed = b"\n".join(found).decode(errors="replace")  # the full parse refuses such a line
    if len(lines.texts) == len(found) == text.count(b'"id"') and "\\" not in listed:
        ids = listed.split("\n")
        return list(map(unsigned, ids)) if "." in listed else ids
    return [unsigned(fragment["id"]) for fragment in parse_lines(*lines)]


class Pile:
    """Lines in memory, with their ids."""

    def __init__(self) -> None:
        self.numbers: list[int] = []
        self.texts: list[bytes] = []
        self.ids: list[str] = []
        self._text_bytes = 0

    def add(self, numbers: Iterable[int], texts: list[bytes], ids: list[str]) -> None:
        self.numbers += numbers
        self.texts += texts
        self.ids += ids
        self._text_bytes += sum(map(len, texts))

    @property
    def size(self) -> int:
        """About how many bytes it takes to hold and to group these lines."""
        return self._text_bytes + _BYTES_AROUND_LINE * len(self.texts)

    def batches(self) -> Iterator[Lines]:
        """The lines in batches that hold whole entities."""
        first_seen: dict[str, int] = {}
        firsts = list(map(first_seen.setdefault, self.ids, self.numbers))
        del first_seen
        self.ids.clear()
        order = sorted(range(len(firsts)), key=firsts.__getitem__)
        step = CHUNK_BYTES * len(order) // (self._text_bytes or 1)
        start = 0
        while start < len(order):
            last = firsts[order[min(start + step, len(order) - 1)]]
            end = bisect_right(order, last, start, key=firsts.__getitem__)
            chosen = order[start:end]
            yield Lines([self.numbers[i] for i in chosen], [self.texts[i] for i in chosen])
            start = end
