"""Tables in SQLite and PostgreSQL, read in Arrow batches. A connection is never kept or shown."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.engine.sql import identifier
from onefold.errors import require
from onefold.sources.frames import json_column
from onefold.sources.reader import Reader, Source, refusal
from onefold.sources.typed import ArrowReader

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH = 50_000
_ARROW_TYPES = (
    "bool",
    "int2",
    "int4",
    "int8",
    "float4",
    "float8",
    "date",
    "timestamp",
    "timestamptz",
)
_POSTGRES_COLUMNS = """
    SELECT a.attname::text, t.typname::text, t.typcategory::text,
           array_position(i.indkey::int2[], a.attnum)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_index i ON i.indrelid = a.attrelid AND i.indisprimary
    WHERE a.attrelid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""


@dataclass(frozen=True, eq=False)
class TableSource(Source):
    """The table that `options.table_name` names, in the database at `uri`."""

    uri: str = field(repr=False)

    @property
    def quoted(self) -> str:
        names = (self.options.schema_name, self.options.table_name)
        return ".".join(identifier(name) for name in names if name)

    def open(self, engine: Engine, wanted: Collection[str] = ()) -> Reader:
        scheme, _, rest = self.uri.partition("://")
        if scheme == "sqlite":
            return self._sqlite(engine, Path(rest.removeprefix("/")))
        if re.fullmatch(r"postgres(ql)?(\+\w+)?", scheme):
            return self._postgres(engine, f"postgresql://{rest}")
        raise refusal(self, "its connection must start with postgresql:// or sqlite:///")

    @contextmanager
    def _reporting(self, errors: type[Exception] | tuple[type[Exception], ...]) -> Iterator[None]:
        try:
            yield
        except errors as error:
            # Drivers quote parts of the connection, so nothing in quotes is passed on.
            reason = re.sub(r'"[^"]*"', "…", str(error).strip().partition("\n")[0])
            raise refusal(self, f"cannot read the table: {reason}") from None

    def _sqlite(self, engine: Engine, path: Path) -> Reader:
        import pyarrow as pa

        def query(sql: str, *parameters: Any) -> Iterator[list[Any]]:
            address = f"{path.absolute().as_uri()}?mode=ro"
            with (
                self._reporting(sqlite3.Error),
                closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database,
            ):
                cursor = database.execute(sql, parameters)
                yield from iter(lambda: cursor.fetchmany(_BATCH), [])

        listing = "SELECT name, pk FROM pragma_table_xinfo(?) WHERE hidden <> 1"
        columns = [row for rows in query(listing, self.options.table_name) for row in rows]
        key = [name for name, place in sorted(columns, key=lambda c: c[1]) if place]

        def fetch(places: list[int]) -> pa.RecordBatchReader:
            # Any SQLite cell may hold any type.
            schema = pa.schema([(f"c{place}", pa.json_()) for place in places])
            sql = self._select([identifier(columns[place][0]) for place in places], key)
            batches = (
                pa.record_batch(list(map(json_column, zip(*rows, strict=True))), schema=schema)
                for rows in query(sql)
            )
            return pa.RecordBatchReader.from_batches(schema, batches)

        return ArrowReader(self, engine, self._names(columns), fetch)

    def _postgres(self, engine: Engine, uri: str) -> Reader:
        import pyarrow as pa

        driver = require("adbc_driver_postgresql.dbapi", "postgres")

        @contextmanager
        def query(sql: str, *parameters: str) -> Iterator[Any]:
            with (
                self._reporting((driver.Error, OSError)),
                driver.connect(uri) as database,
                database.cursor() as cursor,
            ):
                yield cursor.execute(sql, parameters or None)

        with query(_POSTGRES_COLUMNS, self.quoted) as cursor:
            columns = cursor.fetchall()
        key = [c[0] for c in sorted((c for c in columns if c[3] is not None), key=lambda c: c[3])]
        nested = {i for i, c in enumerate(columns) if c[1] in ("json", "jsonb") or c[2] in "AC"}
        decimals = {i for i, column in enumerate(columns) if column[1] == "numeric"}

        def cell(place: int) -> str:
            name, type_name = identifier(columns[place][0]), columns[place][1]
            if place in nested:
                return f"to_jsonb({name})::text"
            if place in decimals:
                return f"trim_scale(nullif({name}, 'NaN'))::text"
            return name if type_name in _ARROW_TYPES else f"{name}::text"

        def batches(places: list[int]) -> Iterator[Any]:
            """The schema, then each batch."""
            with query(self._select([f"{cell(p)} AS c{p}" for p in places], key)) as cursor:
                stream = cursor.fetch_record_batch()
                fields = zip(places, stream.schema, strict=True)
                schema = pa.schema(f.with_type(pa.json_()) if p in nested else f for p, f in fields)
                yield schema
                yield from (batch.cast(schema) for batch in stream)

        def fetch(places: list[int]) -> pa.RecordBatchReader:
            stream = batches(places)
            return pa.RecordBatchReader.from_batches(next(stream), stream)

        return ArrowReader(self, engine, self._names(columns), fetch, decimals)

    def _names(self, columns: list[Any]) -> list[str]:
        if not columns:
            raise refusal(self, "the database has no such table")
        return [column[0] for column in columns]

    def _select(self, cells: list[str], key: list[str]) -> str:
        # The last row wins, so rows come in the order of the primary key.
        order = ", ".join(f"source.{identifier(name)}" for name in key)
        sorting = f" ORDER BY {order}" if key else ""
        return f"SELECT {', '.join(cells)} FROM {self.quoted} AS source{sorting}"
