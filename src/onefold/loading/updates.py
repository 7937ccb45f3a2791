"""Bring one resource's origins up to date, reading no more than has changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from onefold.errors import Fault, SourceError
from onefold.loading.growth import Tail, extended, map_tails, tail_of
from onefold.loading.pairing import Pairing
from onefold.loading.sightings import Sighting
from onefold.mapping.batches import Mapped, Mapper
from onefold.mapping.plan import Plan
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


@dataclass
class Agenda:
    """What is to be done with each source of a resource, by the number of its origin."""

    plan: Plan
    unchanged: list[Update] = field(default_factory=list)
    to_read: dict[int, Pairing] = field(default_factory=dict)
    tails: dict[int, Tail] = field(default_factory=dict)
    """For some of those to read, the rows that may be enough."""

    def add(self, number: int, pairing: Pairing, is_reusable: bool) -> None:
        """`is_reusable` says whether the origin's stored fragments may stay."""
        sighting, old = pairing.sighting, pairing.old
        is_reusable = is_reusable and old is not None and old.mapping == sighting.mapping
        if old and is_reusable and pairing.is_same:
            same = sighting.as_origin(number, old.digest, old.content)
            self.unchanged.append(Update(sighting.source, old, same))
            return
        self.to_read[number] = pairing
        if is_reusable and (tail := tail_of(pairing, self.plan)):
            self.tails[number] = tail


def read(mapper: Mapper, draft: Draft, agenda: Agenda) -> tuple[list[Update], list[Mapped]]:
    """Map the tails, and then all of each source for which that was not enough."""
    plan, tails = agenda.plan, agenda.tails
    sightings = {number: pairing.sighting for number, pairing in agenda.to_read.items()}
    with ThreadPoolExecutor(1) as pool:
        digests = pool.submit(lambda: [sighting.digest for sighting in sightings.values()])
        if len(sightings) > _MANY_SOURCES:  # two threads that open files would only take turns
            digests.result()
        added = map_tails(mapper, draft, plan, tails) if tails else Mapped()
        rest = {n: sighting.source for n, sighting in sightings.items() if n not in added.contents}
        whole = mapper.map(plan, rest) if rest else Mapped()
        digests.result()
    _require_unchanged(list(sightings.values()))
    return _updates(agenda, added.contents, whole.contents), [added, whole]


def _updates(
    agenda: Agenda, added: Mapping[int, Content], whole: Mapping[int, Content]
) -> list[Update]:
    updates = []
    for number, pairing in agenda.to_read.items():
        sighting = pairing.sighting
        if has_grown := number in added:
            tail = agenda.tails[number]
            source, rows = tail.source, added[number].rows
            content = extended(tail.old.content, added[number])
        else:
            source, rows, content = sighting.source, whole[number].rows, whole[number]
        new = sighting.as_origin(number, sighting.digest, content)
        has_cursor = source.options.cursor and agenda.plan.resource.primary_key
        if isinstance(source, TableSource) and has_cursor:
            state = source.state()
            new = replace(new, cursor=state.cursor, table_rows=state.rows)
        updates.append(Update(sighting.source, pairing.old, new, rows, has_grown))
    return updates


def _require_unchanged(sightings: Sequence[Sighting]) -> None:
    for sighting in sightings:
        if sighting.source.stamp() != sighting.stamp:
            fault = Fault("changed while it was read; run again", sighting.source.label)
            raise SourceError([fault])
