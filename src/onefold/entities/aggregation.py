"""Merge fragments by id: `aggregate` and `sorted-aggregate`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import orjson

from onefold.entities.batching import unsplit
from onefold.entities.fragments import Entity, parse_distinct, parse_lines, to_lines
from onefold.entities.grouping import Pile, id_hashes
from onefold.entities.lines import File, Lines, Source, reading
from onefold.entities.memory import Memory
from onefold.entities.merging import Merger, OnConflict
from onefold.entities.output import writing
from onefold.entities.partitions import deal, interleaved, merge_partition
from onefold.entities.shelves import Shelves
from onefold.entities.summary import Summary
from onefold.entities.workers import WORTH_STARTING, map_here

_HELD_SHARE = 0.4  # of the memory limit, for lines before any is spilled
_DEALT_SHARE = 0.1  # for lines on their way to the disk
_PARTITION_SHARE = 0.015  # for a partition, if several are to be merged at once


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
        file.writelines(aggregated(source, on_conflict, memory, summary))
    return summary


def merged_entities(
    source: Source, *, on_conflict: OnConflict = "refuse", memory: str | int | None = None
) -> Iterator[Entity]:
    """What `aggregate` writes, as dicts. Notices are warnings; a refusal may follow entities."""
    summary = Summary()
    for text in aggregated(source, on_conflict, memory, summary):
        yield from map(orjson.loads, text.splitlines())
    summary.warn()


def sorted_aggregate(
    source: Source, output: File, *, on_conflict: OnConflict = "refuse"
) -> Summary:
    """Merge adjacent fragments that have one id, and leave signatures as they are."""
    summary, merger = Summary(), Merger(on_conflict, provenance=True)
    with writing(output) as file, reading(source) as batches, Memory(None).workers() as workers:
        numbered = (list(zip(*lines, strict=True)) for lines in batches)
        whole = unsplit(numbered, key=lambda line: parse_lines([line[0]], [line[1]])[0]["id"])
        tasks = (Lines([n for n, _ in batch], [text for _, text in batch]) for batch in whole)
        file.writelines(summary.gather(workers.map(partial(_merge_batch, merger), tasks)))
    return summary


def aggregated(
    source: Source, on_conflict: OnConflict, memory: str | int | None, summary: Summary
) -> Iterator[bytes]:
    merger = Merger(on_conflict, unsign=True, provenance=True, scattered=True)
    budget = Memory(memory)
    with (
        reading(source) as batches,
        budget.workers(__name__) as workers,
        Shelves() as partitions,
    ):
        pile = Pile()
        for count, lines in enumerate(batches):
            if count == WORTH_STARTING:
                workers.start()  # they load while the rest is read
            pile.add(lines)
            if not budget.allows(pile.size / _HELD_SHARE):
                break
        else:
            yield from summary.gather(workers.map(partial(_merge_batch, merger), pile.batches()))
            return
        room = budget.limit * _DEALT_SHARE
        deal([(Lines(pile.numbers, pile.texts), pile.hashes)], partitions, room)
        del pile
        deal(((lines, id_hashes(lines)) for lines in batches), partitions, room)
        tasks = (list(partitions.blocks(partition)) for partition in partitions)
        spread = workers.map if budget.allows(partitions.largest / _PARTITION_SHARE) else map_here
        yield from interleaved(summary.gather(spread(partial(merge_partition, merger), tasks)))


def _merge_batch(merger: Merger, lines: Lines) -> tuple[bytes, Summary]:
    summary, parse = Summary(), parse_distinct if merger.scattered else parse_lines
    entities = merger.merge(parse(*lines), summary)
    summary.read = len(lines.texts)
    return b"".join(to_lines(entities)), summary
