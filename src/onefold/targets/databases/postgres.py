"""PostgreSQL: a table for each kind of vertex and edge, loaded by COPY in one transaction."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from onefold.engine import Engine
from onefold.engine.sql import column, identifier
from onefold.errors import require
from onefold.targets.databases.address import Address, TargetError
from onefold.targets.databases.target import (
    MARK,
    Change,
    Held,
    Rows,
    Target,
    address_of,
    as_tally,
    tally_of,
)
from onefold.targets.limits import NUL_IN_TEXT, Limits
from onefold.targets.text import backslash_quoted, is_list, item_type, joined, write_csv_rows
from onefold.targets.view import Elements

psycopg = require("psycopg", "postgres")

_LOCK = int.from_bytes(b"onefold")
_CONNECT_SECONDS = 15
_TYPES = {
    "VARCHAR": "text",
    "UBIGINT": "numeric(20,0)",
    "DOUBLE": "double precision",
    "TIMESTAMP": "timestamp without time zone",
    "TIMESTAMPTZ": "timestamp with time zone",
    "JSON": "jsonb",
}
_COLUMNS = """
    SELECT attname, format_type(atttypid, atttypmod), relkind = 'r'
    FROM pg_class LEFT JOIN pg_attribute ON attrelid = oid AND attnum > 0 AND NOT attisdropped
    WHERE oid = to_regclass(%s)
