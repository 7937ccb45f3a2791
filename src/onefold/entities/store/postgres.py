"""Datasets in PostgreSQL."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from onefold.entities.store.database import (
    COLUMNS,
    KEY,
    KEY_COLUMNS,
    STAGE,
    Database,
    DatasetTable,
    Row,
)
from onefold.errors import StoreError
from onefold.passwords import UNCLEAR_URI, is_clear_uri, without_password

MAX_NAME_LENGTH = 63  # the server would cut a longer name without an error


class PostgreSQL(Database):
    holds_nul = False
    readers_block_writers = False
    _driver_error = psycopg.Error
    _parameter = "%s"
    _among = "= ANY(%s)"

    def __init__(self, uri: str) -> None:
        super().__init__()
        if not is_clear_uri(uri):
            raise StoreError(UNCLEAR_URI)
        try:
            settings: dict[str, Any] = conninfo_to_dict(uri)
        except (psycopg.Error, UnicodeError):
            raise StoreError(UNCLEAR_URI) from None  # the driver's message would quote the password
        self._uri = uri
        self.name = f"PostgreSQL database {settings.get('dbname', '')}".strip()
        self._settings = {"connect_timeout": 10, **settings, "client_encoding": "utf8"}

    def _connect(self, create: bool) -> psycopg.Connection[Any]:
        # Without prepared statements, which a transaction pooler cannot keep.
        connection = psycopg.connect(prepare_threshold=None, **self._settings)
        # A writer that waited for the lock must see what the one before it committed.
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        return connection

    def _is_current(self, connection: Any) -> bool:
        try:
            connection.execute("")
        except psycopg.Error:
            return False
        return True

    def _explain(self, error: Exception) -> str:
        return without_password(str(error).strip().partition("\n")[0], self._uri)

    def _tables(self, connection: Any, name: str | None) -> dict[str, str | None]:
        if name and len(name) > MAX_NAME_LENGTH:
            raise StoreError(
                f"the table name {name} is longer than PostgreSQL's limit of {MAX_NAME_LENGTH} "
                "characters; shorten the dataset's name"
            )
        query = f"""
            SELECT relname, obj_description(oid, 'pg_class') FROM pg_class
            WHERE {"relname = %s" if name else "TRUE"} AND relkind IN ('r', 'p')
                AND pg_table_is_visible(oid) AND {len(COLUMNS)} = (SELECT count(*)
                    FROM pg_attribute WHERE attrelid = pg_class.oid AND attname IN {COLUMNS})"""
        return dict(connection.execute(query, [name] if name else []).fetchall())

    def _lock(self, connection: Any, table: DatasetTable) -> None:
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [zlib.crc32(table.name.encode())])

    def _stage(self, connection: Any, batches: Iterable[list[Row]]) -> None:
        texts = ", ".join(f'{name} text COLLATE "C"' for name in KEY.split(", "))
        connection.execute(f"""
            CREATE TEMP TABLE IF NOT EXISTS {STAGE} ({texts}, entity jsonb, position bigserial)
            ON COMMIT DELETE ROWS;
            SET LOCAL work_mem = '64MB'""")
        with connection.cursor().copy(f"COPY {STAGE} ({KEY}, entity) FROM STDIN") as copy:
            for batch in batches:
                for row in batch:
                    copy.write_row(row)

    def _create_from_stage(
        self, connection: Any, table: DatasetTable, comment: str, now: str, conflict: str
    ) -> int:
        connection.execute(f"""
            CREATE TABLE {table.sql} ({KEY_COLUMNS}, timestamp timestamp, entity jsonb);
            COMMENT ON TABLE {table.sql} IS '{comment}'""")
        # An index is built at once much faster than row by row, and nothing can conflict yet.
        count = self._insert_stage(connection, table, now, conflict="")
        connection.execute(f"ALTER TABLE {table.sql} ADD UNIQUE ({KEY})")
        return count

    def _insert_stage(self, connection: Any, table: DatasetTable, now: str, conflict: str) -> int:
        statement = f"""
            INSERT INTO {table.sql} ({KEY}, timestamp, entity)
            SELECT DISTINCT ON ({KEY}) {KEY}, CAST(%s AS timestamp), entity FROM {STAGE}
            ORDER BY {KEY}, position DESC
            {conflict}"""
        return int(connection.execute(statement, [now]).rowcount)

    def _listed(self, values: Sequence[str]) -> object:
        return list(values)

    @contextmanager
    def _stream(self, connection: Any, query: str, values: list[object]) -> Iterator[Any]:
        # The transaction is idle for as long as the caller works on a batch.
        connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        with connection.cursor("fragments") as cursor:  # named, so the server keeps the rows
            yield cursor.execute(query, values)
