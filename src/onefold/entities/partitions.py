"""Merge more lines than fit in memory, a partition of the ids at a time.

`engine.portions` deals out rows that are in the engine already. For these lines it would take six
times the memory, and the engine would set aside twice the longest line allowed.
"""

from __future__ import annotations

import heapq
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, repeat
from operator import itemgetter

from onefold.entities.fragments import Entity, parse_lines, to_text
from onefold.entities.memory import Memory
from onefold.entities.merging import Merger
from onefold.entities.piles import Pile, Survey
from onefold.entities.shelves import Shelves, pack, unpack
from onefold.entities.summary import Summary
from onefold.entities.workers import Workers, map_here

PARTITIONS = 1024
_PARTS = 32  # of a partition that is too large
_DEALT_SHARE = 0.1  # of the memory limit, for lines on their way to the disk
_PARTITION_SHARE = 0.01  # for a partition, since several are parsed at once
_BLOCK_BYTES = 2**13  # a block of every partition is in memory when they are interleaved

Dealt = tuple[int, bytes, int]
"""A line's number, its text, and as much of its id's hash as no dealing has used."""

Merged = tuple[int, bytes]
"""The number of an entity's first line, and the entity as a line."""

Block = tuple[bytes, bytes]
"""Some of those: their numbers, packed, and their lines."""


def merged_in_partitions(
    merger: Merger,
    pile: Pile,
    surveys: Iterable[Survey],
    budget: Memory,
    workers: Workers,
    summary: Summary,
) -> Iterator[bytes]:
    merging = _Merging(merger, budget.limit, workers, summary)
    with closing(_Runs()) as runs:
        merging.merge(_take(pile, surveys), PARTITIONS, runs)
        summary.refuse_conflicts()
        yield from map(itemgetter(1), runs.interleaved())


class _Runs:
    """Runs of entities on the disk, each in the order of their first lines."""

    def __init__(self) -> None:
        self._numbers, self._texts = Shelves(), Shelves()

    def close(self) -> None:
        self._numbers.close()
        self._texts.close()

    def add(self, blocks: Iterable[Block]) -> None:
        run = len(self._texts.sizes)
        for numbers, text in blocks:
            self._numbers.put(run, numbers)
            self._texts.put(run, text)

    def interleaved(self) -> Iterator[Merged]:
        numbered = (
            zip(chain.from_iterable(map(unpack, self._numbers.blocks(run))), repeat(run))
            for run in self._numbers
        )
        unread = {run: self._texts.blocks(run) for run in self._texts}
        held = {run: deque[bytes]() for run in self._texts}
        for number, run in heapq.merge(*numbered):
            if not (lines := held[run]):  # so a long line is read only in its turn
                lines += next(unread[run]).splitlines(keepends=True)
            yield number, lines.popleft()


@dataclass
class _Merging:
    merger: Merger
    limit: int
    workers: Workers
    summary: Summary

    def merge(self, lines: Iterable[Dealt], count: int, runs: _Runs) -> None:
        """Deal lines out to `count` partitions, and add a run for each."""
        with Shelves() as partitions:
            _deal(lines, partitions, count, self.limit * _DEALT_SHARE)
            sizes, most = partitions.sizes, self.limit * _PARTITION_SHARE
            if len(sizes) == 1:  # one entity, which cannot be divided and may need all the memory
                spread, large = map_here, []
            else:
                spread, large = self.workers.map, [p for p in partitions if sizes[p] > most]
            tasks = (list(partitions.blocks(p)) for p in partitions if p not in large)
            for blocks, part in spread(partial(_merge_partition, self.merger), tasks):
                self.summary.add(part)
                runs.add(blocks)
            for partition in large:
                with closing(_Runs()) as parts:
                    self.merge(_take_again(partitions.blocks(partition)), _PARTS, parts)
                    runs.add(_blocks(parts.interleaved()))


def _take(pile: Pile, surveys: Iterable[Survey]) -> Iterator[Dealt]:
    for survey in surveys:
        hashes = memoryview(survey.hashes).cast("q")
        yield from zip(*pile.chunk(survey.span).lines(), hashes, strict=True)
    pile.clear()


def _take_again(blocks: Iterable[bytes]) -> Iterator[Dealt]:
    for block in blocks:
        yield from zip(*_unpacked(block), strict=True)


def _deal(lines: Iterable[Dealt], partitions: Shelves, count: int, room: float) -> None:
    """Deal lines out by the hashes of their ids, so that an entity lies in one partition."""
    block_bytes = room / count
    numbers = [array("q") for _ in range(count)]
    texts = [bytearray() for _ in range(count)]
    hashes = [array("q") for _ in range(count)]

    def shelve(partition: int) -> None:
        columns = numbers[partition], texts[partition], hashes[partition]
        partitions.put(partition, pack([*map(bytes, columns)]))
        for column in columns:
            del column[:]

    for number, text, id_hash in lines:
        partition = id_hash % count
        numbers[partition].append(number)
        hashes[partition].append(id_hash // count)
        block = texts[partition]
        block += text + b"\n"
        if len(block) > block_bytes:
            shelve(partition)
    for partition in compress(range(count), texts):
        shelve(partition)


def _unpacked(block: bytes) -> tuple[array[int], list[bytes], array[int]]:
    numbers, text, hashes = unpack(block)
    return array("q", numbers), text.split(b"\n")[:-1], array("q", hashes)


def _merge_partition(merger: Merger, blocks: list[bytes]) -> tuple[list[Block], Summary]:
    numbers, fragments, summary = array("q"), list[Entity](), Summary()
    while blocks:
        own, texts, _ = _unpacked(blocks.pop(0))
        numbers += own
        fragments += parse_lines(own, texts)
    entities = merger.merge(fragments, summary)
    ids = map(itemgetter("id"), reversed(fragments))
    first_of = dict(zip(ids, reversed(numbers), strict=True))
    firsts = (first_of[entity["id"]] for entity in entities)
    lines = to_text(entities).splitlines(keepends=True)
    return list(_blocks(zip(firsts, lines, strict=True))), summary


def _blocks(entities: Iterable[Merged]) -> Iterator[Block]:
    """A long line has a block of its own."""
    numbers, block = list[int](), bytearray()
    for number, text in entities:
        if block and len(block) + len(text) > _BLOCK_BYTES:
            yield pack(numbers), bytes(block)
            numbers, block = [], bytearray()
        numbers.append(number)
        block += text
    if block:
        yield pack(numbers), bytes(block)
