"""Ladybug: a table for each kind of vertex and edge, loaded from Parquet.

It keeps all that a transaction changes in memory, so a push that would not fit commits in batches.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from onefold.engine import Engine
from onefold.engine.sql import column, literal
from onefold.errors import require
from onefold.files import pieces
from onefold.targets.databases.address import Address, TargetError
from onefold.targets.databases.cypher import quoted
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
from onefold.targets.limits import Limits
from onefold.targets.text import is_list, item_type
from onefold.targets.view import Elements

ladybug = require("ladybug", "ladybug")

_TYPES = {
    "VARCHAR": "STRING",
    "JSON": "STRING",
    "BIGINT": "INT64",
    "UBIGINT": "UINT64",
    "BOOLEAN": "BOOL",
    "TIMESTAMPTZ": "TIMESTAMP_TZ",
}
_RESERVED = ("_id", "_label", "_src", "_dst", "_nodes", "_rels", "_length", "_direction")
# Of the engine's memory: Ladybug keeps its index of new keys beside its pool.
_POOL_SHARE = 0.45
_TRANSACTION_SHARE = 0.06
_BYTES_PER_THREAD = 128 * 2**20


@contextmanager
def opened(address: Address, engine: Engine, read_only: bool) -> Iterator[Target]:
    name = address.uri.removeprefix("ladybug:///")
    if name in ("", address.uri):
        raise TargetError("name a file as ladybug:///relative/path or ladybug:////absolute/path")
    path = Path(name).absolute()
    if not path.parent.is_dir():
        raise TargetError(f"cannot push to {address.shown}: {path.parent} is not a folder")
    is_absent = read_only and not path.exists()
    assert engine.room
    pool = int(engine.room * _POOL_SHARE)
    with (
        address.reporting(RuntimeError),
        _advising(),
        closing(
            ladybug.Database(
                ":memory:" if is_absent else path,
                read_only=read_only and not is_absent,
                buffer_pool_size=pool,
                max_num_threads=min(os.cpu_count() or 1, max(1, pool // _BYTES_PER_THREAD)),
            )
        ) as database,
        closing(ladybug.Connection(database)) as connection,
    ):
        connection.execute("BEGIN TRANSACTION" + " READ ONLY" * read_only)
        yield Ladybug(engine, connection, int(engine.room * _TRANSACTION_SHARE))
        connection.execute("COMMIT")


@contextmanager
def _advising() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if "buffer pool is full" not in str(error):
            raise
        raise TargetError("Ladybug is out of memory; raise --memory, and push again") from error


class Ladybug(Target):
    """Ladybug keeps the name `_id` for itself, so a vertex's id is in `_key`."""

    limits = Limits(
        "Ladybug",
        names={"it has the character NUL": lambda name: "\0" in name},
        reserved=("_key", MARK, *_RESERVED),
        fold=lambda name: name.encode().lower().decode(),
    )

    def __init__(self, engine: Engine, connection: Any, batch_bytes: int) -> None:
        super().__init__(engine)
        self._connection = connection
        self._batch_bytes = batch_bytes
        self._uncommitted_bytes = 0

    def records(self) -> dict[str, str]:
        if self._columns(MARK) is None:
            return {}
        return dict(self._run(f"MATCH (e:{MARK}) RETURN e.`graph`, e.record"))

    def record(self, graph: str, commit: str | None, text: str) -> None:
        # Copied rows skip Ladybug's log: a kill within a commit can lose them, and keep the rest.
        if self._uncommitted_bytes:
            self._commit()
        columns = "`graph` STRING PRIMARY KEY, `commit` STRING, record STRING"
        self._run(f"CREATE NODE TABLE IF NOT EXISTS {MARK} ({columns})")
        self._run(
            f"MERGE (e:{MARK} {{`graph`: $name}}) SET e.`commit` = $id, e.record = $text",
            {"name": graph, "id": commit, "text": text},
        )

    def column_type(self, engine_type: str) -> str:
        item = item_type(engine_type)
        return _TYPES.get(item, item.replace(",", ", ")) + "[]" * is_list(engine_type)

    def inspect(self, kind: Elements, written: Collection[str]) -> Held | None:
        if (columns := self._columns(kind.name)) is None:
            return None
        if columns.pop("_key", None) is None or MARK not in columns:
            return Held({})
        ((total, *tally),) = self._run(
            f"MATCH {_pattern(kind)} RETURN count(*), {tally_of(f'e.{MARK}')}"
        )
        return Held(columns, as_tally(tally), total - tally[0])

    def listing(self, kind: Elements) -> Iterator[Sequence[Any]]:
        address = "a._key, b._key, e._key" if kind.is_edge else "e._key"
        with self._connection.execute(f"MATCH {_pattern(kind)} RETURN {address}, e.{MARK}") as rows:
            yield from rows

    def anchored(self, change: Change) -> list[str]:
        kind = change.kind
        ids: set[str] = set()
        tables = self._edge_tables(kind)
        for load in map(_load, self._files(kind, change.removed, ()) if tables else ()):
            for table in tables:
                edges = f"MATCH (e)-[other:{quoted(table)}]-()"
                if MARK in (self._columns(table) or ()):
                    edges += f" WHERE other.{MARK} IS NULL"
                found = f"{load} {_finding(kind)} WITH e {edges} RETURN DISTINCT e._key LIMIT 5"
                ids.update(id for (id,) in self._run(found))
        return sorted(ids)

    def prepare(self, change: Change) -> None:
        kind, table = change.kind, quoted(change.kind.name)
        columns = [
            f"{quoted(n)} {self.column_type(kind.properties[n])}" for n in change.new_columns
        ]
        if change.held is None:
            what, key = "NODE", "_key STRING PRIMARY KEY"
            if kind.target:
                what, key = (
                    "REL",
                    f"FROM {quoted(kind.source)} TO {quoted(kind.target)}, _key STRING",
                )
            self._run(
                f"CREATE {what} TABLE {table} ({', '.join([key, f'{MARK} INT64', *columns])})"
            )
            return
        for name in change.dropped_columns:
            self._run(f"ALTER TABLE {table} DROP {quoted(name)}")
        for definition in columns:
            self._run(f"ALTER TABLE {table} ADD {definition}")

    def remove(self, change: Change) -> None:
        for load in self._batches(change.kind, change.removed, ()):
            self._run(f"{load} {_finding(change.kind)} DELETE e")

    def update(self, change: Change) -> None:
        kind, values = change.kind, self._values(change.kind)
        # Ladybug rewrites a whole column for one value, so unchanged columns are left alone.
        changes = ", ".join(
            f"count(CASE WHEN {_is_same(f'e.{name}', value)} THEN NULL ELSE 1 END) AS n{place}"
            for place, (name, value) in enumerate(values.items())
        )
        # 0.0 equals -0.0.
        inexact = {quoted(n) for n, type in kind.properties.items() if item_type(type) == "DOUBLE"}
        for load in self._batches(kind, change.updated, kind.properties):
            (counts,) = self._run(f"{load} {_finding(kind)} RETURN {changes}")
            changed = {name for name, count in zip(values, counts, strict=True) if count} | inexact
            if settings := [f"e.{name} = {values[name]}" for name in values if name in changed]:
                self._run(f"{load} {_finding(kind)} SET {', '.join(settings)}")

    def add(self, change: Change) -> None:
        kind, values = change.kind, self._values(change.kind)
        cells = ", ".join([*map(_cell, address_of(kind)), *values.values()])
        batches = 0
        for load in self._batches(kind, change.added, kind.properties):
            batches += 1
            self._run(
                f"COPY {quoted(kind.name)} (_key, {', '.join(values)}) FROM ({load} RETURN {cells})"
            )
        if batches > 1 and not kind.is_edge:
            self._check_index(kind, change.added)

    def _check_index(self, kind: Elements, rows: Rows) -> None:
        """Ladybug 0.22 can lose one key in millions as it merges batches into its index."""
        self._commit()
        loads = map(_load, self._files(kind, rows, ()))
        counts = (self._run(f"{load} {_finding(kind)} RETURN count(*)")[0][0] for load in loads)
        if sum(counts) < rows.count:
            raise TargetError(
                f"Ladybug's index of {kind.name!r} has lost a key; drop that table or delete the "
                "file, and push again, with more --memory if you can"
            )

    def discard(self, kind: Elements) -> bool:
        if is_free := not self._edge_tables(kind):
            self._run(f"DROP TABLE {quoted(kind.name)}")
        return is_free

    def _edge_tables(self, kind: Elements) -> list[str]:
        """The tables of edges that start or end in this one."""
        return [
            name
            for (name,) in self._run("CALL show_tables() WHERE type = 'REL' RETURN name")
            if any(
                kind.name in ends[:2]
                for ends in self._run(f"CALL show_connection({_text(name)}) RETURN *")
            )
        ]

    def _run(self, statement: str, parameters: dict[str, Any] | None = None) -> list[Any]:
        with self._connection.execute(statement, parameters) as result:
            return list(result)

    def _columns(self, name: str) -> dict[str, str] | None:
        tables = self._run("CALL show_tables() RETURN name")
        if all(self.limits.fold(table) != self.limits.fold(name) for (table,) in tables):
            return None
        return dict(self._run(f"CALL table_info({_text(name)}) RETURN name, type"))

    def _values(self, kind: Elements) -> dict[str, str]:
        """For the mark and each property, its value in a loaded row."""
        return {MARK: _cell(MARK)} | {
            quoted(name): f"CAST({_cell(column(name))} AS {self.column_type(type)})"
            for name, type in kind.properties.items()
        }

    def _batches(self, kind: Elements, rows: Rows, properties: Collection[str]) -> Iterator[str]:
        """The clause that reads each batch. Before one that would not fit, it commits."""
        for path in self._files(kind, rows, properties):
            size = path.stat().st_size
            if self._uncommitted_bytes and self._uncommitted_bytes + size > self._batch_bytes:
                self._commit()
            self._uncommitted_bytes += size
            yield _load(path)

    def _commit(self) -> None:
        for statement in ("COMMIT", "CHECKPOINT", "BEGIN TRANSACTION"):
            self._run(statement)
        self._uncommitted_bytes = 0

    def _files(self, kind: Elements, rows: Rows, properties: Collection[str]) -> Iterator[Path]:
        """The rows in Parquet files, each of which fills at most one transaction."""
        cells = [f"{name} AS {_cell(name)}" for name in (*address_of(kind), MARK)]
        for name in properties:
            engine_type = kind.properties[name]
            # Its reader of Parquet lacks some types, which go as text.
            if item_type(engine_type).startswith(("JSON", "DECIMAL", "UUID", "UBIGINT")):
                engine_type = "VARCHAR" + "[]" * is_list(engine_type)
            cells.append(f"CAST({column(name)} AS {engine_type}) AS {_cell(column(name))}")
        folder = self.engine.scratch / self.engine.name("rows")
        with self.engine.in_any_order():
            self.engine.rows(
                f"COPY (SELECT {', '.join(cells)} FROM {rows.relation}) TO {literal(str(folder))}"
                f" (FORMAT parquet, FILE_SIZE_BYTES {self._batch_bytes}, ROW_GROUP_SIZE 20000,"
                " COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0)"
            )
        yield from pieces(folder)
        shutil.rmtree(folder)


def _load(path: Path) -> str:
    return f"LOAD FROM {_text(path.as_posix())}"


def _is_same(one: str, other: str) -> str:
    return f"{one} = {other} OR {one} IS NULL AND {other} IS NULL"


def _cell(name: str) -> str:
    return f"sent_{name}"


def _text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _pattern(kind: Elements) -> str:
    element = f"e:{quoted(kind.name)}"
    if kind.target is None:
        return f"({element})"
    return f"(a:{quoted(kind.source)})-[{element}]->(b:{quoted(kind.target)})"


def _finding(kind: Elements) -> str:
    """Clauses that bind `e` to the marked element at a loaded row's address."""
    if kind.target is None:
        found = f"MATCH {_pattern(kind)} WHERE e._key = {_cell('_id')}"
    else:  # one step at a time, or the planner would pair every vertex with every other
        found = (
            f"MATCH (a:{quoted(kind.source)}) WHERE a._key = {_cell('_source')} WITH *"
            f" MATCH (a)-[e:{quoted(kind.name)}]->(b:{quoted(kind.target)})"
            f" WHERE b._key = {_cell('_target')} AND e._key = {_cell('_key')}"
        )
    return f"{found} AND e.{MARK} IS NOT NULL"
