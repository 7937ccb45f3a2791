"""Bring each entity's lines together, in the order in which the entities first appear."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter

from onefold.entities.fragments import parse_lines
from onefold.entities.ids import unsigned
from onefold.entities.lines import CHUNK_BYTES, Lines

_LEADING_ID = re.compile(rb'\n\{"id": ?"([^"]*)"')
_BYTES_AROUND_LINE = 140
_WORTH_NUMPY = 200_000  # lines; fewer are sorted before it has loaded


def id_hashes(lines: Lines) -> array[int]:
    """The hash of each line's unsigned id. Most tools write the id first, which saves a parse."""
    text = b"\n".join([b"", *lines.texts])
    found = _LEADING_ID.findall(text)
    listed = b"\n".join(found).decode(errors="replace")  # the full parse refuses such a line
    if len(lines.texts) == len(found) == text.count(b'"id"') and "\\" not in listed:
        ids = listed.split("\n")
        return array("q", list(map(hash, map(unsigned, ids) if "." in listed else ids)))
    return array("q", [hash(unsigned(fragment["id"])) for fragment in parse_lines(*lines)])


class Pile:
    """Lines in memory, which come out in batches that hold whole entities.

    Ids that share a hash come out mixed in one batch; merging tells them apart.
    """

    def __init__(self) -> None:
        self.numbers = array("q")
        self.texts: list[bytes] = []
        self.hashes = array("q")
        self._text_bytes = 0

    def add(self, lines: Lines, hashes: array[int]) -> None:
        self.hashes += hashes
        self.numbers.fromlist(list(lines.numbers))
        self.texts += lines.texts
        self._text_bytes += sum(map(len, lines.texts))

    @property
    def size(self) -> int:
        """About how many bytes it takes to hold and to group these lines."""
        return self._text_bytes + _BYTES_AROUND_LINE * len(self.texts)

    def batches(self) -> Iterator[Lines]:
        order, firsts, numbers = self._sorted()
        step = CHUNK_BYTES * len(order) // (self._text_bytes or 1)
        start = 0
        while start < len(order):
            end = bisect_right(firsts, firsts[min(start + step, len(order) - 1)], start)
            pick = itemgetter(*order[start:end], 0)  # with one index it would give no tuple
            yield Lines(numbers[start:end], pick(self.texts)[:-1])
            start = end

    def _sorted(self) -> Sequence[Sequence[int]]:
        """In the order of output: each line's place, that of its entity's first, and its number."""
        places = range(len(self.hashes))
        if len(places) < _WORTH_NUMPY:
            first_of = list(map(dict[int, int]().setdefault, self.hashes, places))
            order = sorted(places, key=first_of.__getitem__)
            return order, sorted(first_of), [self.numbers[place] for place in order]
        import numpy as np

        _, entity = np.unique(self.hashes, return_inverse=True)
        first = np.full(len(places), len(places))
        np.minimum.at(first, entity, np.arange(len(places)))
        # Sorting one number made of both is several times faster than a stable sort.
        firsts, ranked = np.divmod(
            np.sort(first[entity] * len(places) + np.arange(len(places))), len(places)
        )
        columns = ranked, firsts, np.asarray(self.numbers)[ranked]
        return [array("q", column.tobytes()) for column in columns]
