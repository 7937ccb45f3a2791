"""Merge more lines than fit in memory, a partition of the ids at a time.

`engine.portions` deals out rows that are in the engine already. For these lines it would take six
times the memory, and the engine would set aside twice the longest line allowed.
"""

from __future__ import annotations

import heapq
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, compress, repeat
from operator import itemgetter

from onefold.entities.batching import batched
from onefold.entities.fragments import Entity, parse_lines, to_text
from onefold.entities.memory import Memory
from onefold.entities.merging import Merger
from onefold.entities.piles import Pile, Survey
from onefold.entities.shelves import Shelves, pack, unpack
from onefold.entities.summary import Summary
from onefold.entities.workers import Workers, map_here

PARTITIONS = 1024
_DEALT_SHARE = 0.1  # of the memory limit, for lines on their way to the disk
_PARTITION_SHARE = 0.01  # for a partition, if several are to be merged at once
# A block of each kind from every partition is in memory when they are interleaved.
_BLOCK_BYTES = 2**13
_BLOCK_NUMBERS = 200

Merged = tuple[list[bytes], list[bytes]]
"""In blocks: the number of each entity's first line, and the entities."""


def merged_in_partitions(
    merger: Merger,
    pile: Pile,
    surveys: Iterable[Survey],
    budget: Memory,
    workers: Workers,
    summary: Summary,
) -> Iterator[bytes]:
    with Shelves() as partitions:
        _deal(pile, surveys, partitions, budget.limit * _DEALT_SHARE)
        pile.close()
        tasks = (list(partitions.blocks(partition)) for partition in partitions)
        spread = workers.map if budget.allows(partitions.largest / _PARTITION_SHARE) else map_here
        yield from _interleaved(summary.gather(spread(partial(_merge_partition, merger), tasks)))


def _deal(pile: Pile, surveys: Iterable[Survey], partitions: Shelves, room: float) -> None:
    """Deal lines out by the hashes of their ids, so that an entity lies in one partition."""
    block_bytes = room / PARTITIONS
    numbers = [array("q") for _ in range(PARTITIONS)]
    texts = [bytearray() for _ in range(PARTITIONS)]

    def shelve(partition: int) -> None:
        partitions.put(partition, pack((numbers[partition].tobytes(), bytes(texts[partition]))))
        del numbers[partition][:], texts[partition][:]

    for survey in surveys:
        lines = pile.chunk(survey.span).lines()
        hashes = memoryview(survey.hashes).cast("q")
        for number, text, id_hash in zip(*lines, hashes, strict=True):
            partition = id_hash % PARTITIONS
            numbers[partition].append(number)
            block = texts[partition]
            block += text + b"\n"
            if len(block) > block_bytes:
                shelve(partition)
    for partition in compress(range(PARTITIONS), texts):
        shelve(partition)


def _merge_partition(merger: Merger, blocks: list[bytes]) -> tuple[Merged, Summary]:
    numbers, fragments, summary = array("q"), list[Entity](), Summary()
    while blocks:
        packed_numbers, text = unpack(blocks.pop(0))
        own = array("q", packed_numbers)
        numbers += own
        fragments += parse_lines(own, text.split(b"\n")[:-1])
    entities = merger.merge(fragments, summary)
    ids = map(itemgetter("id"), reversed(fragments))
    first_of = dict(zip(ids, reversed(numbers), strict=True))
    firsts = batched((first_of[entity["id"]] for entity in entities), _BLOCK_NUMBERS)
    lines = to_text(entities).splitlines(keepends=True)
    return (list(map(pack, firsts)), list(_blocks(lines))), summary


def _blocks(texts: Iterable[bytes]) -> Iterator[bytes]:
    """Small blocks of lines. A long line has a block of its own."""
    block = bytearray()
    for text in texts:
        if block and len(block) + len(text) > _BLOCK_BYTES:
            yield bytes(block)
            block.clear()
        block += text
    yield bytes(block)


def _interleaved(partitions: Iterable[Merged]) -> Iterator[bytes]:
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
