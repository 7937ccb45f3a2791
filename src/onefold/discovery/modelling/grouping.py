"""From keys and references to the vertex types that the resources describe."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onefold.discovery.findings import Reference
from onefold.discovery.modelling import identifiers
from onefold.discovery.modelling.funnels import Identifiers, repeating_keys
from onefold.discovery.modelling.identifiers import RowIdentifier, Trust, is_event_log, share_filled
from onefold.discovery.modelling.own_keys import is_incidental, own_composite, own_key, whole_row
from onefold.discovery.modelling.references import (
    Pointer,
    declared_pointer,
    found_pointer,
    is_link_table,
    pointing_views,
)
from onefold.discovery.modelling.things import Thing, property_names
from onefold.discovery.profiling.names import subject
from onefold.discovery.proving.census import take_census
from onefold.discovery.proving.junk import settled
from onefold.discovery.proving.keys import WHOLE, ProvenKey, are_joined, families
from onefold.discovery.proving.normalisation import least_normalised
from onefold.discovery.proving.shared_keys import KeySearch
from onefold.discovery.reading.extracts import Extract, ExtractColumn
from onefold.engine.sql import union_all, with_steps


@dataclass(frozen=True)
class Blueprint:
    """What a manifest is drafted from."""

    things: Sequence[Thing]
    pointers: Sequence[Pointer]
    link_tables: Mapping[Extract, bool]
    """For each, whether it may relate two things more than once."""


class Modeller:
    def __init__(
        self,
        search: KeySearch,
        declared: Sequence[Reference],
        aligned: Sequence[tuple[ExtractColumn, ExtractColumn]],
    ) -> None:
        self.search, self.overlaps, self.extracts = search, search.overlaps, search.extracts
        self.aligned = aligned
        self.declared = [declared_pointer(each, self.overlaps.extracts) for each in declared]
        self.own_keys = {extract: own_key(self.overlaps, extract) for extract in self.extracts}
        keyed = [c for key in search.keys for e in key.extracts for c in key.columns_in(e)]
        keyed += [columns[0] for columns in self.own_keys.values() if len(columns) == 1]
        pairs = [
            pair
            for sides, pairs in self.overlaps.pairs.items()
            if not all(side.declared.table for side in sides) or not self.declared
            for pair in pairs
        ]
        self.pointing = pointing_views(self.overlaps, pairs, keyed)
        self.personal = {extract: self._personal(extract) for extract in self.extracts}

    def blueprints(self) -> tuple[Blueprint, Blueprint | None]:
        """What is proposed; and what is offered beside it, if a linked funnel would join more."""
        sure = {e: found for e in self.extracts if (found := self._repeating(e))}
        possible = {e: self.personal[e] for e in self.extracts if self._may_be_log(e)} | sure
        proposed = self._blueprint(sure, linked=False)
        used = [key for thing in proposed.things for key in thing.keys]
        if possible == sure and not any(self._adds_rows(key, used) for key in self.search.keys):
            return proposed, None
        return proposed, self._blueprint(possible, linked=True)

    def _row_key(self, extract: Extract) -> list[ExtractColumn]:
        """Its own key, unless that is unique by luck."""
        own = self.own_keys[extract]
        view = self.overlaps.view(own[0]) if len(own) == 1 else None
        return [] if view and is_incidental(self.overlaps, view) else own

    def _personal(self, extract: Extract) -> list[RowIdentifier]:
        if extract.declared.foreign:
            return []
        views = self.overlaps.columns_in(extract)
        found = identifiers.personal_identifiers(self.overlaps, extract, views)
        own = self.own_keys[extract]
        return [each for each in found if each.trust < Trust.DEVICE or [each.view.column] != own]

    def _has_repeats(self, found: Sequence[RowIdentifier]) -> bool:
        return any(self.overlaps.spreads[each.view].uniqueness < WHOLE for each in found)

    def _may_be_log(self, extract: Extract) -> bool:
        """Whether people recur in its rows, and no identifier of theirs is its key."""
        found = self.personal[extract]
        is_keyed = any([each.view.column] == self.own_keys[extract] for each in found)
        is_telling = len(found) > 1 or is_event_log(extract) or not self._row_key(extract)
        return self._has_repeats(found) and is_telling and not is_keyed

    def _repeating(self, extract: Extract) -> list[RowIdentifier]:
        """The identifiers that key a resource, if several of its rows may be about one thing."""
        overlaps, found, own = self.overlaps, self.personal[extract], self._row_key(extract)
        shared = [key for key in self.search.keys if extract in key.extracts]
        if extract.declared.foreign or not overlaps.views_in(extract):
            return []
        if any(key.blanks_in(extract) <= (1 - WHOLE) * extract.rows for key in shared):
            return []
        if len(found) < 2 and is_link_table(overlaps, extract, own, self._ends(extract)):
            return []
        if own:
            # With gaps in the best identifier, a bare `id` numbers sightings rather than orders.
            is_sighting = len(found) > 1 and share_filled(overlaps, found[0].view) < 0.9
            is_log = is_event_log(extract) or (is_sighting and not subject(own[0].name))
            return found if is_log and self._may_be_log(extract) else []
        pointing = [own for own, _ in self.pointing.values()]
        number = identifiers.record_number(overlaps, extract, pointing)
        if number and not (found and self._is_about_people(extract, number)):
            found = [number]
        if shared and not (self._has_repeats(found) and self._has_no_gaps(found)):
            return []
        return found if not self.own_keys[extract] or self._has_repeats(found) else []

    def _has_no_gaps(self, found: Sequence[RowIdentifier]) -> bool:
        return any(share_filled(self.overlaps, each.view) >= WHOLE for each in found)

    def _is_about_people(self, extract: Extract, rival: RowIdentifier) -> bool:
        """Whether the people in its rows account for as much as a record's number does."""
        found = self.personal[extract]
        is_own = any(each.view is rival.view and not each.is_guessed for each in found)
        said = [identifiers.described(self.overlaps, extract, e.view) for e in (rival, *found)]
        others = [
            len(columns) for columns, e in zip(said[1:], found, strict=True) if not e.is_guessed
        ]
        return is_own or is_event_log(extract) or max(others) >= len(said[0])

    def _ends(self, extract: Extract) -> list[list[ExtractColumn]]:
        declared = [pointer.columns for pointer in self.declared if pointer.source is extract]
        return declared or [[column] for column in self.pointing if column.resource == extract.name]

    def _blueprint(self, seeds: Identifiers, linked: bool) -> Blueprint:
        keys = repeating_keys(self.search, seeds, self.personal) if seeds else []
        for key in self.search.keys:
            if not are_joined(keys, key.extracts, self.extracts):
                keys.append(key)
        if linked:
            keys += [key for key in self.search.keys if self._adds_rows(key, keys)]
        keys.sort(key=lambda key: key.is_device)
        groups = families(keys, self.extracts)
        family = {extract.name: group for group in groups for extract in group}
        pointers = self.declared + [
            found_pointer(self.overlaps, own, key)
            for own, key in self.pointing.values()
            if family[own.column.resource] is not family[key.column.resource]
        ]
        link_tables = {}
        for extract, *others in groups:
            ends = [pointer.columns for pointer in pointers if pointer.source is extract]
            is_free = not others and extract not in {*seeds, *(p.target for p in pointers)}
            if is_free and is_link_table(self.overlaps, extract, self._row_key(extract), ends):
                pairs = ", ".join(column.sql for end in ends for column in end)
                different = f"(SELECT DISTINCT {pairs} FROM {extract.table})"
                link_tables[extract] = self.overlaps.engine.count(different) < extract.rows
        if not seeds and all(pointer.source is pointer.target for pointer in pointers):
            groups = [self.extracts]
        things = [self._thing(g, keys, seeds) for g in groups if g[0] not in link_tables]
        return Blueprint(things, pointers, link_tables)

    def _adds_rows(self, key: ProvenKey, used: Sequence[ProvenKey]) -> bool:
        """Whether a key is there in rows where a more trusted one, which many rows lack, is not."""
        if any(other is key or other.may_repeat for other in used):
            return False
        return any(
            self.overlaps.engine.count(
                f"({key.census.rows(extract)}) a JOIN ({first.census.rows(extract)}) b USING (row)"
                " WHERE a.key IS NOT NULL AND b.key IS NULL"
            )
            for first in used
            for extract in first.extracts
            if extract in key.extracts and first.census.coverage < WHOLE
        )

    def _thing(self, group: list[Extract], keys: Sequence[ProvenKey], seeds: Identifiers) -> Thing:
        engine = self.overlaps.engine
        keys, row_limit = settled(engine, [key for key in keys if key.extracts[0] in group])
        if len(self.extracts) == 1 and not keys:
            keys = self._lone_key(group[0])
        keyed = (
            (one.column, other.column)
            for key in keys
            for part in key.parts
            for one, other in itertools.pairwise(part.values())
        )
        properties = property_names(group, [*keyed, *self.aligned])
        varying = {extract: self._varying(extract, keys, seeds) for extract in group}
        logs = [e for e in group if e in seeds and is_event_log(e)]
        for column in itertools.chain(*map(varying.pop, logs)):
            del properties[column]
        # An event that names nobody is no person.
        uncovered = [e for e in group if e not in logs and unkeyed_rows(self.search, e, keys)]
        own = {extract: self.own_keys[extract] for extract in uncovered}
        if not keys and not all(own.values()):
            own = {e: own_composite(self.overlaps, e) if len(group) == 1 else [] for e in own}
        return Thing(
            group,
            properties,
            keys,
            row_limit=row_limit,
            own_keys={extract: columns for extract, columns in own.items() if columns},
            whole_rows={e: whole_row(engine, e) for e, columns in own.items() if not columns},
            varying=set(itertools.chain(*varying.values())),
            unkeyed={e: rows for e in logs if (rows := unkeyed_rows(self.search, e, keys))},
        )

    def _varying(
        self, extract: Extract, keys: Sequence[ProvenKey], seeds: Identifiers
    ) -> list[ExtractColumn]:
        keyed = [column for key in keys for column in key.columns_in(extract)]
        views = (
            identifiers.varying(self.overlaps, extract, seeds[extract][0].view)
            if extract in seeds
            else []
        )
        return [view.column for view in views if view.column not in keyed]

    def _lone_key(self, extract: Extract) -> list[ProvenKey]:
        """The own key of the only resource, with its evidence."""
        overlaps = self.overlaps
        columns = self.own_keys[extract] or own_composite(overlaps, extract)
        views = [view for column in columns if (view := overlaps.view(column))]
        if not views:
            return []
        parts = [least_normalised(overlaps.engine, {extract: view}) for view in views]
        is_declared = tuple(column.name for column in columns) == extract.declared.primary
        confidence = extract.rows / (extract.rows + 10) * (0.9 if self._row_key(extract) else 0.5)
        reason = "it is the primary key" if is_declared else "each row has another value"
        census = take_census(overlaps.engine, parts)
        confidence = 1 if is_declared else confidence
        return [ProvenKey(parts, census, confidence, reason, is_declared=is_declared)]


def unkeyed_rows(search: KeySearch, extract: Extract, keys: Sequence[ProvenKey]) -> int:
    """How many rows have none of the keys. A resource that has no key counts at least one."""
    own = [key for key in keys if extract in key.extracts]
    if not own:
        return max(1, extract.rows)
    if not all(key.blanks_in(extract) for key in own):
        return 0
    keyed = union_all(f"{key.census.rows(extract)} AND key IS NOT NULL" for key in own)
    query = with_steps({"keyed": keyed}, "SELECT count(DISTINCT row) FROM keyed")
    return extract.rows - int(search.overlaps.engine.row(query)[0])
