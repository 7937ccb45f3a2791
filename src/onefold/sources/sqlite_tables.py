"""A table or view of an SQLite file, which is opened read-only."""

from __future__ import annotations

import itertools
import json
import os
import sqlite3
import stat
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, urlencode

from onefold.engine import Engine
from onefold.engine.sql import identifier
from onefold.sources.python_values import json_column
from onefold.sources.reader import Reader
from onefold.sources.sql_tables import DeclaredKeys, ForeignKey, SqlTable, TableState, primary_key
from onefold.sources.typed import ReadAgain, StreamReader

if TYPE_CHECKING:
    import pyarrow as pa

_FIRST_ROWS = 500
_MOST_ROWS = 4096
_BATCH_BYTES = 2**22
_ARROW_TYPES = {str: "string", int: "int64", float: "float64"}
_READING_OPTIONS = ("immutable", "nolock", "vfs")


class SqliteTable(SqlTable):
    _is_mixed = False
    """Any cell may hold any type, whatever its column declares or its first rows hold."""

    @property
    def path(self) -> Path:
        return Path(self.address.partition("?")[0])

    def reader(self, engine: Engine) -> Reader:
        columns = self._own_columns()
        cursor_column = self.cursor_among(columns)
        least = [json.loads(self.least_cursor)] if cursor_column and self.least_cursor else []

        def batches(places: list[int]) -> Iterator[pa.RecordBatch]:
            cells = (identifier(columns[place][0]) for place in places)
            # An index that holds all the cells would give them in its own order.
            query = self.select(cells, columns, "?", unordered="NOT INDEXED")
            with self._connection() as database:
                if cursor_column:
                    self.state_when_read = self._state(database, cursor_column)
                rows = database.execute(query, least)
                yield from self._batches(rows, [f"c{place}" for place in places])

        reader = StreamReader(self.source, engine, [column[0] for column in columns], batches)
        reader.declared_types = {place: column[2] for place, column in enumerate(columns)}
        return reader

    def state(self) -> TableState:
        cursor_column = self.cursor_among(self._own_columns())
        with self._connection() as database:
            return self._state(database, cursor_column)

    def mode(self) -> int | None:
        return stat.S_IMODE(self.path.stat().st_mode) if self.path.is_file() else None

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

    def _state(self, database: sqlite3.Connection, cursor_column: str | None) -> TableState:
        """The cursor is JSON, since a number and its text do not compare alike."""
        ((rows, greatest),) = database.execute(self.state_query(cursor_column))
        is_usable = isinstance(greatest, str | int | float)
        return TableState(rows, json.dumps(greatest) if is_usable else None)

    def _own_columns(self) -> list[Any]:
        if columns := self._columns(self.source.options.table_name):
            return columns
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        raise self.absent(name for (name,) in self._rows(listing))

    def _columns(self, table: str | None) -> list[Any]:
        listing = "SELECT name, nullif(pk, 0), type FROM pragma_table_xinfo(?) WHERE hidden <> 1"
        return self._rows(listing, table)

    def _batches(self, cursor: sqlite3.Cursor, names: list[str]) -> Iterator[pa.RecordBatch]:
        """A column whose cells have one type has that type; any other is JSON, which is slower."""
        import pyarrow as pa

        columns = list(zip(*cursor.fetchmany(_FIRST_ROWS), strict=True)) or [()] * len(names)
        types = [None if self._is_mixed else _sole_type(cells) for cells in columns]
        while columns:
            arrays = []
            for cells, sole in zip(columns, types, strict=True):
                if sole and not set(map(type, cells)) <= {sole, type(None)}:
                    self._is_mixed = True
                    raise ReadAgain
                arrays.append(pa.array(cells, _ARROW_TYPES[sole]) if sole else json_column(cells))
            yield (batch := pa.record_batch(arrays, names))
            fitting = 1 + _BATCH_BYTES * len(batch) // (1 + batch.nbytes)
            columns = list(zip(*cursor.fetchmany(min(fitting, _MOST_ROWS)), strict=True))

    def _rows(self, sql: str, *parameters: Any) -> list[Any]:
        with self._connection() as database:
            return database.execute(sql, parameters).fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """All its queries see the database at one moment."""
        if not self.path.is_file():
            raise self.unreadable("its connection names no file; sqlite:////a/b.db is absolute")
        given = parse_qsl(self.address.partition("?")[2])
        options = {"mode": "ro"} | {key: value for key, value in given if key in _READING_OPTIONS}
        path, before = self.path.resolve(), self.path.stat().st_mtime_ns
        if is_unlocked := "immutable" not in options and self._would_leave_files(path):
            options["immutable"] = "1"
        # With its slashes quoted, a path on a network share is not taken for a host.
        address = f"file:{quote(bytes(path), safe='')}?{urlencode(options)}"
        try:
            with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
                database.execute("BEGIN")
                yield database
        except sqlite3.Error as error:
            raise self.unreadable(str(error)) from None
        if is_unlocked and path.stat().st_mtime_ns != before:
            raise self.unreadable("it changed while it was read; run again")

    def _would_leave_files(self, path: Path) -> bool:
        """In WAL mode even a reader makes two files. If they are ours, they lock the owner out."""
        if not hasattr(os, "geteuid") or os.geteuid() in (0, path.stat().st_uid):
            return False  # root hands them to the owner
        log, index = Path(f"{path}-wal"), Path(f"{path}-shm")
        if log.exists() and not index.exists():
            raise self.unreadable("its -wal file has no -shm file; have its owner open it once")
        if log.exists():
            return False
        with path.open("rb") as file:
            return file.read(20)[18:] == b"\x02\x02"


def _sole_type(cells: Sequence[Any]) -> type | None:
    types = set(map(type, cells)) - {type(None)}
    return types.pop() if len(types) == 1 and types <= _ARROW_TYPES.keys() else None


def _spelt(names: Sequence[str], columns: Sequence[Any]) -> tuple[str, ...]:
    """Names as the table spells them: a foreign key may use another case."""
    by_lower = {name.lower(): name for name, *_ in columns}
    return tuple(by_lower[name.lower()] for name in names if name.lower() in by_lower)
