"""Ladybug: a table for each kind of vertex and edge, loaded from Parquet in one transaction."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from onefold.engine import Engine
from onefold.engine.sql import column
from onefold.errors import require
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


@contextmanager
def opened(address: Address, engine: Engine, read_only: bool) -> Iterator[Target]:
    name = address.uri.removeprefix("ladybug:///")
    if name in ("", address.uri):
        raise TargetError("name a file as ladybug:///relative/path or ladybug:////absolute/path")
    path = Path(name).absolute()
    if not path.parent.is_dir():
        raise TargetError(f"cannot push to {address.shown}: {path.parent} is not a folder")
    is_absent = read_only and not path.exists()
    (memory,) = engine.row("SELECT parse_formatted_bytes(current_setting('memory_limit'))")
    with (
        address.reporting(RuntimeError),
        closing(
            ladybug.Database(
                ":memory:" if is_absent else path,
                read_only=read_only and not is_absent,
                buffer_pool_size=memory // 2,
            )
        ) as database,
        closing(ladybug.Connection(database)) as connection,
    ):
        connection.execute("BEGIN TRANSACTION" + " READ ONLY" * read_only)
        yield Ladybug(engine, connection)
        connection.execute("COMMIT")


class Ladybug(Target):
    """Ladybug keeps the name `_id` for itself, so a vertex's id is in `_key`."""

    limits = Limits(
        "Ladybug",
        names={"it has the character NUL": lambda name: "\0" in name},
        reserved=("_key", MARK, *_RESERVED),
        fold=lambda name: name.encode().lower().decode(),
    )

    def __init__(self, engine: Engine, connection: Any) -> None:
        super().__init__(engine)
        self._connection = connection

    def records(self) -> dict[str, str]:
        if self._columns(MARK) is None:
            return {}
        return dict(self._run(f"MATCH (e:{MARK}) RETURN e.`graph`, e.record"))

    def record(self, graph: str, commit: str | None, text: str) -> None:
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
        # Without DETACH, a vertex that still has others' edges is refused.
        with self._loaded(change.kind, change.removed, ()) as load:
            self._run(f"{load} {_finding(change.kind)} DELETE e")

    def update(self, change: Change) -> None:
        kind = change.kind
        values = self._values(kind).items()
        settings = ", ".join(f"e.{name} = {value}" for name, value in values)
        with self._loaded(kind, change.updated, kind.properties) as load:
            self._run(f"{load} {_finding(kind)} SET {settings}")

    def add(self, change: Change) -> None:
        kind, values = change.kind, self._values(change.kind)
        cells = ", ".join([*map(_cell, address_of(kind)), *values.values()])
        with self._loaded(kind, change.added, kind.properties) as load:
            self._run(
                f"COPY {quoted(kind.name)} (_key, {', '.join(values)}) FROM ({load} RETURN {cells})"
            )

    def discard(self, kind: Elements) -> bool:
        relations = self._run("CALL show_tables() WHERE type = 'REL' RETURN name")
        for (name,) in relations:
            for source, target, *_ in self._run(f"CALL show_connection({_text(name)}) RETURN *"):
                if kind.name in (source, target):
                    return False
        self._run(f"DROP TABLE {quoted(kind.name)}")
        return True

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

    @contextmanager
    def _loaded(self, kind: Elements, rows: Rows, properties: Collection[str]) -> Iterator[str]:
        """Write rows to a file, and yield the clause that reads them."""
        cells = [f"{name} AS {_cell(name)}" for name in (*address_of(kind), MARK)]
        for name in properties:
            engine_type = kind.properties[name]
            # Its reader of Parquet lacks some types, which go as text.
            if item_type(engine_type).startswith(("JSON", "DECIMAL", "UUID", "UBIGINT")):
                engine_type = "VARCHAR" + "[]" * is_list(engine_type)
            cells.append(f"CAST({column(name)} AS {engine_type}) AS {_cell(column(name))}")
        path = self.engine.scratch / f"{self.engine.name('rows')}.parquet"
        self.engine.write(f"SELECT {', '.join(cells)} FROM {rows.relation}", path)
        yield f"LOAD FROM {_text(path.as_posix())}"
        path.unlink()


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
