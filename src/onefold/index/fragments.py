"""Find fragments by the identifiers that they carry, or by their place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from onefold.engine.sql import column, select, with_steps
from onefold.index.arrays import NO_NUMBERS, Numbers, numbers_in, unite, whole_column
from onefold.index.cache import indexed
from onefold.index.files import IndexedFile, write_rows
from onefold.manifest import Vertex
from onefold.resolve import Fragments, Records
from onefold.resolve.records import Carried
from onefold.store import Part, Shape, Snapshot

_ROW_BITS = 40
PLACE_NUMBER = f"CAST(CAST(_origin AS BIGINT) * {2**_ROW_BITS} + _row AS UBIGINT)"


def hashed(value: str) -> str:
    """SQL for the number that the index knows an identifier's `_value` by; 0 for none."""
    return f"CAST(CASE WHEN {value} IS NULL THEN 0 ELSE hash({value}) | 1 END AS UBIGINT)"


def place_of(origin: int, rows: Numbers) -> Numbers:
    """The numbers that the index knows an origin's rows by."""
    return rows | np.uint64(origin << _ROW_BITS)


def origin_at(place: int) -> int:
    return place >> _ROW_BITS


def secondary_column(fields: Sequence[str]) -> str:
    return column(" ".join(fields), "hash_secondary")


@dataclass(frozen=True)
class Selection:
    """Some rows of some parts."""

    rows: Mapping[Part, Numbers] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self.rows.values()))

    def __or__(self, other: Selection) -> Selection:
        parts = dict.fromkeys([*self.rows, *other.rows])
        return Selection(
            {p: unite([self.rows.get(p, NO_NUMBERS), other.rows.get(p, NO_NUMBERS)]) for p in parts}
        )

    def __sub__(self, other: Selection) -> Selection:
        left = {p: r[~np.isin(r, other.rows.get(p, NO_NUMBERS))] for p, r in self.rows.items()}
        return Selection({part: rows for part, rows in left.items() if len(rows)})

    def among(self, parts: Iterable[Part]) -> Selection:
        return Selection({part: self.rows[part] for part in parts if part in self.rows})


