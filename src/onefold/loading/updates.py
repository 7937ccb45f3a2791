"""Bring one resource's origins up to date, reading no more than has changed."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from onefold.errors import Fault, SourceError
from onefold.loading.growth import Tail, extended, map_tails, tail_of
from onefold.loading.pairing import Pairing
from onefold.loading.sightings import Sighting, files_of
from onefold.mapping.batches import Mapped, Mapper
from onefold.mapping.plan import Plan
from onefold.mapping.respelling import Earlier
from onefold.sources import Source, TableSource
from onefold.store import Content, Draft, Origin

_MANY_SOURCES = 200


@dataclass(frozen=True)
class Update:
    """What a run made of one source."""

    source: Source
    old: Origin | None
    new: Origin
    rows_read: int | None = None
    """None if it had not changed."""
    has_grown: bool = False

    @property
    def is_replaced(self) -> bool:
        return self.rows_read is not None and not self.has_grown


class Agenda(msgspec.Struct):
    """What is to be done with each source of a resource, by the number of its origin."""

    plan: Plan
    unchanged: list[Update] = msgspec.field(default_factory=list)
    to_read: dict[int, Pairing] = msgspec.field(default_factory=dict)
    tails: dict[int, Tail] = msgspec.field(default_factory=dict)
    """For some of those to read, the rows that may be enough."""

    def add(self, number: int, pairing: Pairing, is_reusable: bool) -> None:
        """`is_reusable` says whether the origin's stored fragments may stay."""
        sighting, old = pairing.sighting, pairing.old
        is_reusable = is_reusable and old is not None and old.mapping == sighting.mapping
        if old and is_reusable and pairing.is_same:
            same = sighting.as_origin(number, old.content, old)
            self.unchanged.append(Update(sighting.source, old, same))
            return
        self.to_read[number] = pairing
        if is_reusable and (tail := tail_of(pairing, self.plan)):
            self.tails[number] = tail


def read(
    mapper: Mapper, draft: Draft, agenda: Agenda, absent: Sequence[Origin]
) -> tuple[list[Update], list[Mapped]]:
    """Map the tails, and then all of each source for which that was not enough.

    `absent` are the resource's origins that stay without their source.
    """
    plan, tails, folder = agenda.plan, agenda.tails, mapper.manifest.folder
    sightings = {number: pairing.sighting for number, pairing in agenda.to_read.items()}
    with ThreadPoolExecutor(1) as pool:
        digests = pool.submit(lambda: [sighting.digest for sighting in sightings.values()])
        if len(sightings) > _MANY_SOURCES:  # two threads that open files would only take turns
            digests.result()
        known = [(update.source, update.new.content) for update in agenda.unchanged]
        begun = [(tail.source, tail.old.content) for tail in tails.values()]
        earlier = _decimals(known + begun, absent, folder)
        added = map_tails(mapper, draft, plan, tails, earlier) if tails else Mapped()

        grown = {n: extended(tails[n].old.content, tail) for n, tail in added.contents.items()}
        known += [(tails[number].source, content) for number, content in grown.items()]
        earlier = _decimals(known, absent, folder)
        rest = {n: sighting.source for n, sighting in sightings.items() if n not in grown}
        whole = mapper.map(plan, rest, earlier) if rest else Mapped()
        digests.result()
    _require_unchanged(list(sightings.values()))
    contents = grown | whole.contents
    updates = [_update(agenda, n, contents[n], added.contents.get(n)) for n in sightings]
    return updates, [added, whole]


def _decimals(
    known: Sequence[tuple[Source, Content]], absent: Sequence[Origin], folder: Path
) -> Earlier:
    """The decimal marks in what stays stored, by which a connector's unclear numbers are read."""

    def of_connector(source: Source) -> set[str]:
        gone = files_of(source.options, (o for o in absent if o.content.decimals), folder)
        contents = [content for other, content in known if other.options is source.options]
        contents += [origin.content for origin in gone]
        return {mark for content in contents for mark in content.decimals}

    return of_connector


def _update(agenda: Agenda, number: int, content: Content, added: Content | None) -> Update:
    """`added` is the part of `content` that a tail gave, if the source was not read whole."""
    pairing = agenda.to_read[number]
    sighting = pairing.sighting
    new = sighting.as_origin(number, content)
    source = agenda.tails[number].source if added else sighting.source
    has_cursor = source.options.cursor and agenda.plan.resource.primary_key
    if isinstance(source, TableSource) and has_cursor:
        state = source.state()
        new = replace(new, cursor=state.cursor, table_rows=state.rows)
    return Update(sighting.source, pairing.old, new, (added or content).rows, added is not None)


def _require_unchanged(sightings: Sequence[Sighting]) -> None:
    for sighting in sightings:
        if sighting.source.stamp() != sighting.stamp:
            fault = Fault("changed while it was read; run again", sighting.source.label)
            raise SourceError([fault])
