"""Ladybug: a table for each kind of vertex and edge, loaded from Parquet.

It keeps all that a transaction changes in memory, so a push that would not fit commits in batches.
"""

from __future__ import annotations

import glob
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from onefold.engine import Engine
from onefold.engine.sql import column, literal, literals, parquet
from onefold.files import pieces
from onefold.targets.databases.address import Address, TargetError
from onefold.targets.databases.cypher import counting, quoted
from onefold.targets.databases.ladybug_file import LadybugFile
from onefold.targets.databases.marks import MARK, address_of, as_tally, tally_of
from onefold.targets.databases.target import Held, TableUpdate, Target
from onefold.targets.limits import Limits
from onefold.targets.text import item_type, shaped_like
from onefold.targets.view import Elements, GraphView

_TYPES = {
    "VARCHAR": "STRING",
    "JSON": "STRING",
    "BIGINT": "INT64",
    "UBIGINT": "UINT64",
    "BOOLEAN": "BOOL",
    "TIMESTAMPTZ": "TIMESTAMP_TZ",
}
_RESERVED = ("_id", "_label", "_src", "_dst", "_nodes", "_rels", "_length", "_direction")
_LEAST_POOL_FOR_BATCHES = 100_000_000
"""With less, it cannot merge a batch of keys into its index."""
_MOST_ROWS_IN_SMALL_POOL = 20_000
_LEAST_ENGINE_BYTES = 120_000_000


@contextmanager
def opened(address: Address, view: GraphView, read_only: bool) -> Iterator[Target]:
    name = address.uri.removeprefix("ladybug:///")
    if name in ("", address.uri):
        raise TargetError("name a file as ladybug:///relative/path or ladybug:////absolute/path")
    path = Path(name).absolute()
    if not path.parent.is_dir():
        raise TargetError(f"cannot push to {address.shown}: {path.parent} is not a folder")
    assert view.engine.room
    with (
        address.reporting(RuntimeError),
        closing(LadybugFile(path, view.engine.room, read_only)) as file,
    ):
        # Both run in this process, so the engine leaves Ladybug's pool out of its own share.
        share = max(view.engine.room - file.pool_bytes, min(view.engine.room, _LEAST_ENGINE_BYTES))
        view.engine.rows(f"SET memory_limit = '{share}B'")
        yield LadybugTarget(view.engine, file)
        file.run("COMMIT")


