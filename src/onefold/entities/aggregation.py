"""Merge fragments by id: `aggregate` and `sorted-aggregate`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain

import msgspec

from onefold.entities.batching import unsplit
from onefold.entities.fragments import Entity, parse_distinct, parse_lines, to_text
from onefold.entities.lines import File, Lines, Source, reading
from onefold.entities.memory import Memory
from onefold.entities.merging import Merger, OnConflict
from onefold.entities.output import writing
from onefold.entities.partitions import merged_in_partitions
from onefold.entities.piles import Picks, Pile, Survey, new_pile
from onefold.entities.summary import Summary
from onefold.entities.workers import map_here

_HELD_SHARE = 0.4  # of the memory limit, for lines that are merged without partitions
_BYTES_AROUND_LINE = 100  # to sort it
_WORTH_GROUPING = 2**22  # bytes; fewer are merged as one batch before NumPy has loaded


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
        yield from map(msgspec.json.decode, text.splitlines())
    summary.warn()


def sorted_aggregate(
    source: Source, output: File, *, on_conflict: OnConflict = "refuse"
) -> Summary:
    """Merge adjacent fragments that have one id, and leave signatures as they are."""
    summary, merger = Summary(), Merger(on_conflict, provenance=True)
    with writing(output) as file, reading(source) as chunks, Memory(None).workers() as workers:
        numbered = (list(zip(*chunk.lines(), strict=True)) for chunk in chunks)
        whole = unsplit(numbered, key=lambda line: parse_lines([line[0]], [line[1]])[0]["id"])
        tasks = (Lines([n for n, _ in batch], [text for _, text in batch]) for batch in whole)
        file.writelines(summary.gather(workers.map(partial(_merge_batch, merger), tasks)))
    return summary


def aggregated(
    source: Source, on_conflict: OnConflict, memory: str | int | None, summary: Summary
) -> Iterator[bytes]:
    """What `aggregate` writes, in pieces. They are counted in `summary`."""
    merger = Merger(on_conflict, unsign=True, provenance=True, scattered=True)
    budget = Memory(memory)
    with (
        reading(source) as chunks,
        new_pile() as pile,
        budget.workers(__name__, descriptors=pile.descriptors) as workers,
    ):
        surveys = workers.map(pile.survey, map(pile.add, chunks))
        held: list[Survey] = []
        for survey in surveys:
            held.append(survey)
            if not budget.allows((pile.size + _BYTES_AROUND_LINE * pile.count) / _HELD_SHARE):
                surveys = chain(held, surveys)
                yield from merged_in_partitions(merger, pile, surveys, budget, workers, summary)
                return
        if pile.size > _WORTH_GROUPING:
            from onefold.entities.grouping import whole_entities  # which loads NumPy

            merged = workers.map(partial(_merge_picked, merger, pile), whole_entities(held))
        else:
            merged = map_here(partial(_merge_batch, merger), [pile.lines()])
        yield from summary.gather(merged)


def _merge_picked(merger: Merger, pile: Pile, picks: Picks) -> tuple[bytes, Summary]:
    return _merge_batch(merger, pile.pick(picks))


def _merge_batch(merger: Merger, lines: Lines) -> tuple[bytes, Summary]:
    summary, parse = Summary(), parse_distinct if merger.scattered else parse_lines
    entities = merger.merge(parse(*lines), summary)
    summary.read = len(lines.texts)
    return to_text(entities), summary
