"""`get` and `lookup` from the index alone, in about a millisecond and for any number of threads."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from onefold import history
from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, case, column
from onefold.explain.lookup import OWN_COLUMNS, GivenRows, probes
from onefold.explain.selecting import row_named
from onefold.explain.spelling import WayIn, asked_text, spellings, ways_in
from onefold.explain.statements import Statements
from onefold.explain.stored import Relations, json_columns, properties
from onefold.found import Found
from onefold.index import Directory, numbers
from onefold.resolve.keys import is_complete
from onefold.store import Snapshot


@dataclass(frozen=True)
class _Borrowed(Snapshot):
    """A snapshot whose index is built outside the store."""

    elsewhere: Path

    @property
    def index_folder(self) -> Path:
        return self.elsewhere


class QuickAnswers:
    """For one type in one commit. Each method gives None where only a query can tell."""

    def __init__(self, graph: Relations, type: str, statements: Statements) -> None:
        self._manifest, self._commit = graph.manifest, graph.snapshot.commit
        self._vertex, table = graph.vertex(type), graph.tables[type]
        self._statements = statements
        self._ways = {frozenset(way.fields): way for way in reversed(ways_in(self._vertex))}
        self._turns: dict[tuple[str, ...], list[WayIn | None]] = {}
        """For the fields of some rows, the way in of each value that is tried."""
        as_json = json_columns(table)
        self._types = table.columns
        self._exported = [
            column(name, "json") if column(name, "json") in as_json else column(name)
            for name in table.columns
        ]
        try:
            self._directory = Directory(graph.snapshot, graph.fragments, table, as_json)
        except OSError:  # the store is read-only or full; a map outlives its file
            with tempfile.TemporaryDirectory(prefix="onefold-", ignore_cleanup_errors=True) as name:
                snapshot = _Borrowed(self._commit, graph.snapshot.data, Path(name))
                self._directory = Directory(snapshot, graph.fragments, table, as_json)

    def is_untouched(self) -> bool:
        return self._directory.is_untouched()

    def named(self, selector: object) -> list[Found] | None:
        if isinstance(selector, str):
            found = self.by_id(selector)
            return None if not found and row_named(self._commit.origins, selector, True) else found
        return self.by_values(selector) if isinstance(selector, Mapping) else None

    def by_id(self, id: str) -> list[Found] | None:
        """The vertex that has an id, or else its heirs."""
        number, seal = self._statements.row("id", [id], self._id_cells)
        if found := [vertex for vertex in self._found({number}) if vertex.id == id]:
            return found
        heirs = self._directory.heirs(seal) if self._commit.retired else set()
        return None if heirs is None else self._found(heirs)

    def by_values(self, values: Mapping[str, object]) -> list[Found] | None:
        """The vertices that carry an identifier; the fields must be all of one, and no more."""
        way = self._ways.get(frozenset(values))
        if way is None:
            return None
        texts = [asked_text(field, values[field]) or "" for field in way.fields]
        if not all(texts):
            return []
        for number in self._value_numbers(way, texts):
            ids = self._directory.ids({number}) if number else {}
            if ids is None:
                return None
            if ids:
                return self._found(ids[number])
        return []

    def looked_up(self, graph: Relations, given: GivenRows, as_exported: bool) -> pa.Table | None:
        if graph.snapshot.commit.id != self._commit.id:
            return None
        fields = tuple(given.columns)

        def cells(layers: Layers, texts: list[str]) -> list[str]:
            raws = dict(zip(fields, texts, strict=True))
            tried = probes(self._manifest, self._vertex, layers, raws)
            self._turns[fields] = list(tried.values())
            seal = numbers.digest_number(history.seal(self._commit, raws.get("_id", NO_TEXT)))
            return [*(self._number(value, way) for value, way in tried.items()), seal]

        query = f"SELECT {', '.join(given.columns.values())} FROM {given.table} ORDER BY rowid"
        asked = self._statements.rows(fields, graph.engine.rows(query), cells)
        found: list[tuple[set[int], str | None]] = [(set(), None)] * len(asked)
        for turn, way in enumerate(self._turns[fields] if asked else ()):
            waiting = {i: row[turn] for i, row in enumerate(asked) if row[turn] and not found[i][0]}
            if way:
                ids = self._directory.ids(set(waiting.values()))
            else:
                ids = self._living({id: asked[i][-1] for i, id in waiting.items()})
            if ids is None:
                return None
            for i, value in waiting.items():
                if value in ids:
                    found[i] = ids[value], way.name if way else "_id"
        sole = [min(ids) if len(ids) == 1 else 0 for ids, _ in found]
        names = self._exported if as_exported else map(column, self._types)
        rows = self._directory.rows.table(sole, ["_id", *names])
        matched_by = pa.array([name for _, name in found], pa.string())
        matches = pa.array([len(ids) for ids, _ in found], pa.int64())
        columns = [rows.column(0), matched_by, matches, *rows.columns[1:]]
        return pa.table(columns, [*OWN_COLUMNS, *self._types])

    def _living(self, seals: Mapping[int, int]) -> dict[int, set[int]] | None:
        """For each id with its seal: itself if it lives, or else those of its heirs that do."""
        living = {id: {id} for id in self._directory.rows.current(seals, [])}
        for id in seals.keys() - living.keys() if self._commit.retired else ():
            heirs = self._directory.heirs(seals[id])
            if heirs is None:
                return None
            if heirs := set(self._directory.rows.current(heirs, [])):
                living[id] = heirs
        return living

    def _value_numbers(self, way: WayIn, texts: Sequence[str]) -> Iterator[int]:
        """Most texts come as they are stored, and cleaning one takes longer than finding it."""
        is_clean = all(text.isascii() and text == text.strip() for text in texts)

        def number(texts: Mapping[str, str]) -> str:
            value = case([(is_complete(way.fields, texts), way.value(texts))])
            return self._number(value, way)

        def as_given(_: Layers, given: list[str]) -> list[str]:
            return [number(dict(zip(way.fields, given, strict=True)))]

        def as_spelt(layers: Layers, given: list[str]) -> list[str]:
            raws = dict(zip(way.fields, given, strict=True))
            plain, *piped = map(number, spellings(self._manifest, self._vertex, layers, raws))
            return ["0" if is_clean else plain, *piped]

        (first,) = self._statements.row((way.fields, "as given"), texts, as_given)
        yield first
        spelt = self._statements.row((way.fields, "as spelt", is_clean), texts, as_spelt)
        yield from (number for number in dict.fromkeys(spelt) if number != first)

    def _number(self, value: str, way: WayIn | None) -> str:
        if way is None:
            return numbers.id_number(self._vertex, value)
        return numbers.value_number(value, way.match)

    def _id_cells(self, _: Layers, given: list[str]) -> list[str]:
        seal = history.seal(self._commit, given[0])
        return [numbers.id_number(self._vertex, given[0]), numbers.digest_number(seal)]

    def _found(self, ids: set[int]) -> list[Found]:
        rows = self._directory.rows.current(ids, ["_id", *self._exported]).values()
        found = (
            Found(self._vertex.name, id, properties(self._types, cells)) for id, *cells in rows
        )
        return sorted(found, key=lambda vertex: vertex.id)
