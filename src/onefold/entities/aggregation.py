"""Merge fragments by id: `aggregate` and `sorted-aggregate`."""

from __future__ import annotations

import heapq
from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, compress, tee

import orjson

from onefold.entities.fragments import Entity, parse_lines, to_lines
from onefold.entities.grouping import Pile, id_hashes
from onefold.entities.memory import Memory
from onefold.entities.merging import Merger, OnConflict
from onefold.entities.spill import Shelves, pack, unpack
from onefold.entities.streams import (
    File,
    Lines,
    Source,
    batched,
    joined,
    reading,
    unsplit,
    writing,
)
from onefold.entities.summary import Summary

PARTITIONS = 1024
_HELD_SHARE = 0.4  # of the memory limit, for lines before any is spilled
_DEALT_SHARE = 0.1  # for lines on their way to the disk
_BLOCK_BYTES = 2**14  # a block of every partition is in memory when they are interleaved


def aggregate(
    source: Source,
    output: File,
    *,
    on_conflict: OnConflict = "refuse",
    memory: str | int | None = None,
) -> Summary:
    """Write one entity for each id, in order of first appearance, without signatures."""
    summary = Summary()
    with writing(output) as file:
        file.writelines(_aggregated(source, on_conflict, memory, summary))
    return summary


def merged_entities(
    source: Source, *, on_conflict: OnConflict = "refuse", memory: str | int | None = None
) -> Iterator[Entity]:
    """What `aggregate` writes, as dicts. Notices are warnings; a refusal may follow entities."""
    summary = Summary()
    for text in _aggregated(source, on_conflict, memory, summary):
        yield from map(orjson.loads, text.splitlines())
    summary.warn()


def sorted_aggregate(
    source: Source, output: File, *, on_conflict: OnConflict = "refuse"
) -> Summary:
    """Merge adjacent fragments that have one id, and leave signatures as they are."""
    summary, merger = Summary(), Merger(on_conflict, provenance=True, adjacent=True)
    with writing(output) as file, reading(source) as batches, Memory(None).workers() as workers:
        numbered = (list(zip(*lines, strict=True)) for lines in batches)
        whole = unsplit(numbered, key=lambda line: parse_lines([line[0]], [line[1]])[0]["id"])
        tasks = (Lines([n for n, _ in batch], [text for _, text in batch]) for batch in whole)
        file.writelines(summary.gather(workers.map(partial(_merge_batch, merger), tasks)))
    return summary


def _aggregated(
    source: Source, on_conflict: OnConflict, memory: str | int | None, summary: Summary
) -> Iterator[bytes]:
    merger, budget = Merger(on_conflict, unsign=True, provenance=True), Memory(memory)
    with (
        reading(source) as batches,
        budget.workers(__name__) as workers,
        Shelves() as partitions,
    ):
        pile = Pile()
        # The workers are forks of one process, so they hash a text alike.
        kept, sent = tee(batches)
        hashed = zip(kept, workers.map(id_hashes, sent), strict=True)
        for lines, hashes in hashed:
            pile.add(lines, hashes)
            if not budget.allows(pile.size / _HELD_SHARE):
                break
        else:
            yield from summary.gather(workers.map(partial(_merge_batch, merger), pile.batches()))
            return
        _spill([(Lines(pile.numbers, pile.texts), pile.hashes)], partitions, budget.limit)
        del pile
        _spill(hashed, partitions, budget.limit)
        tasks = (list(partitions.blocks(partition)) for partition in partitions)
        merged = summary.gather(workers.map(partial(_merge_partition, merger), tasks))
        yield from _interleaved(merged)


def _merge_batch(merger: Merger, lines: Lines) -> tuple[bytes, Summary]:
    summary = Summary()
    entities = merger.merge(parse_lines(*lines), summary)
    return joined(to_lines([*entities.values()])), summary


def _spill(batches: Iterable[tuple[Lines, Iterable[int]]], partitions: Shelves, limit: int) -> None:
    """Deal lines out by the hashes of their ids, so that an entity lies in one partition."""
    block_bytes = limit * _DEALT_SHARE / PARTITIONS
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


def _merge_partition(merger: Merger, blocks: list[bytes]) -> tuple[list[bytes], Summary]:
    """A partition's entities in blocks, each entity with the number of its first line."""
    pile, summary = Pile(), Summary()
    while blocks:
        numbers, text = unpack(blocks.pop(0))
        spilled = Lines(array("q", numbers), text.split(b"\n")[:-1])
        pile.add(spilled, id_hashes(spilled))
    merged: list[tuple[int, bytes]] = []
    for lines in pile.batches():
        entities = merger.merge(parse_lines(*lines), summary)
        firsts = [lines.numbers[start] for start in entities]
        merged += zip(firsts, to_lines([*entities.values()]), strict=True)
    size = 1 + _BLOCK_BYTES * len(merged) // (1 + sum(len(text) for _, text in merged))
    return [pack(block) for block in batched(merged, size)], summary


def _interleaved(partitions: Iterable[list[bytes]]) -> Iterator[bytes]:
    """The entities of all partitions, in the order of their first lines."""
    with Shelves() as shelves:
        for partition, blocks in enumerate(partitions):
            for block in blocks:
                shelves.put(partition, block)
        runs = [chain.from_iterable(map(unpack, shelves.blocks(shelf))) for shelf in shelves]
        for batch in batched(heapq.merge(*runs), 200):
            yield joined([text for _, text in batch])
