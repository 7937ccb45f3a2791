"""Which records of a type carry a value, and which group each of them is in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from onefold.engine.layers import Layers
from onefold.engine.sql import case, column, with_steps
from onefold.index.arrays import Numbers, numbers_in, whole_column
from onefold.index.cache import indexed
from onefold.index.files import IndexedFile
from onefold.index.fragments import PLACE_NUMBER, FragmentIndex, records_in
from onefold.index.numbers import value_number
from onefold.resolve import Fragments, rules_of, stored_resolution
from onefold.resolve.records import Carried
from onefold.store import Part, Snapshot, StoredTable, tiers

_SEARCHES = {"_place": ["_place"], "_carried": ["_carried"]}


class Carriers:
    """Each record as numbers: its `_place`, all that it has `_carried`, and its `_own` key.

    For a `find` row, `_own` is the value that it finds by. Each index is opened when first needed.
    """

    def __init__(self, snapshot: Snapshot, fragments: Fragments, table: StoredTable) -> None:
        self._snapshot, self._fragments, self._table = snapshot, fragments, table
        self._vertex = fragments.manifest.vertices[table.type]

    @cached_property
    def writing(self) -> dict[Part, IndexedFile]:
        return self._files("write")

    @cached_property
    def finding(self) -> dict[Part, IndexedFile]:
        return self._files("find")

    @cached_property
    def taken_out(self) -> list[IndexedFile]:
        """The records that decisions took out, with the key that they have now."""
        commit, takeouts = self._snapshot.commit, self._table.tiers.get("takeouts", ())
        if not commit.decisions or not any(tier.rows for tier in takeouts):
            return []
        rules = self._table.rules, takeouts, list(self.writing), self._fragments.row_keys()
        searches = {"_place": ["_place"], "_own": ["_own"]}
        return [self._indexed(commit.decisions, rules, self._taken_out, searches, "taken")]

    @cached_property
    def superseded(self) -> list[IndexedFile]:
        """The `_place` of each row that a later one with its primary key has replaced."""
        fragments = self._fragments
        parts = fragments.row_keys(fragments.of_vertex(self._vertex.name, "write", "find"))
        if not parts:
            return []
        keyed = {origin for part in parts for origin in part.origins}
        rules = parts, [origin.id for origin in fragments.origins if origin.id in keyed]

        def query() -> str:
            steps = {"stored": fragments.stored(parts, ()), "last": fragments.select(parts, ())}
            earlier = "FROM stored ANTI JOIN last USING (_origin, _row)"
            return with_steps(steps, f"SELECT {PLACE_NUMBER} AS _place {earlier}")

        return [self._indexed(parts[-1].file, rules, query, {"_place": ["_place"]}, "superseded")]

    def subset(self, places: Numbers, new_file: Callable[[], Path]) -> Fragments:
        """The type's fragments in some rows."""
        index = FragmentIndex(self._snapshot, self._fragments)
        selection = index.at([*self.writing, *self.finding], places)
        return index.subset(selection, self._fragments, new_file)

    def _files(self, use: str) -> dict[Part, IndexedFile]:
        rules = "carriers", self._vertex.to_data(), self._snapshot.commit.format
        return {
            part: self._indexed(part.file, rules, partial(self._query, part), _SEARCHES)
            for part in self._fragments.of_vertex(self._vertex.name, use)
        }

    def _indexed(
        self,
        file: str,
        rules: object,
        query: Callable[[], str],
        searches: dict[str, list[str]],
        series: str = "",
    ) -> IndexedFile:
        series = series and column(self._vertex.name, series)
        engine = self._fragments.engine
        return indexed(engine, self._snapshot, file, repr(rules), query, searches, series)

    def _query(self, part: Part) -> str:
        records, end = records_in(self._fragments, part), part.shape.source
        layers = Layers(
            records.keying(self._fragments.unnumbered(part, self._vertex.fields), [part])
        )
        primary = records.identifiers()
        if end.use == "find" and not self._vertex.branches:  # it cannot contradict the id
            primary = []
        carried = [(each, ()) for each in primary] + [
            (records.secondary(each.fields), each.fields)
            for each in self._vertex.secondary_identities
        ]
        numbers = [layers.let(_numbers(each, match), "numbers") for each, match in carried]
        known = [
            (f"_branch = {i}", numbers[i]) for i, each in enumerate(primary) if not each.values
        ]
        own = case(known, value_number("_own_key"))
        if end.use == "find":
            own = _numbers(replace(records.secondary(end.match), values=None), end.match)
        lists = (
            n if each.values else f"[{n}]" for n, (each, _) in zip(numbers, carried, strict=True)
        )
        columns = {"_place": PLACE_NUMBER, "_own": own, "_carried": " || ".join(lists)}
        return layers.query(columns)

    def _taken_out(self) -> str:
        engine, snapshot = self._fragments.engine, self._snapshot
        takeouts = tiers.relation_of(snapshot, self._table, "takeouts")
        values = numbers_in(
            engine.arrow(f"SELECT {value_number('_value')} FROM {takeouts}").columns
        )
        places = column_where(self.writing.values(), "_carried", values, "_place")
        subset = self.subset(places, lambda: engine.scratch / engine.name("subset"))
        rules = rules_of(self._fragments, self._vertex.name, snapshot.path)
        table = replace(self._table, tiers={"takeouts": self._table.tiers["takeouts"]})
        keyed = stored_resolution(subset, rules, snapshot, table).records.keyed()
        query = f"""
            SELECT {PLACE_NUMBER} AS _place, {value_number("_own_key")} AS _own
            FROM keyed WHERE _unshared IS NOT NULL"""
        return with_steps({"keyed": keyed}, query)


def column_where(
    files: Iterable[IndexedFile], search: str, numbers: Numbers, name: str, test: str = ""
) -> Numbers:
    """A column of the rows that a search finds and, with a `test`, have the number there too."""
    found = []
    for file in files:
        rows = file.find(search, numbers)
        if test:
            rows = rows[np.isin(whole_column(file.take(rows, [test]).column(0)), numbers)]
        found.append(file.take(rows, [name]).column(0))
    return numbers_in(found)


def _numbers(carried: Carried, match: Sequence[str]) -> str:
    if carried.values:
        return f"list_transform({carried.values}, lambda v: {value_number('v', match)})"
    return case([(carried.has_value, value_number(carried.key, match))], "CAST(0 AS UBIGINT)")
