"""A resource's rows in the engine, as text."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from onefold.discovery.reading.folders import FilePattern
from onefold.discovery.reading.headers import (
    MAX_COLUMNS,
    Opened,
    keys_in_order,
    open_source,
    without_footer,
)
from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, case, literal, union_all
from onefold.engine.values import NESTED, Value, json_value
from onefold.errors import OnefoldError
from onefold.sources import (
    DeclaredKeys,
    Scan,
    Source,
    TableSource,
    bad_rows_error,
    load,
    matching,
    pointer,
)

_DEEPEST_PATH = 6
_MOST_MEMBERS = 100
"""An object with more keys than this is a lookup table, and no record."""


@dataclass(frozen=True)
class ExtractColumn:
    resource: str
    path: tuple[str, ...]
    """Its name, and the keys that lead to it within an object."""
    place: int
    is_nested: bool = False

    @property
    def name(self) -> str:
        """What a manifest reads it by."""
        return ".".join(self.path)

    @property
    def sql(self) -> str:
        return f"c{self.place}"


@dataclass(eq=False)
class Extract:
    """`table` has a text for each column, and its `rowid` counts the rows from 0."""

    name: str
    sources: Sequence[Source]
    table: str
    rows: int
    columns: dict[str, ExtractColumn]
    declared: DeclaredKeys
    notices: Sequence[str]
    pattern: FilePattern | None
    """What finds all its sources, if they are the files of a folder."""

    @property
    def scalars(self) -> list[ExtractColumn]:
        """The columns that could be part of a key."""
        return [column for column in self.columns.values() if not column.is_nested]


def load_extract(
    engine: Engine, name: str, sources: Sequence[Source], pattern: FilePattern | None
) -> Extract:
    opened = [open_source(engine, source) for source in sources]
    names: list[str] = []
    for each in opened:
        known = matching(each.names, names)
        names += [cell for cell in each.names if cell not in known]
    _refuse_if_too_wide(name, len(names))
    table, may_nest = _load(engine, opened, names)
    if any(each.reader.bad_rows for each in opened):
        engine.drop(table)
        opened = [without_footer(engine, each) for each in opened]
        if faults := [fault for each in opened for fault in each.reader.bad_rows]:
            raise bad_rows_error(faults, len(faults))
        table, may_nest = _load(engine, opened, names)
    columns = [ExtractColumn(name, (cell,), place) for place, cell in enumerate(names)]
    table, columns = _with_paths(engine, table, columns, [columns[place] for place in may_nest])
    first, declared = sources[0], DeclaredKeys()
    if len(sources) == 1 and isinstance(first, TableSource):
        declared = first.declared_keys()
    return Extract(
        name,
        [each.source for each in opened],
        table,
        engine.count(table),
        {column.name: column for column in columns},
        declared,
        list(dict.fromkeys(n for each in opened for n in (*each.notices, *each.reader.notices))),
        pattern,
    )


def _refuse_if_too_wide(resource: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise OnefoldError(f"{resource} has more columns than discovery's limit of {MAX_COLUMNS:,}")


def _cells(place: int, value: Value) -> dict[str, str]:
    """A column's text, and whether that spells a list or an object."""
    return {f"c{place}": value.text, f"is_nested_{place}": value.is_a(NESTED)}


def _layout(opened: Opened) -> tuple[type, Hashable, Sequence[str]]:
    return type(opened.reader), opened.reader.layout(), opened.names


def _load(engine: Engine, opened: Sequence[Opened], names: Sequence[str]) -> tuple[str, list[int]]:
    """A table of all rows, and the places of the columns that may hold lists or objects."""
    may_nest: set[int] = set()

    def query(scan: Scan) -> str:
        cells = {"_file": "_file"}
        for place, name in enumerate(names):
            value = scan.values.get(name, Value(NO_TEXT))
            cells |= _cells(place, value)
            if value.may_be(NESTED):
                may_nest.add(place)
        return scan.layers.query(cells)

    tables = []
    for (*_, own), batch in itertools.groupby(opened, _layout):
        readers = [each.reader for each in batch]
        tables.append(load(readers, list(matching(names, own)), query))
    if len(tables) == 1:
        return tables[0], sorted(may_nest)
    table = engine.table("rows", union_all(f"SELECT * FROM {part}" for part in tables))
    engine.drop(*tables)
    return table, sorted(may_nest)


def _with_paths(
    engine: Engine, table: str, columns: list[ExtractColumn], may_nest: Sequence[ExtractColumn]
) -> tuple[str, list[ExtractColumn]]:
    """Put a column for each member in the place of a column of objects, level by level."""
    free_place = len(columns)
    while may_nest:
        q, cells, added = Layers(f"SELECT * FROM {table}"), dict[str, str](), []
        for column, is_nested, is_mixed, keys in _contents(engine, table, may_nest):
            if not is_nested:
                continue
            taken = {other.name for other in columns}
            members = []
            for key in keys if _can_be_opened(column, keys, taken) else ():
                members.append(ExtractColumn(column.resource, (*column.path, key), free_place))
                record = case([(_is_object(column), column.sql)])
                member = q.let(f"json_members({record}, [{literal(pointer(key))}])[1]", key)
                cells |= _cells(free_place, json_value(member))
                free_place += 1
            whole = ExtractColumn(column.resource, column.path, column.place, is_nested=True)
            at = columns.index(column)
            columns[at : at + 1] = members if members and not is_mixed else [whole, *members]
            added += members
        if may_nest := added:
            _refuse_if_too_wide(columns[0].resource, len(columns))
            narrower, kept = table, "COLUMNS('^c[0-9]+$')"
            table = engine.table("rows", q.query({kept: kept, **cells}))
            engine.drop(narrower)
    return table, columns


def _is_object(column: ExtractColumn) -> str:
    return f"is_nested_{column.place} AND starts_with({column.sql}, '{{')"


def _contents(
    engine: Engine, table: str, columns: Sequence[ExtractColumn]
) -> list[tuple[ExtractColumn, bool, bool, list[str]]]:
    """Whether each column has lists or objects, and anything but objects; and its objects' keys."""
    tests = (
        f"bool_or({c.sql} IS NOT NULL AND is_nested_{c.place}),"
        f" bool_or({c.sql} IS NOT NULL AND NOT ({_is_object(c)}))"
        for c in columns
    )
    found = engine.row(f"SELECT {', '.join(tests)} FROM {table}")
    return [
        (c, is_nested, is_mixed, _keys(engine, table, c) if is_nested else [])
        for c, is_nested, is_mixed in zip(columns, found[::2], found[1::2], strict=True)
    ]


def _keys(engine: Engine, table: str, column: ExtractColumn) -> list[str]:
    objects = f"""
        SELECT rowid AS row, json_keys({case([(_is_object(column), column.sql)])}) AS keys
        FROM {table}"""
    return keys_in_order(engine, objects, _MOST_MEMBERS + 1)


def _can_be_opened(column: ExtractColumn, keys: Sequence[str], taken: set[str]) -> bool:
    """Whether a dotted path can name each member."""
    is_spelt = all(key and "." not in key for key in (*column.path, *keys))
    is_free = taken.isdisjoint(f"{column.name}.{key}" for key in keys)
    return is_spelt and is_free and len(keys) <= _MOST_MEMBERS and len(column.path) < _DEEPEST_PATH
