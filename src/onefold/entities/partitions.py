"""Merge more lines than fit in memory, a partition of the ids at a time."""

from __future__ import annotations

import heapq
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, compress

from onefold.entities.batching import batched
from onefold.entities.fragments import parse_grouped, to_lines
from onefold.entities.grouping import Pile, id_hashes
from onefold.entities.lines import Lines, joined
from onefold.entities.merging import Merger
from onefold.entities.spill import Shelves, pack, unpack
from onefold.entities.summary import Summary

PARTITIONS = 1024
_BLOCK_BYTES = 2**14  # a block of every partition is in memory when they are interleaved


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


def merge_partition(merger: Merger, blocks: list[bytes]) -> tuple[list[bytes], Summary]:
    """A partition's entities in blocks, each entity with the number of its first line."""
    pile, summary = Pile(), Summary()
    while blocks:
        numbers, text = unpack(blocks.pop(0))
        spilled = Lines(array("q", numbers), text.split(b"\n")[:-1])
        pile.add(spilled, id_hashes(spilled))
    merged: list[tuple[int, bytes]] = []
    for lines in pile.batches():
        fragments = parse_grouped(*lines)
        entities = merger.merge(fragments, summary)
        firsts: dict[str, int] = {}
        for fragment, number in zip(fragments, lines.numbers, strict=True):
            firsts.setdefault(fragment["id"], number)
        merged += zip(
            (firsts[entity["id"]] for entity in entities), to_lines(entities), strict=True
        )
    size = 1 + _BLOCK_BYTES * len(merged) // (1 + sum(len(text) for _, text in merged))
    return [pack(block) for block in batched(merged, size)], summary


def interleaved(partitions: Iterable[list[bytes]]) -> Iterator[bytes]:
    """The entities of all partitions, in the order of their first lines."""
    with Shelves() as shelves:
        for partition, blocks in enumerate(partitions):
            for block in blocks:
                shelves.put(partition, block)
        runs = [chain.from_iterable(map(unpack, shelves.blocks(shelf))) for shelf in shelves]
        for batch in batched(heapq.merge(*runs), 200):
            yield joined([text for _, text in batch])
