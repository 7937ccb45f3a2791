"""From keys and references to the vertex types that the resources describe."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onefold.discovery.findings import Reference
from onefold.discovery.modelling.funnels import Identifiers, repeating_keys
from onefold.discovery.modelling.grain import Grain
from onefold.discovery.modelling.own_keys import lone_key, own_composite, whole_row
from onefold.discovery.modelling.references import (
    Pointer,
    declared_pointer,
    found_pointer,
    pointing_views,
)
from onefold.discovery.modelling.things import Thing, property_names
from onefold.discovery.proving.junk import settled
from onefold.discovery.proving.keys import WHOLE, ProvenKey, are_joined, families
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
        self.grains = {extract: Grain(self.overlaps, extract) for extract in self.extracts}
        # A database that declares references is taken to declare them all.
        open_pairs = [
            pair
            for sides, pairs in self.overlaps.pairs.items()
            if not (declared and all(side.declared.table for side in sides))
            for pair in pairs
        ]
        self.pointing = pointing_views(self.overlaps, open_pairs, self._is_key)

    def blueprints(self) -> tuple[Blueprint, Blueprint | None]:
        """What is proposed; and what is offered beside it, if a linked funnel would join more."""
        sure = {}
        for extract, grain in self.grains.items():
            shared = [key for key in self.search.keys if extract in key.extracts]
            if found := grain.repeating(shared, self._ends(extract)):
                sure[extract] = found
        possible = {e: grain.personal for e, grain in self.grains.items() if grain.may_link} | sure
        proposed = self._blueprint(sure, linked=False)
        used = [key for thing in proposed.things for key in thing.keys]
        if possible == sure and not any(self._adds_rows(key, used) for key in self.search.keys):
            return proposed, None
        return proposed, self._blueprint(possible, linked=True)

    def _is_key(self, column: ExtractColumn) -> bool:
        extract = self.overlaps.extracts[column.resource]
        shared = [key.columns_in(extract) for key in self.search.keys]
        return [column] in shared or [column] == self.grains[extract].own_key

    def _ends(self, extract: Extract) -> list[list[ExtractColumn]]:
        declared = [pointer.columns for pointer in self.declared if pointer.source is extract]
        return declared or [[column] for column in self.pointing if column.resource == extract.name]

    def _blueprint(self, seeds: Identifiers, linked: bool) -> Blueprint:
        personal = {extract: grain.personal for extract, grain in self.grains.items()}
        keys = repeating_keys(self.search, seeds, personal) if seeds else []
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
            for own, key in sorted(self.pointing.values(), key=lambda ends: ends[0].number)
            if family[own.column.resource] is not family[key.column.resource]
        ]
        link_tables = {}
        for extract, *others in groups:
            ends = [pointer.columns for pointer in pointers if pointer.source is extract]
            is_free = not others and extract not in {*seeds, *(p.target for p in pointers)}
            if is_free and self.grains[extract].is_link_table(ends):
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
        gaps = (
            f"""
            SELECT row FROM ({key.census.rows(extract)} AND key IS NOT NULL)
            SEMI JOIN ({first.census.rows(extract)} AND key IS NULL) USING (row)"""
            for first in used
            for extract in first.extracts
            if extract in key.extracts and first.census.coverage < WHOLE
        )
        return any(self.overlaps.engine.count(f"({rows})") for rows in gaps)

    def _thing(self, group: list[Extract], keys: Sequence[ProvenKey], seeds: Identifiers) -> Thing:
        overlaps, grains = self.overlaps, self.grains
        keys, row_limit = settled(overlaps.engine, [k for k in keys if k.extracts[0] in group])
        unkeyed = {e: rows for e in group if (rows := self._unkeyed_rows(e, keys)) is not None}
        # An event that names nobody is no person.
        logs = [extract for extract in group if extract in seeds and grains[extract].is_log]
        own = {extract: grains[extract].own_key for extract in unkeyed if extract not in logs}
        if not keys and not all(own.values()):
            own = {e: own_composite(overlaps, e) if len(group) == 1 else [] for e in own}
        if len(self.extracts) == 1 and not keys and group[0].rows and own[group[0]]:
            keys = [lone_key(overlaps, *own.popitem())]
        parts = [[each.column for each in part.values()] for key in keys for part in key.parts]
        keyed = [pair for part in parts for pair in itertools.pairwise(part)]
        varying = {
            view.column
            for extract in seeds.keys() & group
            for view in grains[extract].varying(seeds[extract][0].view)
        }.difference(*parts)
        left_out = {column for column in varying if overlaps.extracts[column.resource] in logs}
        properties = property_names(group, [*keyed, *self.aligned])
        return Thing(
            group,
            {column: name for column, name in properties.items() if column not in left_out},
            keys,
            {extract: columns for extract, columns in own.items() if columns},
            {e: whole_row(overlaps.engine, e) for e, columns in own.items() if not columns},
            row_limit,
            varying - left_out,
            {extract: rows for extract, rows in unkeyed.items() if extract in logs},
        )

    def _unkeyed_rows(self, extract: Extract, keys: Sequence[ProvenKey]) -> int | None:
        """How many rows have none of the keys; None if the keys leave none to another."""
        own = [key for key in keys if extract in key.extracts]
        if not own:
            return extract.rows
        if not all(key.blanks_in(extract) for key in own):
            return None
        keyed = union_all(f"{key.census.rows(extract)} AND key IS NOT NULL" for key in own)
        query = with_steps({"keyed": keyed}, "SELECT count(DISTINCT row) FROM keyed")
        return extract.rows - int(self.overlaps.engine.row(query)[0]) or None
