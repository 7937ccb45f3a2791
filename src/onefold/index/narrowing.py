"""Copy out the small part of a commit that a question is about.

A copy may hold too much, never too little. The queries that read it are those that read the whole.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from onefold.engine.sql import literals
from onefold.index.arrays import Numbers, unite
from onefold.index.carriers import Carriers, column_where
from onefold.index.fragments import place_of
from onefold.index.numbers import id_number, prefix_number, value_number
from onefold.index.relations import TierIndex, ids_index, joins_index, rows_index
from onefold.resolve import Fragments, Resolution, Rules, stored_resolution
from onefold.store import Snapshot, StoredTable, Tier, tiers


@dataclass(frozen=True)
class _Copies(Snapshot):
    """A snapshot that also finds the copies."""

    copies: dict[str, Path] = field(default_factory=dict)

    def path(self, file: str) -> Path:
        return self.copies.get(file) or super().path(file)


class Narrowing:
    def __init__(self, snapshot: Snapshot, fragments: Fragments) -> None:
        self._snapshot = _Copies(snapshot.commit, snapshot.data)
        self._fragments, self._engine = fragments, fragments.engine
        self._manifest = fragments.manifest

    def resolution(
        self,
        table: StoredTable,
        rules: Rules,
        values: Mapping[tuple[str, ...], Collection[str]],
        ids: Collection[str],
        place: tuple[int, int] | None,
    ) -> Resolution:
        """Over the carriers of some values, the records of a row, and all of their vertices.

        `values` go by their secondary identity, or by () for the primary one.
        """
        carriers = Carriers(self._snapshot, self._fragments, table)
        joins = joins_index(self._engine, self._snapshot, table)
        kept_ids = ids_index(self._engine, self._snapshot, self._manifest, table)

        asked = unite(self._numbers(value_number("t", match), v) for match, v in values.items())
        all_files = [*carriers.writing.values(), *carriers.finding.values()]
        seeds = column_where(all_files, "_carried", asked, "_place")
        if place:
            seeds = unite([seeds, place_of(place[0], np.array([place[1]], np.uint64))])
        seeds = _with_found(carriers, seeds)

        wanted = self._numbers(id_number(rules.vertex, "t"), ids)
        keys = unite([wanted, kept_ids.ever("_leads", wanted, "_number"), _keys(carriers, seeds)])
        keys = unite([keys, joins.ever("_number", keys, "_leads")])
        keys = unite([keys, joins.ever("_leads", keys, "_number")])
        places = unite([seeds, _with_found(carriers, _behind(carriers, keys))])

        keys = _keys(carriers, places)
        table = self._cut(table, "joins", joins, {"_number": keys})
        keys = unite([keys, joins.ever("_number", keys, "_leads")])
        table = self._cut(table, "ids", kept_ids, {"_number": keys})
        subset = carriers.subset(places, self._new_file)
        return stored_resolution(subset, rules, self._snapshot, table)

    def rows(
        self, table: StoredTable, extra: Mapping[str, str], ids: Collection[str], by: str
    ) -> str:
        """A relation of a table's rows at some ids; `by` is a column of ids, or `_prefix`."""
        index = rows_index(self._engine, self._snapshot, self._manifest, table, extra)
        name = (by == "_target" and table.target_type) or table.type
        number = id_number(self._manifest.vertices[name], "t")
        if by == "_prefix":
            wanted = {by: self._numbers(prefix_number("t"), ids)}
        else:
            wanted = {"_leads" if by == "_target" else "_number": self._numbers(number, ids)}
        return tiers.relation_of(self._snapshot, self._cut(table, "rows", index, wanted))

    def _cut(
        self, table: StoredTable, name: str, index: TierIndex, wanted: Mapping[str, Numbers]
    ) -> StoredTable:
        if name not in table.tiers:
            return table
        paths = index.subset(wanted, self._new_file)
        self._snapshot.copies.update({path.name: path for path in paths})
        return replace(table, tiers={**table.tiers, name: tuple(Tier(p.name, 0) for p in paths)})

    def _numbers(self, sql: str, texts: Collection[str]) -> Numbers:
        """What `sql` makes of each text, as `t`."""
        query = f"SELECT {sql} FROM unnest([{literals(texts)}]) AS texts(t)"
        return np.array([n for (n,) in self._engine.rows(query)] if texts else [], np.uint64)

    def _new_file(self) -> Path:
        return self._engine.scratch / self._engine.name("subset")


def _keys(carriers: Carriers, places: Numbers) -> Numbers:
    """The own keys of the records in some rows."""
    return column_where([*carriers.writing.values(), *carriers.taken_out], "_place", places, "_own")


def _behind(carriers: Carriers, keys: Numbers) -> Numbers:
    """The rows of some groups' records, and of the `find` rows that may attach to those."""
    writing = carriers.writing.values()
    places = unite(
        [
            column_where(writing, "_carried", keys, "_place", test="_own"),
            column_where(carriers.taken_out, "_own", keys, "_place"),
        ]
    )
    if not carriers.finding:
        return places
    carried = column_where(writing, "_place", places, "_carried")
    finding = column_where(carriers.finding.values(), "_carried", carried, "_place", test="_own")
    return unite([places, finding])


def _with_found(carriers: Carriers, places: Numbers) -> Numbers:
    """With the rows of all that the `find` rows among them may find."""
    wanted = column_where(carriers.finding.values(), "_place", places, "_own")
    return unite([places, column_where(carriers.writing.values(), "_carried", wanted, "_place")])
