"""A table or view of PostgreSQL, streamed through ADBC."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.engine.sql import identifier, literal
from onefold.errors import require
from onefold.passwords import UNCLEAR_URI, is_clear_uri, without_password
from onefold.sources.reader import Reader
from onefold.sources.sql_tables import DeclaredKeys, ForeignKey, SqlTable, TableState, primary_key
from onefold.sources.typed import StreamReader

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
    SET LOCAL synchronize_seqscans = off; SET LOCAL enable_indexonlyscan = off;
    SET LOCAL standard_conforming_strings = on; SET LOCAL row_security = {row_security}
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
_NO_PRIVILEGE = "42501"
_ROW_SECURITY = (
    "; if a policy hides rows from this user, and only the others should be read, set the "
    "connector's 'row_security' to true"
)


class PostgresTable(SqlTable):
    def reader(self, engine: Engine) -> Reader:
        import pyarrow as pa

        columns = self._columns()
        cursor_column = self.cursor_among(columns)
        nested = {i for i, c in enumerate(columns) if c[2] in ("json", "jsonb") or c[3] in "AC"}
        decimals = {i for i, column in enumerate(columns) if column[2] == "numeric"}

        def cell(place: int, endless: set[int]) -> str:
            name, type_name = identifier(columns[place][0]), columns[place][2]
            if place in nested:
                return f"to_jsonb({name})::text"
            if place in decimals:
                trim = "" if reader.keeps_trailing_zeros else "trim_scale"
                return f"{trim}(nullif({name}, 'NaN'))::text"
            if type_name == "bytea":
                return f"encode({name}, 'hex')"
            if type_name == "inet":  # a cast would add /32 to one host's address
                return f"abbrev({name})"
            if type_name in _TIME_TYPES and place not in endless:
                return f"{name}::{type_name}"
            if type_name in _TIME_TYPES:
                return f"to_jsonb({name}) #>> '{{}}'"
            return f"{name}::{type_name if type_name in _NATIVE_TYPES else 'text'}"

        def batches(places: list[int]) -> Iterator[pa.RecordBatch]:
            with self._cursor() as cursor:
                endless = self._beyond_arrow(cursor, columns, places)
                cells = (f"{cell(place, endless)} AS c{place}" for place in places)
                if cursor_column:
                    self.state_when_read = self._state(cursor, cursor_column)
                query = self.select(cells, columns, literal(self.least_cursor))
                stream = cursor.execute(query).fetch_record_batch()
                fields = zip(places, stream.schema, strict=True)
                schema = pa.schema(f.with_type(pa.json_()) if p in nested else f for p, f in fields)
                yield pa.RecordBatch.from_pylist([], schema)
                yield from (batch.cast(schema) for batch in stream)

        reader = StreamReader(self.source, engine, [c[0] for c in columns], batches, decimals)
        return reader

    def declared_keys(self) -> DeclaredKeys:
        ((table,),) = self._rows("SELECT to_regclass($1)::oid::int8", self.quoted)
        foreign = tuple(
            ForeignKey(tuple(own), self.mark(target), tuple(theirs))
            for own, target, theirs in self._rows(_FOREIGN_KEYS, self.quoted)
        )
        primary = primary_key(self._rows(_COLUMNS, self.quoted))
        return DeclaredKeys(self.mark(table), primary, foreign)

    def state(self) -> TableState:
        cursor_column = self.cursor_among(self._columns())
        with self._cursor() as cursor:
            return self._state(cursor, cursor_column)

    def _state(self, cursor: Any, cursor_column: str | None) -> TableState:
        return TableState(*cursor.execute(self.state_query(cursor_column, "::text")).fetchall()[0])

    def _columns(self) -> list[Any]:
        if columns := self._rows(_COLUMNS, self.quoted):
            return columns
        raise self.absent(name for (name,) in self._rows(_TABLES))

    def _beyond_arrow(self, cursor: Any, columns: list[Any], read: list[int]) -> set[int]:
        """The columns with a time, such as `infinity` or one BC, that would not arrive whole."""
        places = [place for place in read if columns[place][2] in _TIME_TYPES]
        names = (identifier(columns[place][0]) for place in places)
        tests = [
            f"bool_or({name} < '0001-01-01' OR {name} >= '{_END_OF_ARROW_TIME}')" for name in names
        ]
        query = f"SELECT {', '.join(tests)} FROM {self.quoted}"
        found = cursor.execute(query).fetchall()[0] if places else ()
        return {place for place, is_beyond in zip(places, found, strict=True) if is_beyond}

    def _rows(self, sql: str, *parameters: str) -> list[Any]:
        with self._cursor() as cursor:
            return list(cursor.execute(sql, parameters or None).fetchall())

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        """All its queries see the database at one moment."""
        import pyarrow as pa

        driver = require("adbc_driver_postgresql.dbapi", "postgres")
        if not is_clear_uri(self.address):
            raise self.unreadable(UNCLEAR_URI)
        try:
            database = driver.connect(self.address)
        except driver.Error as error:
            reason = without_password(str(error), self.address)
            raise self.unreadable(reason.rpartition("Failed to connect: ")[2]) from None
        # With it off, the server refuses a query from which a policy would hide rows.
        row_security = "on" if self.source.options.row_security else "off"
        try:
            with database, database.cursor() as cursor:
                for setting in _SETTINGS.format(row_security=row_security).split(";"):
                    cursor.execute(setting)
                yield cursor
        except (driver.Error, OSError, pa.ArrowException) as error:
            first_line = str(error).strip().partition("\n")[0]
            reason = first_line.rpartition("ERROR:")[2].strip()
            if getattr(error, "sqlstate", None) == _NO_PRIVILEGE and row_security == "off":
                reason += _ROW_SECURITY
            raise self.unreadable(reason) from None
