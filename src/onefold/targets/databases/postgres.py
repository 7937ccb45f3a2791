"""PostgreSQL: a table for each kind of vertex and edge, changed in one transaction."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from onefold.engine import Engine
from onefold.engine.sql import identifier
from onefold.errors import listing, require
from onefold.targets.databases.address import Address, TargetError
from onefold.targets.databases.marks import MARK, address_of, as_tally, tally_of
from onefold.targets.databases.postgres_rows import copy_blocks, json_batches
from onefold.targets.databases.target import Held, Shipment, TableUpdate, Target
from onefold.targets.limits import NUL_IN_TEXT, Limits
from onefold.targets.side_tables import JOINED_ON
from onefold.targets.text import item_type, shaped_like
from onefold.targets.view import Elements, GraphView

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
_SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")
_NUL_IN_JSON = ("JSON", r"contains(replace({}, '\\', ''), '\u0000')", "the character NUL")

# Changed rows come as a parameter, since a temporary table would need a privilege of its own.
_SENT = "jsonb_array_elements(CAST($1 AS jsonb)) AS sent(cells)"
_COLUMNS = """
    SELECT attname, format_type(atttypid, atttypmod), relkind = 'r'
    FROM pg_class LEFT JOIN pg_attribute ON attrelid = oid AND attnum > 0 AND NOT attisdropped
    WHERE oid = to_regclass($1)
"""
_DEPENDENTS = """
    SELECT attname, replace(pg_describe_object(classid, objid, objsubid), 'rule _RETURN on ', '')
    FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
    WHERE refclassid = CAST('pg_class' AS regclass) AND refobjid = to_regclass($1)
        AND attname = ANY(CAST($2 AS text[])) AND deptype = 'n'
        AND NOT EXISTS ( -- a check of the table's own, which goes with its column
            SELECT FROM pg_constraint WHERE oid = objid AND conrelid = refobjid AND contype = 'c'
        )
"""
_BLOCKING_FOREIGN_KEYS = """
    SELECT CAST(CAST(conrelid AS regclass) AS text), theirs.attname
    FROM pg_constraint
    JOIN pg_attribute AS ours ON ours.attrelid = confrelid AND confkey = ARRAY[ours.attnum]
    JOIN pg_attribute AS theirs ON theirs.attrelid = conrelid AND conkey = ARRAY[theirs.attnum]
    WHERE confrelid = to_regclass($1) AND ours.attname = '_id' AND confdeltype IN ('a', 'r')
        AND has_column_privilege(conrelid, theirs.attname, 'SELECT')
