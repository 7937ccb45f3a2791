"""A table or view of PostgreSQL, streamed through ADBC."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.engine.sql import identifier
from onefold.errors import require
from onefold.sources.reader import Reader
from onefold.sources.sql_tables import DeclaredKeys, ForeignKey, SqlTable, TableReader, primary_key

if TYPE_CHECKING:
    import pyarrow as pa

_NATIVE_TYPES = ("bool", "int2", "int4", "int8", "float4", "float8")
_TIME_TYPES = ("date", "timestamp", "timestamptz")
_END_OF_ARROW_TIME = "294247-01-01"

# Whatever the database's own settings, one value has one spelling, and a table with no key is read
# from its first row to its last.
_SETTINGS = """
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL client_encoding = 'UTF8'; SET LOCAL extra_float_digits = 3;
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
    SET LOCAL synchronize_seqscans = off; SET LOCAL enable_indexonlyscan = off
"""
# A domain is read as its base type, and a column that a key only INCLUDEs is no part of it.
_COLUMNS = """
    WITH RECURSIVE typed AS (
        SELECT attrelid, attnum, attname, atttypid AS type FROM pg_attribute
        WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attrelid, attnum, attname, typbasetype FROM typed JOIN pg_type t ON t.oid = type)
    SELECT attname::text, array_position(k.conkey, attnum), typname::text, typcategory::text
    FROM typed JOIN pg_type t ON t.oid = type AND typtype <> 'd'
    LEFT JOIN pg_constraint k ON k.conrelid = attrelid AND k.contype = 'p' ORDER BY attnum
"""
_NAMES = """ARRAY(
    SELECT attname::text FROM unnest({numbers}) WITH ORDINALITY AS listed(attnum, place)
    JOIN pg_attribute USING (attnum) WHERE attrelid = {table} ORDER BY place)"""
# A key to a partitioned table has a copy for each partition.
_FOREIGN_KEYS = f"""
    SELECT {_NAMES.format(numbers="conkey", table="conrelid")}, confrelid::int8,
           {_NAMES.format(numbers="confkey", table="confrelid")}
    FROM pg_constraint k WHERE conrelid = to_regclass($1) AND contype = 'f'
      AND conparentid NOT IN (SELECT oid FROM pg_constraint WHERE conrelid = k.conrelid)
    ORDER BY conkey, conname
"""
_TABLES = """
    SELECT relname::text FROM pg_class
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND pg_table_is_visible(oid)
      AND relnamespace <> 'pg_catalog'::regnamespace
"""
# Drivers quote parts of the connection, even a password that they cannot parse. So a failure to
# connect is told in words of our own.
_CONNECTION_FAULTS = {
    r"authentication failed|no password": "the server refused the user or the password",
    r"database .* does not exist": "the server has no such database",
    r"role .* does not exist": "the server has no such user",
    r"pg_hba\.conf": "the server's pg_hba.conf does not admit this connection",
    r"SSL|certificate": "the TLS handshake failed",
    r"too many|slots are reserved": "the server has too many connections",
    r"refused|timeout|No such file": "no server answers at that host and port",
    r"translate host name": "the host is unknown; write an @ in a password as %40",
}


class PostgresTable(SqlTable):
    def reader(self, engine: Engine) -> Reader:
        import pyarrow as pa

        columns = self._rows(_COLUMNS, self.quoted)
        if not columns:
            raise self.absent(name for (name,) in self._rows(_TABLES))
        nested = {i for i, c in enumerate(columns) if c[2] in ("json", "jsonb") or c[3] in "AC"}
        decimals = {i for i, column in enumerate(columns) if column[2] == "numeric"}

        def cell(place: int, endless: set[int]) -> str:
            name, type_name = identifier(columns[place][0]), columns[place][2]
            if place in nested:
                return f"to_jsonb({name})::text"
            if place in decimals:
                return f"trim_scale(nullif({name}, 'NaN'))::text"
            if type_name == "bytea":
                return f"encode({name}, 'hex')"
            if type_name in _TIME_TYPES and place not in endless:
                return f"{name}::{type_name}"
            if type_name in _TIME_TYPES:
                return f"to_jsonb({name}) #>> '{{}}'"
            return f"{name}::{type_name if type_name in _NATIVE_TYPES else 'text'}"

        def batches(places: list[int]) -> Iterator[pa.RecordBatch]:
            with self._cursor() as cursor:
                endless = self._beyond_arrow(cursor, columns, places)
                cells = (f"{cell(place, endless)} AS c{place}" for place in places)
                query = self.select(cells, primary_key(columns))
                stream = cursor.execute(query).fetch_record_batch()
                fields = zip(places, stream.schema, strict=True)
                schema = pa.schema(f.with_type(pa.json_()) if p in nested else f for p, f in fields)
                yield pa.RecordBatch.from_pylist([], schema)
                yield from (batch.cast(schema) for batch in stream)

        return TableReader(self.source, engine, [c[0] for c in columns], batches, decimals)

    def declared_keys(self) -> DeclaredKeys:
        ((table,),) = self._rows("SELECT to_regclass($1)::oid::int8", self.quoted)
        foreign = tuple(
            ForeignKey(tuple(own), self.mark(target), tuple(theirs))
            for own, target, theirs in self._rows(_FOREIGN_KEYS, self.quoted)
        )
        primary = primary_key(self._rows(_COLUMNS, self.quoted))
        return DeclaredKeys(self.mark(table), primary, foreign)

    def _beyond_arrow(self, cursor: Any, columns: list[Any], read: list[int]) -> set[int]:
        """The columns with a time, such as `infinity`, that Arrow would turn into another."""
        places = [place for place in read if columns[place][2] in _TIME_TYPES]
        names = (identifier(columns[place][0]) for place in places)
        tests = [
            f"bool_or({name} = '-infinity' OR {name} >= '{_END_OF_ARROW_TIME}')" for name in names
        ]
        found = cursor.execute(self.select(tests, ())).fetchall()[0] if places else ()
        return {place for place, is_beyond in zip(places, found, strict=True) if is_beyond}

    def _rows(self, sql: str, *parameters: str) -> list[Any]:
        with self._cursor() as cursor:
            return list(cursor.execute(sql, parameters or None).fetchall())

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        """All its queries see the database at one moment."""
        import pyarrow as pa

        driver = require("adbc_driver_postgresql.dbapi", "postgres")
        try:
            database = driver.connect(self.address)
        except driver.Error as error:
            known = (
                words for sign, words in _CONNECTION_FAULTS.items() if re.search(sign, str(error))
            )
            usual = "the connection is not valid; percent-encode special characters in a password"
            raise self.unreadable(next(known, usual)) from None
        try:
            with database, database.cursor() as cursor:
                for setting in _SETTINGS.split(";"):
                    cursor.execute(setting)
                yield cursor
        except (driver.Error, OSError, pa.ArrowException) as error:
            first_line = str(error).strip().partition("\n")[0]
            raise self.unreadable(first_line.rpartition("ERROR:")[2].strip()) from None