class LadybugTarget(Target):
    """Ladybug keeps the name `_id` for itself, so a vertex's id is in `_key`."""

    limits = Limits(
        "Ladybug",
        names={"it has the character NUL": lambda name: "\0" in name},
        tables={"it would take what precedes a dot for a database": lambda name: "." in name},
        reserved=("_key", MARK, *_RESERVED),
        fold=lambda name: name.encode().lower().decode(),
    )

    def __init__(self, engine: Engine, file: LadybugFile) -> None:
        super().__init__(engine)
        self._file = file
        self._run = file.run
        self._uncommitted_bytes = 0

    def receipts(self) -> Iterable[Sequence[Any]]:
        if self._columns(MARK) is None:
            return []
        return self._run(f"MATCH (e:{MARK}) RETURN e.`graph`, e.`commit`, e.record")

    def keep_receipt(self, graph: str, commit: str | None, text: str) -> None:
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
        single = _TYPES.get(item, item.replace(",", ", "))
        return shaped_like(engine_type, single)

    def columns(self, kind: Elements) -> dict[str, str] | None:
        if (columns := self._columns(kind.name)) is None:
            return None
        return columns if columns.pop("_key", None) and MARK in columns else {}

    def may_hold(self, kind: Elements, count: int) -> bool:
        ((found,),) = self._run(counting(kind, kind.name))
        return bool(found >= count)

    def inspect(self, kind: Elements, written: Collection[str]) -> Held | None:
        if not (columns := self.columns(kind)):
            return None if columns is None else Held({})
        ((total, *tally),) = self._run(
            f"MATCH {_pattern(kind)} RETURN count(*), {tally_of(f'e.{MARK}')}"
        )
        return Held(columns, as_tally(tally), total - tally[0])

    def listing(self, kind: Elements, among: str | None) -> str:
        found = f"MATCH {_pattern(kind)}"
        if among:
            starts = self.engine.scratch / f"{self.engine.name('starts')}.parquet"
            self.engine.write(f"SELECT DISTINCT {kind.ids[0]} AS sent_id FROM {among}", starts)
            start = "a" if kind.is_edge else "e"
            found = f"{_load(starts)} {found} WHERE {start}._key = sent_id"
        return self._listed(kind, [found])

    def edited(self, kind: Elements, rows: str) -> str:
        same = " AND ".join(_is_same(f"e.{n}", value) for n, value in self._values(kind).items())
        loads = map(_load, self._files(kind, rows, kind.properties))
        searches = (f"{load} {_finding(kind)}" for load in loads)
        found = self._listed(kind, searches, f"CASE WHEN {same} THEN -1 ELSE e.{MARK} END")
        return f"(SELECT * FROM {found} WHERE {MARK} >= 0)"

    def _listed(self, kind: Elements, searches: Iterable[str], mark: str = f"e.{MARK}") -> str:
        """The listing of all that some clauses bind `e` to."""
        keys = ["a._key", "b._key", "e._key"] if kind.is_edge else ["e._key"]
        cells = dict(zip(address_of(kind), keys, strict=True)) | {MARK: mark}
        returned = ", ".join(f"{cell} AS listed{name}" for name, cell in cells.items())
        files = []
        for search in searches:
            files.append(self.engine.scratch / f"{self.engine.name('listing')}.parquet")
            self._run(f"COPY ({search} RETURN {returned}) TO {_text(files[-1].as_posix())}")
        columns = ", ".join(f"listed{name} AS {name}" for name in cells)
        return f"(SELECT {columns} FROM {parquet(files)})"

    def refuse_obstacles(self, update: TableUpdate) -> None:
        if update.kind.is_edge or self._file.pool_bytes >= _LEAST_POOL_FOR_BATCHES:
            return
        if update.added.count > _MOST_ROWS_IN_SMALL_POOL:
            raise TargetError(
                f"Ladybug needs more memory to add {update.added.count:,} rows of "
                f"{update.kind.name!r}; allow --memory 500MB or more"
            )

    def anchored(self, update: TableUpdate) -> list[str]:
        kind = update.kind
        ids: set[str] = set()
        tables = self._edge_tables(kind)
        for load in map(_load, self._files(kind, update.removed.relation, ()) if tables else ()):
            for table in tables:
                edges = f"MATCH (e)-[other:{quoted(table)}]-()"
                if MARK in (self._columns(table) or ()):
                    edges += f" WHERE other.{MARK} IS NULL"
                found = f"{load} {_finding(kind)} WITH e {edges} RETURN DISTINCT e._key LIMIT 5"
                ids.update(id for (id,) in self._run(found))
        return sorted(ids)

    def prepare(self, update: TableUpdate) -> None:
        kind, table = update.kind, quoted(update.kind.name)
        columns = [
            f"{quoted(n)} {self.column_type(kind.properties[n])}" for n in update.new_columns
        ]
        if update.held is None:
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
        for name in update.dropped_columns:
            self._run(f"ALTER TABLE {table} DROP {quoted(name)}")
        for definition in columns:
            self._run(f"ALTER TABLE {table} ADD {definition}")

    def remove(self, update: TableUpdate) -> None:
        for load in self._batches(update.kind, update.removed.relation, ()):
            self._run(f"{load} {_finding(update.kind)} DELETE e")

    def rewrite(self, update: TableUpdate) -> None:
        kind, values = update.kind, self._values(update.kind)
        # Ladybug rewrites a whole column for one value, so unchanged columns are left alone.
        changes = ", ".join(
            f"count(CASE WHEN {_is_same(f'e.{name}', value)} THEN NULL ELSE 1 END) AS n{place}"
            for place, (name, value) in enumerate(values.items())
        )
        # 0.0 equals -0.0.
        inexact = {quoted(n) for n, type in kind.properties.items() if item_type(type) == "DOUBLE"}
        for load in self._batches(kind, update.updated.relation, kind.properties):
            (counts,) = self._run(f"{load} {_finding(kind)} RETURN {changes}")
            changed = {name for name, count in zip(values, counts, strict=True) if count} | inexact
            if settings := [f"e.{name} = {values[name]}" for name in values if name in changed]:
                self._run(f"{load} {_finding(kind)} SET {', '.join(settings)}")

    def add(self, update: TableUpdate) -> None:
        kind, rows = update.kind, update.added.relation
        if self._copy(kind, rows) > 1 and not kind.is_edge:
            self._mend_index(kind, rows)

    def _copy(self, kind: Elements, rows: str) -> int:
        """Add rows, and count the batches that it took."""
        values, batches = self._values(kind), 0
        cells = ", ".join([*map(_cell, address_of(kind)), *values.values()])
        for load in self._batches(kind, rows, kind.properties):
            batches += 1
            self._run(
                f"COPY {quoted(kind.name)} (_key, {', '.join(values)}) FROM ({load} RETURN {cells})"
            )
        return batches

    def _mend_index(self, kind: Elements, rows: str) -> None:
        """Ladybug 0.22 can lose one key in millions as it merges batches into its index."""
        self._commit()
        if not (lost := self._unindexed(kind, rows)):
            return
        by_scan = f"MATCH {_pattern(kind)} WHERE list_contains($lost, e._key)"
        self._run(f"{by_scan} DELETE e", {"lost": lost})
        self._commit()
        again = f"(SELECT * FROM {rows} WHERE _id IN ({literals(lost)}))"
        self._copy(kind, again)
        self._commit()
        if self._unindexed(kind, again):
            raise TargetError(
                f"Ladybug's index of {kind.name!r} has lost a key; drop that table or delete the "
                "file, and push again, with more --memory if you can"
            )

    def _unindexed(self, kind: Elements, rows: str) -> list[str]:
        """The ids of some vertices that a search by their key does not find."""
        id, lost = _cell("_id"), []
        for load in map(_load, self._files(kind, rows, ())):
            search = f"{load} OPTIONAL MATCH {_pattern(kind)} WHERE e._key = {id}"
            lost += self._run(
                f"{search} WITH {id}, e._key AS found WHERE found IS NULL RETURN {id}"
            )
        return [each for (each,) in lost]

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

    def _batches(self, kind: Elements, rows: str, properties: Collection[str]) -> Iterator[str]:
        """The clause that reads each batch. Before one that would not fit, it commits."""
        for path in self._files(kind, rows, properties):
            size = path.stat().st_size
            if (
                self._uncommitted_bytes
                and self._uncommitted_bytes + size > self._file.transaction_bytes
            ):
                self._commit()
            self._uncommitted_bytes += size
            yield _load(path)

    def _commit(self) -> None:
        self._file.commit()
        self._uncommitted_bytes = 0

    def _files(self, kind: Elements, rows: str, properties: Collection[str]) -> Iterator[Path]:
        """The rows in Parquet files, each of which fills at most one transaction."""
        cells = [f"{name} AS {_cell(name)}" for name in (*address_of(kind), MARK, "_held")]
        for name in properties:
            engine_type = kind.properties[name]
            # Its reader of Parquet lacks some types, which go as text.
            if item_type(engine_type).startswith(("JSON", "DECIMAL", "UUID", "UBIGINT")):
                engine_type = shaped_like(engine_type, "VARCHAR")
            cells.append(f"CAST({column(name)} AS {engine_type}) AS {_cell(column(name))}")
        folder = self.engine.scratch / self.engine.name("rows")
        with self.engine.in_any_order():
            self.engine.rows(
                f"COPY (SELECT {', '.join(cells)} FROM {rows}) TO {literal(str(folder))}"
                f" (FORMAT parquet, FILE_SIZE_BYTES {self._file.transaction_bytes},"
                " ROW_GROUP_SIZE 20000, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0)"
            )
        yield from pieces(folder)
        shutil.rmtree(folder)


def _load(path: Path) -> str:
    return f"LOAD FROM {_text(glob.escape(path.as_posix()))}"


def _is_same(one: str, other: str) -> str:
    return f"({one} = {other} OR {one} IS NULL AND {other} IS NULL)"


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
    # A search from an edge's source would read all that vertex's edges for each row.
    if kind.is_edge:
        return f"MATCH {_pattern(kind)} WHERE e.{MARK} = {_cell('_held')}"
    return f"MATCH {_pattern(kind)} WHERE e._key = {_cell('_id')} AND e.{MARK} IS NOT NULL"