"""
_SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")


@contextmanager
def opened(address: Address, engine: Engine, read_only: bool) -> Iterator[Target]:
    with address.reporting(psycopg.Error, UnicodeError):
        settings = {"connect_timeout": _CONNECT_SECONDS, "application_name": "onefold"}
        settings |= psycopg.conninfo.conninfo_to_dict(address.uri) | {"client_encoding": "utf8"}
        with psycopg.connect(**settings, prepare_threshold=None) as connection:
            connection.read_only = read_only
            # Each statement must see what a push that held the lock has committed.
            connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            connection.execute(f"SELECT pg_advisory_xact_lock({_LOCK})")
            connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            # A few changed rows are found by their key, and not by a pass over the table.
            connection.execute("SET LOCAL random_page_cost = 1.1")
            yield Postgres(engine, connection)


class Postgres(Target):
    limits = Limits(
        "PostgreSQL",
        names={
            "it would be cut to 63 bytes": lambda name: len(name.encode()) > 63,
            "it has the character NUL": lambda name: "\0" in name,
        },
        reserved=("_id", "_source", "_target", "_key", MARK, *_SYSTEM_COLUMNS),
        values=(NUL_IN_TEXT,),
    )

    def __init__(self, engine: Engine, connection: Any) -> None:
        super().__init__(engine)
        self._connection = connection
        self._run = connection.execute
        (self._schema,) = self._run("SELECT current_schema()").fetchone()
        if self._schema is None:
            raise TargetError("no schema on the connection's search_path exists; create one")

    def records(self) -> dict[str, str]:
        if self._columns(MARK) is None:
            return {}
        return dict(self._run(f"SELECT graph, record FROM {self._table(MARK)}").fetchall())

    def record(self, graph: str, commit: str | None, text: str) -> None:
        table = self._table(MARK)
        if self._columns(MARK) is None:
            self._run(f"CREATE TABLE {table} (graph text PRIMARY KEY, commit text, record text)")
        psycopg.RawCursor(self._connection).execute(
            f"INSERT INTO {table} VALUES ($1, $2, $3)"
            " ON CONFLICT (graph) DO UPDATE SET commit = $2, record = $3",
            (graph, commit, text),
        )

    def column_type(self, engine_type: str) -> str:
        item = item_type(engine_type)
        single = _TYPES.get(item, item.lower().replace("decimal", "numeric"))
        return single + "[]" * is_list(engine_type)

    def inspect(self, kind: Elements, written: Collection[str]) -> Held | None:
        if (columns := self._columns(kind.name)) is None:
            return None
        address = address_of(kind)
        if not columns.keys() >= {*address, MARK}:
            return Held({})
        query = f"SELECT count(*), {tally_of(MARK)} FROM {self._table(kind.name)}"
        total, *tally = self._run(query).fetchone()
        columns = {name: type for name, type in columns.items() if name not in address}
        return Held(columns, as_tally(tally), total - tally[0])

    def listing(self, kind: Elements) -> Iterator[Sequence[Any]]:
        with self._connection.cursor("listing") as cursor:
            cursor.execute(
                f"SELECT {', '.join(address_of(kind))}, {MARK} FROM {self._table(kind.name)}"
            )
            while rows := cursor.fetchmany(50_000):
                yield from rows

    def prepare(self, change: Change) -> None:
        kind, table = change.kind, self._table(change.kind.name)
        if change.held is None:
            self._run(f"CREATE TABLE {table} ({self._definitions(kind, kind.properties)})")
            return
        for name in change.dropped_columns:
            self._run(f"ALTER TABLE {table} DROP COLUMN {identifier(name)}")
        for name in change.new_columns:
            self._run(f"ALTER TABLE {table} ADD COLUMN {self._definition(kind, name)}")

    def remove(self, change: Change) -> None:
        with self._staged(change.kind, change.removed, ()) as is_same:
            table = self._table(change.kind.name)
            self._run(f"DELETE FROM {table} AS held USING pg_temp.sent WHERE {is_same}")

    def update(self, change: Change) -> None:
        kind = change.kind
        names = map(identifier, [*kind.properties, MARK])
        settings = ", ".join(f"{name} = sent.{name}" for name in names)
        with self._staged(kind, change.updated, kind.properties) as is_same:
            table = self._table(kind.name)
            self._run(f"UPDATE {table} AS held SET {settings} FROM pg_temp.sent WHERE {is_same}")

    def add(self, change: Change) -> None:
        kind = change.kind
        table, is_new = self._table(kind.name), change.held is None
        self._copy(table, kind, change.added, kind.properties, is_new)

    def finish(self, change: Change) -> None:
        if change.held is None:
            kind, table = change.kind, self._table(change.kind.name)
            self._run(f"ALTER TABLE {table} ADD PRIMARY KEY ({', '.join(address_of(kind))})")
            if kind.is_edge:
                self._run(f"CREATE INDEX ON {table} (_target)")

    def discard(self, kind: Elements) -> bool:
        try:
            with self._connection.transaction():
                self._run(f"DROP TABLE {self._table(kind.name)}")
        except psycopg.errors.DependentObjectsStillExist:
            return False
        return True

    def _table(self, name: str) -> str:
        return f"{identifier(self._schema)}.{identifier(name)}"

    def _columns(self, name: str) -> dict[str, str] | None:
        """The columns of a table; a view or an index of that name has none."""
        found = self._run(_COLUMNS, [self._table(name)]).fetchall()
        return {name: type for name, type, is_table in found if is_table} if found else None

    def _definition(self, kind: Elements, name: str) -> str:
        return f"{identifier(name)} {self.column_type(kind.properties[name])}"

    def _definitions(self, kind: Elements, properties: Collection[str]) -> str:
        # Ids compare byte by byte, which is quick and the same after any upgrade of the system.
        address = (f'{name} text COLLATE "C" NOT NULL' for name in address_of(kind))
        columns = (self._definition(kind, name) for name in properties)
        return ", ".join([*address, f"{MARK} bigint", *columns])

    @contextmanager
    def _staged(self, kind: Elements, rows: Rows, properties: Collection[str]) -> Iterator[str]:
        """Put rows in the table `sent`, and yield the condition that joins it to `held`."""
        self._run(f"CREATE TEMP TABLE sent ({self._definitions(kind, properties)})")
        self._copy("pg_temp.sent", kind, rows, properties, True)
        self._run(f"ANALYZE pg_temp.sent ({', '.join(address_of(kind))})")
        same = " AND ".join(f"held.{name} = sent.{name}" for name in address_of(kind))
        yield f"{same} AND held.{MARK} IS NOT NULL"
        self._run("DROP TABLE pg_temp.sent")

    def _copy(
        self, table: str, kind: Elements, rows: Rows, properties: Collection[str], is_new: bool
    ) -> None:
        own = [*address_of(kind), MARK]
        cells = [*own, *(_cell(column(name), kind.properties[name]) for name in properties)]
        path = self.engine.scratch / self.engine.name("rows")
        write_csv_rows(self.engine, f"SELECT {', '.join(cells)} FROM {rows.relation}", path)
        names = ", ".join(map(identifier, [*own, *properties]))
        statement = f"COPY {table} ({names}) FROM STDIN (FORMAT csv, FREEZE {is_new})"
        with path.open("rb") as file, self._connection.cursor().copy(statement) as copy:
            while block := file.read(2**17):
                copy.write(block)
        path.unlink()


def _cell(value: str, engine_type: str) -> str:
    if not is_list(engine_type):
        return value
    items = joined(
        value, lambda x: f"coalesce({backslash_quoted(f'CAST({x} AS VARCHAR)')}, 'NULL')"
    )
    return f"'{{' || {items} || '}}'"
