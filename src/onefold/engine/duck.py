"""The embedded engine."""

from __future__ import annotations

import itertools
import json
import math
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from inspect import Parameter, Signature
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import duckdb
from duckdb.func import ARROW, SPECIAL

from onefold.engine.connecting import connect
from onefold.engine.failures import OutOfMemory, explained
from onefold.engine.file_scan import FileScan
from onefold.engine.lanes import Item, Lane, Result, Turns, side_by_side
from onefold.engine.macros import TEXT_OPERATIONS
from onefold.engine.memory import engine_share, engine_threads, machine_bytes, memory_bytes
from onefold.engine.sql import literal, parquet, select, with_steps

if TYPE_CHECKING:
    import pyarrow as pa

_BYTES_PER_CELL = 110
_MOST_GROUP_BYTES = 32_000_000


class Engine:
    """A DuckDB connection with onefold's macros, a memory limit and a scratch folder."""

    is_local = True
    """Whether queries run in this process."""

    def __init__(self, memory: str | int | None = None, scratch_in: Path | None = None) -> None:
        limit = memory is not None and memory_bytes(memory)
        self.scratch = Path(tempfile.mkdtemp(prefix="onefold-", dir=scratch_in)).absolute()
        self._main = connect()
        self._share = engine_share(limit or machine_bytes(self._main))
        ((cores,),) = self._main.execute("SELECT current_setting('threads')").fetchall()
        threads = self._threads = engine_threads(self._share, cores)
        self.lanes = threads if self.is_local else 1
        """How many queries may run at once."""
        # A writer holds a row group for each thread, and crawls if those spill.
        self._group_bytes = min(_MOST_GROUP_BYTES, self._share // (8 * threads))
        self._lane = Lane(self._main)
        self._turns = Turns()
        self._streams: list[str] = []
        self._serial = itertools.count()
        self._tables: dict[str, Path | None] = {}
        self._has_python = False
        self._enabling = threading.Lock()
        self.on_query: Callable[[str], object] = lambda sql: None
        self.connection.execute(
            f"SET memory_limit = '{self._share}B'; SET threads = {threads};"
            f"SET temp_directory = {literal(str(self.scratch))}"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self._lane.connection

    @property
    def room(self) -> int | None:
        """The bytes that one query may use, or None if it can be left to spread its own work."""
        return self._share

    def each(
        self, work: Callable[[Item], Result], items: Iterable[Item], cells: int
    ) -> list[Result]:
        """`work` on each item: side by side, if the `cells` values of them all fit in memory."""
        items = list(items)
        if len(items) < 2 or self.lanes < 2 or self.portions(cells) > 1:
            return list(map(work, items))
        return side_by_side(self._lane, min(self.lanes, len(items)), work, items)

    def name(self, hint: str) -> str:
        """A name that no other table, function or scratch file of this engine has."""
        return f"{hint}_{next(self._serial)}"

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Run a statement, and fetch its small result."""
        self.on_query(sql)
        try:
            with self._turns.shared():
                return self._run(sql)
        except OutOfMemory:
            if any(stream in sql for stream in self._streams):  # a second try would miss rows
                raise
        with self._turns.alone():  # each thread and each lane holds buffers that cannot spill
            self.connection.execute("SET threads = 1")
            try:
                return self._run(sql)
            finally:
                self.connection.execute(f"SET threads = {self._threads}")

    def _run(self, sql: str) -> list[tuple[Any, ...]]:
        with explained(self.connection):
            try:
                return self.connection.execute(sql).fetchall()
            except duckdb.SequenceException:
                self.enable_python()
                return self.connection.execute(sql).fetchall()

    def row(self, sql: str) -> tuple[Any, ...]:
        return self.rows(sql)[0]

    def count(self, relation: str) -> int:
        return int(self.row(f"SELECT count(*) FROM {relation}")[0])

    def table(self, hint: str, sql: str) -> str:
        """Keep a query's rows, in order, and return the name that they go by."""
        name = self.name(hint)
        path = self.scratch / name if self._lane.is_crowded else None
        if path:
            self.write(sql, path, compact=True)
            self.rows(f"CREATE VIEW {name} AS SELECT * FROM {parquet([path])}")
        else:
            self.rows(f"CREATE TABLE {name} AS {sql}")
        self._tables[name] = path
        self._lane.tables.append(name)
        return name

    def constants(self, hint: str, rows: Sequence[Sequence[str | int]], *names: str) -> str:
        """A table of some rows of text and whole numbers."""
        # As JSON, since the parser takes 20 times as long over VALUES.
        listed = literal(json.dumps(rows, ensure_ascii=False))
        items = f"""SELECT unnest(from_json({listed}, '[["VARCHAR"]]')) AS item"""
        cells = {
            name: f"CAST(item[{place}] AS {'BIGINT' if isinstance(cell, int) else 'VARCHAR'})"
            for place, (name, cell) in enumerate(zip(names, rows[0], strict=True), 1)
        }
        return self.table(hint, with_steps({"items": items}, f"SELECT {select(cells)}\nFROM items"))

    @contextmanager
    def expecting(self, cells: int) -> Iterator[None]:
        """If so many values would crowd memory, the block's tables go to files, in any order."""
        was, self._lane.is_crowded = self._lane.is_crowded, self.portions(cells) > 2
        try:
            yield
        finally:
            self._lane.is_crowded = was

    def portions(self, cells: int) -> int:
        """How many times so many values would fill the memory, in a hash table."""
        return math.ceil(cells * _BYTES_PER_CELL / self.room) if self.room else 1

    def scan(self, sql: str, files: FileScan | None = None) -> str:
        """Like `table`, for a query that maps each row of some sources; `rowid` counts the rows.

        The query reads `files` as `FileScan.STEP`, or else data that this process holds.
        """
        return self.table("rows", with_steps({files.STEP: files.select()}, sql) if files else sql)

    def items(self, parents: str, carried: Sequence[str], items: str) -> str:
        """A query with a row for each `_item` of a list, and its `_index` from 0."""
        listed = f"SELECT {', '.join(carried)}, {items} AS _items FROM {parents}"
        return (
            f"SELECT {', '.join(carried)}, unnest(_items) AS _item,"
            f" unnest(range(len(_items))) AS _index FROM ({listed})"
        )

    def drop(self, *tables: str) -> None:
        for table in tables:
            path = self._tables.pop(table)
            self.connection.execute(f"DROP {'VIEW' if path else 'TABLE'} {table}")
            if path:
                path.unlink()

    @contextmanager
    def temporary(self) -> Iterator[None]:
        """Drop the tables that a block makes when it ends."""
        earlier = len(self._lane.tables)
        yield
        self.drop(*(table for table in self._lane.tables[earlier:] if table in self._tables))

    def write(self, sql: str, path: Path, compact: bool = False) -> int:
        """Write a query's rows to a Parquet file, and count them.

        A `compact` one is smaller and quicker, by encodings that not all other programs read.
        """
        options = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false"
        options += f", ROW_GROUP_SIZE_BYTES {self._group_bytes}"
        options += f", PARQUET_VERSION {'V2' if compact else 'V1'}"
        with self.in_any_order():
            return int(self.row(f"COPY ({sql}) TO {literal(str(path.absolute()))} ({options})")[0])

    @contextmanager
    def in_any_order(self) -> Iterator[None]:
        """Rows stream through without being held back for their turn. ORDER BY still holds."""
        self.connection.execute("SET SESSION preserve_insertion_order = false")
        try:
            yield
        finally:
            self.connection.execute("SET SESSION preserve_insertion_order = true")

    def write_lines(self, sql: str, out: BinaryIO) -> None:
        """Write a query's one column of text as lines."""
        path = self.scratch / self.name("lines")
        options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01'"
        self.rows(f"COPY ({sql}) TO {literal(str(path))} ({options})")
        with path.open("rb") as lines:
            shutil.copyfileobj(lines, out, 2**20)
        path.unlink()

    def arrow(self, sql: str) -> pa.Table:
        self.enable_python()
        with explained(self.connection):
            return self.connection.sql(sql).to_arrow_table()

    def batches(self, sql: str, rows: int = 50_000) -> Iterator[pa.RecordBatch]:
        """Stream a result. Run nothing else on this engine until it ends."""
        self.enable_python()
        with explained(self.connection):
            stream = self.connection.sql(sql).to_arrow_reader(rows)
        while True:
            with explained(self.connection):  # it borrows the signals, so not around `yield`
                batch = next(stream, None)
            if batch is None:
                return
            yield batch

    def register(self, hint: str, data: object) -> str:
        """Offer an Arrow table or stream to queries, and return the name that it goes by."""
        self.enable_python()  # a stream cannot be read again for a second try
        name = self.name(hint)
        self.connection.register(name, data)
        if not isinstance(data, Sized):  # it gives its rows only once
            self._streams.append(name)
        return name

    def function(self, call: Callable[..., pa.Array], arguments: int, module: ModuleType) -> str:
        """Offer a function from Arrow arrays of text to one such array, and return its name.

        `module` holds the user's code that it calls, which a distributed engine must send along.
        """
        name = self.name("python_function")
        # DuckDB counts a function's parameters, and takes `*columns` for one.
        parameters = [Parameter(f"a{i}", Parameter.POSITIONAL_ONLY) for i in range(arguments)]
        vars(call)["__signature__"] = Signature(parameters)
        self.connection.create_function(
            name, call, ["VARCHAR"] * arguments, "VARCHAR", type=ARROW, null_handling=SPECIAL
        )
        return name

    def enable_python(self) -> None:
        """Let macros call Python. Until then, a query that needs it is stopped and run again.

        This imports NumPy, which takes a fifth as long as a small run.
        """
        with self._enabling:
            if self._has_python:
                return
            # On the main connection, because a function ends with the one that it was made on.
            self._main.create_function(
                "run_text_operation",
                lambda operation, text: TEXT_OPERATIONS[operation](text),
                ["VARCHAR", "VARCHAR"],
                "VARCHAR",
            )
            self._main.execute(
                "CREATE OR REPLACE MACRO python_text(operation, x)"
                " AS run_text_operation(operation, x)"
            )
            self._has_python = True
