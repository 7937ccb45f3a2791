"""Datasets in a SQLite file."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from onefold.entities.store.database import (
    COLUMNS,
    KEY,
    KEY_COLUMNS,
    STAGE,
    Database,
    DatasetTable,
    Row,
)

WAIT_SECONDS = 3600
_SETTINGS = (
    "page_size = 16384",  # for a new file
    "cache_size = -8000",  # KiB; each sorting thread takes as much again
    "threads = 2",
    "temp_store = FILE",  # some builds would stage and sort in memory
    "temp.secure_delete = OFF",  # Debian's would write every staged page again to blank it
)
_ROWS_PER_INSERT = 200  # within the 999 parameters that every build of SQLite allows


class _Connection(sqlite3.Connection):
    file: int | None
    """Which file the path led to, for it may be deleted or replaced."""

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        # SQLite's own waiting is deaf to Ctrl-C, so it waits a second at a time.
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                return super().execute(sql, parameters)
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline:
                    raise


class SQLite(Database):
    holds_nul = True
    readers_block_writers = True
    _driver_error = sqlite3.Error
    _parameter = "?"
    _among = "IN (SELECT from_hex(value) FROM json_each(?))"  # which would cut text at a NUL

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.name = str(path)
        self._path = path

    def _connect(self, create: bool) -> _Connection:
        # Where there is no file, a reader gets an empty database and leaves none behind.
        found = create or self._path.exists()
        connection = sqlite3.connect(
            self._path if found else ":memory:",
            timeout=1,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
        )
        connection.file = self._file() if found else None
        connection.create_function("from_hex", 1, lambda text: bytes.fromhex(text).decode())
        for setting in _SETTINGS:
            connection.execute(f"PRAGMA {setting}")
        return connection

    def _file(self) -> int | None:
        return self._path.stat().st_ino if self._path.exists() else None

    def _is_current(self, connection: Any) -> bool:
        return connection.file is not None and connection.file == self._file()

    def _explain(self, error: Exception) -> str:
        if not self._path.parent.is_dir():
            return f"the folder {self._path.parent} does not exist"
        return str(error)

    def _tables(self, connection: Any, name: str | None) -> dict[str, str | None]:
        # A virtual table has no root page, and its columns are unknown without its extension.
        query = f"""
            SELECT name, sql FROM main.sqlite_master AS listed
            WHERE type = 'table' AND rootpage > 0 AND name = coalesce(?, name)
                AND {len(COLUMNS)} = (SELECT count(*)
                    FROM pragma_table_info(listed.name) WHERE name IN {COLUMNS})"""
        return dict(connection.execute(query, [name]).fetchall())

    def _lock(self, connection: Any, table: DatasetTable) -> None:
        connection.execute("BEGIN EXCLUSIVE")

    def _stage(self, connection: Any, batches: Iterable[list[Row]]) -> None:
        connection.execute(f"CREATE TEMP TABLE IF NOT EXISTS {STAGE} ({KEY}, entity)")
        connection.execute("BEGIN")
        connection.execute(f"DELETE FROM {STAGE}")
        for batch in batches:
            for start in range(0, len(batch), _ROWS_PER_INSERT):
                rows = batch[start : start + _ROWS_PER_INSERT]
                places = ", ".join(["(?, ?, ?, ?)"] * len(rows))
                values = list(chain.from_iterable(rows))
                connection.execute(f"INSERT INTO {STAGE} VALUES {places}", values)
        connection.commit()

    def _create_from_stage(
        self, connection: Any, table: DatasetTable, comment: str, now: str, conflict: str
    ) -> int:
        columns = f"{KEY_COLUMNS}, timestamp DATETIME, entity JSON, UNIQUE ({KEY})"
        connection.execute(f"CREATE TABLE {table.sql} ({columns} /* {comment} */)")
        return self._insert_stage(connection, table, now, conflict)

    def _insert_stage(self, connection: Any, table: DatasetTable, now: str, conflict: str) -> int:
        # In key order the index grows at its end, and is later read without seeking.
        statement = f"""
            INSERT INTO {table.sql} ({KEY}, timestamp, entity)
            SELECT {KEY}, ?, entity FROM {STAGE} WHERE TRUE ORDER BY {KEY}, rowid
            {conflict}"""
        return int(connection.execute(statement, [now]).rowcount)

    def _listed(self, values: Sequence[str]) -> object:
        return orjson.dumps([value.encode().hex() for value in values]).decode()

    def _stream(self, connection: Any, query: str, values: list[object]) -> closing[Any]:
        return closing(connection.execute(query, values))
