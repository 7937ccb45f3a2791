"""Bring each entity's lines together, in the order in which the entities first appear."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from onefold.entities.fragments import parse_lines
from onefold.entities.ids import unsigned
from onefold.entities.streams import CHUNK_BYTES, Lines

_LEADING_ID = re.compile(rb'\n\{"id": ?"([^"]*)"')
_BYTES_AROUND_LINE = 90
_BYTES_PER_ID = 280
_WORTH_NUMPY = 200_000  # lines; fewer are sorted before it has loaded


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
    """Lines in memory, which come out in batches that hold whole entities."""

    def __init__(self) -> None:
        self.numbers = array("q")
        self.texts: list[bytes] = []
        self._firsts = array("q")  # for each line, the number of its entity's first line
        self._first_seen: dict[str, int] = {}
        self._text_bytes = 0

    def add(self, numbers: Sequence[int], texts: Sequence[bytes], ids: Iterable[str]) -> None:
        self.numbers.extend(numbers)
        self.texts += texts
        self._firsts.extend(map(self._first_seen.setdefault, ids, numbers))
        self._text_bytes += sum(map(len, texts))

    @property
    def size(self) -> int:
        """About how many bytes it takes to hold and to group these lines."""
        around = _BYTES_AROUND_LINE * len(self.texts) + _BYTES_PER_ID * len(self._first_seen)
        return self._text_bytes + around

    def id_hashes(self) -> Iterator[int]:
        """For each line, the hash of its id."""
        by_first = dict(zip(self._first_seen.values(), map(hash, self._first_seen), strict=True))
        return map(by_first.__getitem__, self._firsts)

    def batches(self) -> Iterator[Lines]:
        order = self._order()
        firsts, numbers, texts = self._firsts, self.numbers, self.texts
        step = CHUNK_BYTES * len(order) // (self._text_bytes or 1)
        start = 0
        while start < len(order):
            last = firsts[order[min(start + step, len(order) - 1)]]
            end = bisect_right(order, last, start, key=firsts.__getitem__)
            pick = itemgetter(*order[start:end], 0)  # with one index it would give no tuple
            yield Lines(pick(numbers)[:-1], pick(texts)[:-1])
            start = end

    def _order(self) -> Sequence[int]:
        if len(self._firsts) < _WORTH_NUMPY:
            return sorted(range(len(self._firsts)), key=self._firsts.__getitem__)
        import numpy as np

        return array("q", np.argsort(self._firsts, kind="stable").astype(np.int64).tobytes())
