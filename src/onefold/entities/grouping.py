"""Bring each entity's lines together, in the order in which the entities first appear."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from onefold.entities.piles import Picks, Survey

BATCH_BYTES = 2**17  # what is parsed from this much stays in the processor's cache

Numbers = NDArray[np.int64]


def whole_entities(surveys: Sequence[Survey]) -> Iterator[Picks]:
    """Batches of lines. Ids that share a hash come out mixed in one; merging tells them apart."""
    _, *columns = zip(*surveys, strict=True)
    lengths, numbers, hashes = (np.frombuffer(b"".join(each), np.int64) for each in columns)
    offsets = np.cumsum(np.r_[0, lengths + 1])
    order, firsts = _by_first_line(hashes)
    step = BATCH_BYTES * len(order) // offsets[-1]
    start = 0
    while start < len(order):
        end = int(firsts.searchsorted(firsts[min(start + step, len(order) - 1)], "right"))
        picked = numbers[order[start:end]]
        yield Picks(picked.tolist(), offsets[picked - 1].tolist(), (offsets[picked] - 1).tolist())
        start = end


def _by_first_line(hashes: Numbers) -> tuple[Numbers, Numbers]:
    """In the order of output: each line's place, and that of its entity's first line."""
    count = len(hashes)
    bits = count.bit_length()
    mask = 2**bits - 1
    # Sorting one number made of two is several times faster than a stable sort by one.
    by_hash = np.sort(hashes & ~mask | np.arange(count)) & mask
    by_hash = by_hash[np.argsort(hashes[by_hash], kind="stable")]  # for the bits cut off
    hashes = hashes[by_hash]
    starts = np.flatnonzero(np.diff(hashes, prepend=~hashes[:1]))
    first = np.repeat(by_hash[starts], np.diff(starts, append=count))
    ordered = np.sort(first << bits | by_hash)
    return ordered & mask, ordered >> bits
