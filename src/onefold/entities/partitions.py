"""Merge more lines than fit in memory, a partition of the ids at a time.

`engine.portions` deals out rows that are in the engine already. For these lines it would take six
times the memory, and the engine would set aside twice the longest line allowed.
"""

from __future__ import annotations

import heapq
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, compress, repeat
from operator import itemgetter

from onefold.entities.batching import batched
from onefold.entities.fragments import parse_lines, to_lines
from onefold.entities.grouping import Pile
from onefold.entities.lines import Lines
from onefold.entities.merging import Merger
from onefold.entities.shelves import Shelves, pack, unpack
from onefold.entities.summary import Summary

PARTITIONS = 1024
# A block of each kind from every partition is in memory when they are interleaved.
_BLOCK_BYTES = 2**13
_BLOCK_NUMBERS = 200

Merged = tuple[list[bytes], list[bytes]]
"""In blocks: the number of each entity's first line, and the entities."""


def deal(batches: Iterable[tuple[Lines, Iterable[int]]], partitions: Shelves, room: float) -> None:
    """Deal lines out by the hashes of their ids, so that an entity lies in one partition."""
    block_bytes = room / PARTITIONS
    numbers = [array("q") for _ in range(PARTITIONS)]
    texts = [bytearray() for _ in range(PARTITIONS)]

    def shelve(partition: int) -> None:
        partitions.put(partition, pack((numbers[partition].tobytes(), bytes(texts[partition]))))
        del numbers[partition][:], texts[partition][:]

    for lines, hashes in batches:
        for number, text, id_hash in zip(*lines, hashes, strict=True):
            partition = id_hash % PARTITIONS
            numbers[partition].append(number)
            block = texts[partition]
            block += text + b"\n"
            if len(block) > block_bytes:
                shelve(partition)
    for partition in compress(range(PARTITIONS), texts):
        shelve(partition)


def merge_partition(merger: Merger, blocks: list[bytes]) -> tuple[Merged, Summary]:
    pile, summary = Pile(), Summary()
    while blocks:
        numbers, text = unpack(blocks.pop(0))
        spilled = Lines(array("q", numbers), text.split(b"\n")[:-1])
        pile.add(spilled)
    firsts: list[int] = []
    texts: list[bytes] = []
    for lines in pile.batches():
        fragments = parse_lines(*lines)
        entities = merger.merge(fragments, summary)
        ids = map(itemgetter("id"), reversed(fragments))
        first_of = dict(zip(ids, reversed(lines.numbers), strict=True))
        firsts += [first_of[entity["id"]] for entity in entities]
        texts += to_lines(entities)
    return (list(map(pack, batched(firsts, _BLOCK_NUMBERS))), list(_blocks(texts))), summary


def _blocks(texts: Iterable[bytes]) -> Iterator[bytes]:
    """Small blocks of lines. A long line has a block of its own."""
    block = bytearray()
    for text in texts:
        if block and len(block) + len(text) > _BLOCK_BYTES:
            yield bytes(block)
            block.clear()
        block += text
    yield bytes(block)


def interleaved(partitions: Iterable[Merged]) -> Iterator[bytes]:
    """The entities of all partitions, in the order of their first lines."""
    with Shelves() as firsts, Shelves() as texts:
        for partition, (numbers, blocks) in enumerate(partitions):
            firsts.put(partition, *numbers)
            texts.put(partition, *blocks)
        runs = (zip(chain.from_iterable(map(unpack, firsts.blocks(p))), repeat(p)) for p in firsts)
        unread = {partition: texts.blocks(partition) for partition in texts}
        held: dict[int, deque[bytes]] = {partition: deque() for partition in texts}
        for _, partition in heapq.merge(*runs):
            if not (lines := held[partition]):  # so a long line is read only in its turn
                lines += next(unread[partition]).splitlines(keepends=True)
            yield lines.popleft()
