"""A resource's rows in the engine, as text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from onefold.engine import Engine
from onefold.engine.sql import NO_TEXT, union_all
from onefold.engine.values import NESTED
from onefold.errors import OnefoldError
from onefold.sources import Reader, Scan, Source, load
from onefold.sources.database import TableSource
from onefold.sources.names import folded, matching
from onefold.sources.reader import bad_rows_error, refusal
from onefold.sources.sql_tables import DeclaredKeys

MAX_COLUMNS = 1000


@dataclass(frozen=True)
class Column:
    resource: str
    name: str
    place: int
    is_nested: bool = False

    @property
    def sql(self) -> str:
        return f"c{self.place}"


@dataclass(eq=False)
class Dataset:
    """`table` has a text for each column, and its `rowid` counts the rows from 0."""

    name: str
    sources: Sequence[Source]
    table: str
    rows: int
    columns: dict[str, Column]
    declared: DeclaredKeys
    notices: list[str] = field(default_factory=list)

    @property
    def scalars(self) -> list[Column]:
        """The columns that could be part of a key."""
        return [column for column in self.columns.values() if not column.is_nested]


def load_dataset(engine: Engine, name: str, sources: Sequence[Source]) -> Dataset:
    readers = [_opened(engine, source) for source in sources]
    names: list[str] = []
    for _, header in readers:
        known = matching(header, names)
        names += [cell for cell in dict.fromkeys(header) if cell and cell not in known]
    if len(names) > MAX_COLUMNS:
        raise OnefoldError(f"{name} has more columns than discovery's limit of {MAX_COLUMNS:,}")
    nested: set[int] = set()
    tables = [_load(reader, names, nested) for reader, _ in readers]
    table = tables[0]
    if len(tables) > 1:
        cells = ", ".join(["_file", *(f"c{place}" for place in range(len(names)))])
        table = engine.table("rows", union_all(f"SELECT {cells} FROM {part}" for part in tables))
        engine.drop(*tables)
    columns = {cell: Column(name, cell, i, i in nested) for i, cell in enumerate(names)}
    first = sources[0]
    is_alone = len(sources) == 1
    declared = first.declared_keys() if is_alone and isinstance(first, TableSource) else None
    notices = [
        f"{reader.source.label}: column {header.index('') + 1} has no name, and is left out"
        for reader, header in readers
        if "" in header
    ]
    rows = engine.count(table)
    return Dataset(name, sources, table, rows, columns, declared or DeclaredKeys(), notices)


def _opened(engine: Engine, source: Source) -> tuple[Reader, Sequence[str]]:
    """A reader and all the fields of its records."""
    reader = source.open(engine)
    if reader.has_header:
        return reader, reader.header
    with engine.temporary():
        keys = load([reader], [], lambda scan: scan.layers.query({"keys": "json_keys(_record)"}))
        listed = f"SELECT rowid AS row, unnest(keys) AS key, keys FROM {keys}"
        found = engine.rows(
            f"SELECT key FROM ({listed}) GROUP BY key"
            f" ORDER BY min((row, list_position(keys, key))) LIMIT {MAX_COLUMNS + 1}"
        )
    if len(found) > MAX_COLUMNS:
        raise refusal(source, f"has more fields than discovery's limit of {MAX_COLUMNS:,}")
    spelt: dict[str, str] = {}
    for (key,) in found:
        spelt.setdefault(folded(key), key)
    header = list(spelt.values())
    return source.open(engine, header), header


def _load(reader: Reader, names: Sequence[str], nested: set[int]) -> str:
    """Keep a source's rows, and add the places of its lists and objects to `nested`."""
    doubtful: dict[int, str] = {}

    def query(scan: Scan) -> str:
        cells = {"_file": "_file"}
        for place, name in enumerate(names):
            value = scan.values.get(name)
            cells[f"c{place}"] = value.text if value else NO_TEXT
            if value and value.may_be(NESTED):
                doubtful[place] = f"bool_or(n{place})"
                cells[f"n{place}"] = f"{value.text} IS NOT NULL AND {value.is_a(NESTED)}"
        return scan.layers.query(cells)

    table = load([reader], names, query)
    if reader.bad_rows:
        raise bad_rows_error(reader.bad_rows, len(reader.bad_rows))
    if doubtful:
        verdicts = reader.engine.row(f"SELECT {', '.join(doubtful.values())} FROM {table}")
        nested.update(place for place, found in zip(doubtful, verdicts, strict=True) if found)
    return table
