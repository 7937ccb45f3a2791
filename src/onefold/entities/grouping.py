"""Bring each entity's lines together, in the order in which the entities first appear."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter, itemgetter

import msgspec

from onefold.entities.fragments import JSON_ERRORS, parse_lines
from onefold.entities.ids import all_unsigned
from onefold.entities.lines import CHUNK_BYTES, Lines

_BYTES_AROUND_LINE = 140
_WORTH_NUMPY = 200_000  # lines; fewer are sorted before it has loaded


class _Named(msgspec.Struct, gc=False):
    id: str


_decode_id = msgspec.json.Decoder(_Named).decode


def id_hashes(lines: Lines) -> array[int]:
    """The hash of each line's unsigned id. The rest of a line is skipped, which is quick."""
    try:
        ids = list(map(attrgetter("id"), map(_decode_id, lines.texts)))
    except JSON_ERRORS:
        ids = [fragment["id"] for fragment in parse_lines(*lines)]
    return array("q", list(map(hash, all_unsigned(ids))))


class Pile:
    """Lines in memory, which come out in batches that hold whole entities.

    Ids that share a hash come out mixed in one batch; merging tells them apart.
    """

    def __init__(self) -> None:
        self.numbers = array("q")
        self.texts: list[bytes] = []
        self.hashes = array("q")
        self._text_bytes = 0

    def add(self, lines: Lines) -> None:
        self.hashes += id_hashes(lines)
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

        # Sorting one number made of two is several times faster than a stable sort by one.
        bits, hashes = len(places).bit_length(), np.asarray(self.hashes)
        mask = 2**bits - 1
        by_hash = np.sort(hashes & ~mask | np.arange(len(places))) & mask
        by_hash = by_hash[np.argsort(hashes[by_hash], kind="stable")]  # for the bits cut off
        hashes = hashes[by_hash]
        starts = np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1]])
        first = np.repeat(by_hash[starts], np.diff(starts, append=len(places)))
        ordered = np.sort(first << bits | by_hash)
        firsts, ranked = ordered >> bits, ordered & mask
        columns = ranked, firsts, np.asarray(self.numbers)[ranked]
        return [array("q", column.tobytes()) for column in columns]