class FragmentIndex:
    """The index of each part, opened or built when it is first needed.

    Its rows have key text in their key fields, a `_place`, and the hashes of what they carry:
    `hash_0`, `hash_1`… for the branches or the key, and one for each secondary identity.
    `fragments` gives the rules, and the place of every part's file.
    """

    def __init__(self, snapshot: Snapshot, fragments: Fragments) -> None:
        self._snapshot = snapshot
        self._fragments = fragments
        self._vertices = fragments.manifest.vertices
        self._files: dict[str, IndexedFile] = {}

    def carrying(self, parts: Iterable[Part], hashes: Numbers) -> Selection:
        """The fragments that carry any of the values, and perhaps a few more."""
        if not len(hashes):
            return Selection()
        found = {part: self.file(part).find("values", hashes) for part in parts}
        for part, rows in found.items():
            if part.stale:
                origins = self._places(part, rows) >> np.uint64(_ROW_BITS)
                found[part] = rows[np.isin(origins, part.origins)]
        return Selection({part: rows for part, rows in found.items() if len(rows)})

    def at(self, parts: Iterable[Part], places: Numbers) -> Selection:
        """Exactly the fragments of those rows."""
        origins, found = places >> np.uint64(_ROW_BITS), {}
        for part in parts:
            if len(wanted := places[np.isin(origins, part.origins)]):
                rows = self.file(part).find("places", wanted)
                found[part] = rows[np.isin(self._places(part, rows), wanted)]
        return Selection({part: rows for part, rows in found.items() if len(rows)})

    def places(self, selection: Selection) -> Numbers:
        return unite(self._places(part, rows) for part, rows in selection.rows.items())

    def hashes(self, selection: Selection, columns: Sequence[str] | None = None) -> Numbers:
        """The values that some fragments carry: all, or those of some columns."""
        tables = (
            self.file(part).take(rows, columns or self.hash_columns(part))
            for part, rows in selection.rows.items()
        )
        return numbers_in(each for table in tables for each in table.columns)

    def own_keys(self, selection: Selection) -> Numbers:
        """The value of each fragment's first complete branch, of those that hold no lists."""
        found = []
        for part, rows in selection.rows.items():
            table = self.file(part).take(rows, self.key_columns(part.shape.source.type))
            first = np.zeros(len(rows), np.uint64)
            for each in table.columns:
                if not pa.types.is_list(each.type):
                    first = np.where(first == 0, whole_column(each), first)
            found.append(first[first != 0])
        return unite(found)

    def with_row_keys(self, selection: Selection, fragments: Fragments) -> Selection:
        """With the primary keys of their rows, and every other version of those."""
        parts = fragments.row_keys(selection.rows)
        if not parts:
            return selection
        own = self.at(parts, self.places(selection))
        return selection | self.carrying(parts, self.hashes(own))

    def subset(
        self, selection: Selection, fragments: Fragments, new_file: Callable[[], Path]
    ) -> Fragments:
        """Those of the selected that are among some fragments, copied to new files."""
        selection = self.with_row_keys(selection.among(fragments.commit.parts), fragments)
        alike: dict[Shape, list[Part]] = defaultdict(list)
        for part in selection.rows:
            alike[part.shape].append(part)
        parts, paths = [], {}
        for shape, group in alike.items():
            tables = [self._stored_columns(part, selection.rows[part]) for part in group]
            table, path = pa.concat_tables(tables, promote_options="permissive"), new_file()
            write_rows(table, path)
            origins = sorted({origin for part in group for origin in part.origins})
            parts.append(Part(path.name, shape, tuple(origins), len(table)))
            paths[path.name] = path
        return fragments.subset(parts, paths.__getitem__)

    def key_columns(self, type: str) -> list[str]:
        return [f"hash_{i}" for i in range(len(self._vertices[type].branches) or 1)]

    def hash_columns(self, part: Part) -> list[str]:
        end = part.shape.source
        if part.shape.target:
            return []
        if end.use == "row":
            return ["hash_key"]
        secondaries = self._vertices[end.type].secondary_identities
        names = [*self.key_columns(end.type), *(secondary_column(s.fields) for s in secondaries)]
        return list(dict.fromkeys(names))

    def file(self, part: Part) -> IndexedFile:
        if part.file not in self._files:
            searches = {"places": ["_place"]}
            if columns := self.hash_columns(part):
                searches["values"] = columns
            vertex = self._vertex_of(part)
            rules = vertex and vertex.to_data(), self._fragments.commit.format
            self._files[part.file] = indexed(
                self._fragments.engine,
                self._snapshot,
                part.file,
                rules,
                lambda: self._query(part),
                searches,
            )
        return self._files[part.file]

    def _stored_columns(self, part: Part, rows: Numbers) -> pa.Table:
        file, derived = self.file(part), ["_place", *self.hash_columns(part)]
        return file.take(rows, [name for name in file.schema.names if name not in derived])

    def _vertex_of(self, part: Part) -> Vertex | None:
        if part.shape.target or part.shape.source.use == "row":
            return None
        return self._vertices[part.shape.source.type]

    def _places(self, part: Part, rows: Numbers) -> Numbers:
        return whole_column(self.file(part).take(rows, ["_place"]).column(0))

    def _query(self, part: Part) -> str:
        shape, vertex = part.shape, self._vertex_of(part)
        fields = [name for name in shape.fields if not vertex or name in vertex.fields]
        names = ["_origin", "_row", "_at"]
        names += ["_source_at", "_target_at", "_relation"] if shape.target else []
        names += [column(name) for name in fields]
        names += [column(name, "k") for name in fields if name in shape.with_kinds]
        columns = {name: name for name in names}
        columns["_place"] = PLACE_NUMBER
        rows = self._fragments.unnumbered(part, vertex.fields if vertex else fields)
        if vertex:
            records = records_in(self._fragments, part)
            rows = records.keying(rows, [part])
            carried = dict(zip(self.key_columns(vertex.name), records.identifiers(), strict=True))
            for identity in vertex.secondary_identities:
                carried[secondary_column(identity.fields)] = records.secondary(identity.fields)
            columns |= {name: _hashes(each) for name, each in carried.items()}
        elif not shape.target:
            columns["hash_key"] = hashed(column("key"))
        return with_steps({"indexed": rows}, f"SELECT {select(columns)}\nFROM indexed")


def records_in(fragments: Fragments, part: Part) -> Records:
    """The rules for one part's records, which depend on no other part."""
    vertex = fragments.manifest.vertices[part.shape.source.type]
    lists = tuple(name for name in vertex.list_fields if name in part.shape.with_kinds)
    return Records(fragments, vertex, lists=lists)


def _hashes(carried: Carried) -> str:
    """As `hashed` has it, but with each value spelt once."""
    if carried.values:
        return f"list_transform({carried.values}, lambda v: hash(v) | 1)"
    return f"CAST(CASE WHEN {carried.has_value} THEN hash({carried.key}) | 1 ELSE 0 END AS UBIGINT)"