"""


@contextmanager
def opened(address: Address, view: GraphView, read_only: bool) -> Iterator[Target]:
    with address.reporting(psycopg.Error, UnicodeError):
        settings = {"connect_timeout": _CONNECT_SECONDS, "application_name": "onefold"}
        settings |= psycopg.conninfo.conninfo_to_dict(address.uri) | {"client_encoding": "utf8"}
        with psycopg.connect(
            **settings, prepare_threshold=None, cursor_factory=psycopg.RawCursor
        ) as connection:
            connection.read_only = read_only
            # Each statement must see what a push that held the lock has committed.
            connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.execute(f"SELECT pg_advisory_xact_lock({_LOCK})")
            # A few changed rows are found by their key, and not by a pass over the table.
            connection.execute("SET LOCAL random_page_cost = 1.1")
            yield PostgresTarget(view.engine, connection)


class PostgresTarget(Target):
    limits = Limits(
        "PostgreSQL",
        names={
            "it would be cut to 63 bytes": lambda name: len(name.encode()) > 63,
            "it has the character NUL": lambda name: "\0" in name,
        },
        reserved=("_id", "_source", "_target", "_key", MARK, *_SYSTEM_COLUMNS),
        values=(NUL_IN_TEXT, _NUL_IN_JSON),
    )
    refuses_by_itself = True
    holds_records = True

    def __init__(self, engine: Engine, connection: Any) -> None:
        super().__init__(engine)
        self._connection = connection
        self._run = connection.execute
        (self._schema,) = self._run("SELECT current_schema()").fetchone()
        if self._schema is None:
            raise TargetError("no schema on the connection's search_path exists; create one")

    def receipts(self) -> Iterable[Sequence[Any]]:
        if self._all_columns(MARK) is None:
            return []
        return list(self._run(f"SELECT graph, commit, record FROM {self._table(MARK)}"))

    def keep_receipt(self, graph: str, commit: str | None, text: str) -> None:
        table = self._table(MARK)
        if self._all_columns(MARK) is None:
            self._run(f"CREATE TABLE {table} (graph text PRIMARY KEY, commit text, record text)")
        self._run(
            f"INSERT INTO {table} VALUES ($1, $2, $3)"
            " ON CONFLICT (graph) DO UPDATE SET commit = $2, record = $3",
            (graph, commit, text),
        )

    def column_type(self, engine_type: str) -> str:
        item = item_type(engine_type)
        single = _TYPES.get(item, item.lower().replace("decimal", "numeric"))
        return shaped_like(engine_type, single)

    def columns(self, kind: Elements) -> dict[str, str] | None:
        if (columns := self._all_columns(kind.name)) is None:
            return None
        address = address_of(kind)
        if not columns.keys() >= {*address, MARK}:
            return {}
        return {name: type for name, type in columns.items() if name not in address}

    def may_hold(self, kind: Elements, count: int) -> bool:
        """To count would take a scan, so it notices only an empty table."""
        first = f"SELECT min({kind.ids[0]}) FROM {self._table(kind.name)}"  # by the index
        return self._run(first).fetchone()[0] is not None

    def inspect(self, kind: Elements, written: Collection[str]) -> Held | None:
        if not (columns := self.columns(kind)):
            return None if columns is None else Held({})
        query = f"SELECT count(*), {tally_of(MARK)} FROM {self._table(kind.name)}"
        total, *tally = self._run(query).fetchone()
        return Held(columns, as_tally(tally), total - tally[0])

    def listing(self, kind: Elements, among: str | None) -> str:
        query = (
            f"SELECT {', '.join(address_of(kind))}, {MARK} FROM {self._table(kind.name)} AS held"
        )
        if among:
            found = self._each_batch(f"{query} JOIN {_SENT} ON {_is_sent(kind)}", kind, among)
            return self.as_listing(kind, (row for batch in found for row in batch.fetchall()))
        with self._connection.cursor("listing") as cursor:
            cursor.execute(query)
            pages = iter(lambda: cursor.fetchmany(50_000), [])
            return self.as_listing(kind, itertools.chain.from_iterable(pages))

    def edited(self, kind: Elements, rows: str) -> str:
        differs = (f"held.{n} IS DISTINCT FROM {value}" for n, value in self._values(kind).items())
        query = f"""
            SELECT {", ".join(address_of(kind))}, {MARK}
            FROM {self._table(kind.name)} AS held JOIN {_SENT} ON {_is_sent(kind)}
            WHERE {" OR ".join(differs)}"""
        in_index_order = f"(SELECT * FROM {rows} ORDER BY {kind.ids[0]})"
        batches = json_batches(self.engine, kind, in_index_order, is_whole=True)
        return self.as_listing(
            kind, (row for batch in batches for row in self._run(query, [batch]))
        )

    def anchored(self, update: TableUpdate) -> list[str]:
        kind, ids = update.kind, set[str]()
        for table, name in list(self._run(_BLOCKING_FOREIGN_KEYS, [self._table(kind.name)])):
            if MARK in {column for column, *_ in self._run(_COLUMNS, [table])}:
                continue  # its rows may go first, in this same push
            pointer = f"theirs.{identifier(name)}"
            query = f"""
                SELECT {pointer}
                FROM {table} AS theirs JOIN {_SENT} ON {pointer} = sent.cells ->> 0
                LIMIT 5"""
            for found in self._each_batch(query, kind, update.removed.relation):
                ids.update(id for (id,) in found)
        return sorted(ids)

    def refuse_obstacles(self, update: TableUpdate) -> None:
        kind, table = update.kind, self._table(update.kind.name)
        if update.held is None and kind.version:
            allowed = self._run("SELECT has_schema_privilege($1, 'CREATE')", [self._schema])
            if not allowed.fetchone()[0]:
                raise TargetError(f"this user may not create tables in the schema {self._schema!r}")
        dropped = list(update.dropped_columns)
        if dropped and (found := list(self._run(_DEPENDENTS, [table, dropped]))):
            names, dependents = (sorted(set(each)) for each in zip(*found, strict=True))
            raise TargetError(
                f"cannot drop or retype {listing(names)} of {kind.name!r}, which "
                f"{listing(dependents)} depends on; drop or change that, and push again"
            )

    def prepare(self, update: TableUpdate) -> None:
        kind, table = update.kind, self._table(update.kind.name)
        new = [
            f"{identifier(n)} {self.column_type(kind.properties[n])}" for n in update.new_columns
        ]
        if update.held is None:
            # Ids compare byte by byte, which is quick and the same after any upgrade of the system.
            address = (f'{name} text COLLATE "C" NOT NULL' for name in address_of(kind))
            self._run(f"CREATE TABLE {table} ({', '.join([*address, f'{MARK} bigint', *new])})")
            return
        for name in update.dropped_columns:
            self._run(f"ALTER TABLE {table} DROP COLUMN {identifier(name)}")
        for definition in new:
            self._run(f"ALTER TABLE {table} ADD COLUMN {definition}")

    def remove(self, update: TableUpdate) -> None:
        kind = update.kind
        if not kind.count:
            self._run(f"DELETE FROM {self._table(kind.name)} WHERE {MARK} IS NOT NULL")
            return
        statement = f"""
            DELETE FROM {self._table(kind.name)} AS held USING {_SENT}
            WHERE {_is_sent(kind)} AND held.{MARK} IS NOT NULL"""
        for batch in json_batches(self.engine, kind, update.removed.relation):
            self._run(statement, [batch])

    def rewrite(self, update: TableUpdate) -> None:
        kind = update.kind
        settings = (f"{name} = {value}" for name, value in self._values(kind).items())
        statement = f"""
            UPDATE {self._table(kind.name)} AS held SET {", ".join(settings)}
            FROM {_SENT}
            WHERE {_is_sent(kind)} AND held.{MARK} IS NOT NULL"""
        with self._naming_the_value(kind, update.updated):
            for batch in json_batches(self.engine, kind, update.updated.relation, is_whole=True):
                self._run(statement, [batch])

    def add(self, update: TableUpdate) -> None:
        kind = update.kind
        names = ", ".join(map(identifier, [*address_of(kind), MARK, *kind.properties]))
        statement = f"COPY {self._table(kind.name)} ({names}) FROM STDIN (FREEZE {not update.held})"
        with (
            self._naming_the_value(kind, update.added),
            self._connection.cursor().copy(statement) as copy,
        ):
            for block in copy_blocks(self.engine, kind, update.added):
                copy.write(block)

    def finish(self, update: TableUpdate) -> None:
        if update.held is None:
            kind, table = update.kind, self._table(update.kind.name)
            self._run(f"ALTER TABLE {table} ADD PRIMARY KEY ({', '.join(address_of(kind))})")
            if kind.is_edge:
                self._run(f"CREATE INDEX ON {table} (_target)")
            for name in JOINED_ON.get(kind.name, ()):  # by hash, which takes text of any length
                self._run(f"CREATE INDEX ON {table} USING hash ({identifier(name)})")

    def discard(self, kind: Elements) -> bool:
        try:
            with self._connection.transaction():
                self._run(f"DROP TABLE {self._table(kind.name)}")
        except psycopg.errors.DependentObjectsStillExist:
            return False
        return True

    def _table(self, name: str) -> str:
        return f"{identifier(self._schema)}.{identifier(name)}"

    def _all_columns(self, name: str) -> dict[str, str] | None:
        """The columns of a table; a view or an index of that name has none."""
        found = self._run(_COLUMNS, [self._table(name)]).fetchall()
        return {name: type for name, type, is_table in found if is_table} if found else None

    def _values(self, kind: Elements) -> dict[str, str]:
        """For the mark and each property, its value in a row that was sent."""
        types = {MARK: "BIGINT"} | kind.properties
        return {
            identifier(name): f"CAST(sent.cells ->> {place} AS {self.column_type(type)})"
            for place, (name, type) in enumerate(types.items(), len(address_of(kind)))
        }

    def _each_batch(self, query: str, kind: Elements, addresses: str) -> Iterator[Any]:
        for batch in json_batches(self.engine, kind, addresses):
            yield self._run(query, [batch])

    @contextmanager
    def _naming_the_value(self, kind: Elements, rows: Shipment) -> Iterator[None]:
        """Looking for a value past the limits takes a pass, so it waits until one was refused."""
        try:
            yield
        except psycopg.DataError:
            self.limits.check_values(self.engine, kind, rows.relation)
            raise


def _is_sent(kind: Elements) -> str:
    places = enumerate(address_of(kind))
    return " AND ".join(f"held.{name} = sent.cells ->> {place}" for place, name in places)
