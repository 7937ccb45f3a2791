"""A table or view of an SQLite file, which is opened read-only."""

from __future__ import annotations

import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.engine.sql import identifier
from onefold.sources.frames import json_column
from onefold.sources.reader import Reader
from onefold.sources.sql_tables import DeclaredKeys, ForeignKey, SqlTable, primary_key
from onefold.sources.typed import ArrowReader

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH = 20_000


class SqliteTable(SqlTable):
    def reader(self, engine: Engine) -> Reader:
        import pyarrow as pa

        columns = self._columns(self.source.options.table_name)
        if not columns:
            listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
            raise self.absent(name for (name,) in self._rows(listing))

        def fetch(places: list[int]) -> pa.RecordBatchReader:
            # Any cell may hold any type, whatever its column declares.
            schema = pa.schema([(f"c{place}", pa.json_()) for place in places])
            cells = (identifier(columns[place][0]) for place in places)
            batches = (
                pa.record_batch(list(map(_json, zip(*rows, strict=True))), schema=schema)
                for rows in self._batches(self.select(cells, primary_key(columns)))
            )
            return pa.RecordBatchReader.from_batches(schema, batches)

        return ArrowReader(self.source, engine, [name for name, _ in columns], fetch)

    def declared_keys(self) -> DeclaredKeys:
        name = self.source.options.table_name or ""
        columns, foreign = self._columns(name), []
        listing = (
            'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq'
        )
        for _, group in itertools.groupby(self._rows(listing, name), lambda row: row[0]):
            _, (table, *_), own, theirs = zip(*group, strict=True)
            target = self._columns(table)
            # A key that names no columns refers to the primary key.
            theirs = _spelt(theirs, target) if all(theirs) else primary_key(target)
            if len(theirs) == len(own):  # SQLite accepts a key to what does not exist
                foreign.append(ForeignKey(_spelt(own, columns), self.mark(table.lower()), theirs))
        return DeclaredKeys(self.mark(name.lower()), primary_key(columns), tuple(foreign[::-1]))

    def _columns(self, table: str | None) -> list[Any]:
        listing = "SELECT name, nullif(pk, 0) FROM pragma_table_xinfo(?) WHERE hidden <> 1"
        return self._rows(listing, table)

    def _rows(self, sql: str, *parameters: Any) -> list[Any]:
        return [row for rows in self._batches(sql, *parameters) for row in rows]

    def _batches(self, sql: str, *parameters: Any) -> Iterator[list[Any]]:
        path = Path(self.address)
        if not path.is_file():
            raise self.unreadable("its connection names no file; sqlite:////a/b.db is absolute")
        address = f"{path.absolute().as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
                cursor = database.execute(sql, parameters)
                yield from iter(lambda: cursor.fetchmany(_BATCH), [])
        except sqlite3.Error as error:
            raise self.unreadable(str(error)) from None


def _json(cells: Sequence[Any]) -> pa.Array:
    """A column as JSON; without Python's slow encoder where it holds only integers."""
    import pyarrow as pa

    if set(map(type, cells)) <= {int, type(None)}:
        return pa.array(cells, pa.int64()).cast(pa.string()).cast(pa.json_())
    return json_column(cells)


def _spelt(names: Sequence[str], columns: Sequence[Any]) -> tuple[str, ...]:
    """Names as the table spells them: a foreign key may use another case."""
    by_lower = {name.lower(): name for name, _ in columns}
    return tuple(by_lower[name.lower()] for name in names if name.lower() in by_lower)
