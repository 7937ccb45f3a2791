"""The embedded engine."""

from __future__ import annotations

import itertools
import math
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from inspect import Parameter, Signature
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import duckdb
from duckdb.func import ARROW, SPECIAL

from onefold.engine.macros import MACROS, TEXT_OPERATIONS
from onefold.engine.memory import engine_share, size_in_bytes
from onefold.engine.sql import literal, parquet
from onefold.errors import OnefoldError

if TYPE_CHECKING:
    import pyarrow as pa

_NEEDS_PYTHON = "this text needs Python"
_BYTES_PER_CELL = 110


class QueryError(OnefoldError):
    """The engine could not read a query's input."""


class Engine:
    """A DuckDB connection with onefold's macros, a memory limit and a scratch folder."""

    def __init__(self, memory: str | int | None = None, scratch_in: Path | None = None) -> None:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
        }
        if memory is not None:
            config["memory_limit"] = f"{engine_share(memory)}B"
        self.scratch = Path(tempfile.mkdtemp(prefix="onefold-", dir=scratch_in)).absolute()
        self.connection = duckdb.connect(config={**config, "temp_directory": str(self.scratch)})
        self._serial = itertools.count()
        self._tables: dict[str, Path | None] = {}
        self._is_crowded = False
        self._has_python = False
        self.on_query: Callable[[str], object] = lambda sql: None
        self.connection.execute(
            "SET enable_progress_bar = false; SET TimeZone = 'UTC';"
            f"CREATE MACRO python_text(operation, x) AS error('{_NEEDS_PYTHON}');"
            + ";".join(f"CREATE MACRO {head} AS {body}" for head, body in MACROS.items())
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    @cached_property
    def room(self) -> int | None:
        """The bytes that one query may use, or None if it can be left to spread its own work."""
        ((limit,),) = self.connection.execute("SELECT current_setting('memory_limit')").fetchall()
        return size_in_bytes(limit)

    def name(self, hint: str) -> str:
        """A name that no other table, function or scratch file of this engine has."""
        return f"{hint}_{next(self._serial)}"

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Run a statement, and fetch its small result."""
        self.on_query(sql)
        with self._explained():
            try:
                return self.connection.execute(sql).fetchall()
            except duckdb.Error as error:
                if _NEEDS_PYTHON not in str(error) or self._has_python:
                    raise
            self._enable_python()
            return self.connection.execute(sql).fetchall()

    def row(self, sql: str) -> tuple[Any, ...]:
        return self.rows(sql)[0]

    def count(self, relation: str) -> int:
        return int(self.row(f"SELECT count(*) FROM {relation}")[0])

    def table(self, hint: str, sql: str) -> str:
        """Keep a query's rows, in order, and return the name that they go by."""
        name = self.name(hint)
        path = self.scratch / name if self._is_crowded else None
        if path:
            self.write(sql, path)
            self.rows(f"CREATE TEMP VIEW {name} AS SELECT * FROM {parquet([path])}")
        else:
            self.rows(f"CREATE TEMP TABLE {name} AS {sql}")
        self._tables[name] = path
        return name

    @contextmanager
    def expecting(self, cells: int) -> Iterator[None]:
        """If so many values would crowd memory, the block's tables go to files, in any order."""
        was, self._is_crowded = self._is_crowded, self.portions(cells) > 2
        try:
            yield
        finally:
            self._is_crowded = was

    def portions(self, cells: int) -> int:
        """How many times so many values would fill the memory, in a hash table."""
        return math.ceil(cells * _BYTES_PER_CELL / self.room) if self.room else 1

    def scan(self, sql: str) -> str:
        """Like `table`, for a query that maps each row of some sources; `rowid` counts the rows."""
        return self.table("rows", sql)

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
        earlier = set(self._tables)
        yield
        self.drop(*(self._tables.keys() - earlier))

    def write(self, sql: str, path: Path) -> int:
        """Write a query's rows to a Parquet file, and count them."""
        options = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 1000, WRITE_BLOOM_FILTER false"
        with self.in_any_order():
            return int(self.row(f"COPY ({sql}) TO {literal(str(path.absolute()))} ({options})")[0])

    @contextmanager
    def in_any_order(self) -> Iterator[None]:
        """Rows stream through without being held back for their turn. ORDER BY still holds."""
        self.connection.execute("SET preserve_insertion_order = false")
        try:
            yield
        finally:
            self.connection.execute("SET preserve_insertion_order = true")

    def write_lines(self, sql: str, out: BinaryIO) -> None:
        """Write a query's one column of text as lines."""
        path = self.scratch / self.name("lines")
        options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\x01'"
        self.rows(f"COPY ({sql}) TO {literal(str(path))} ({options})")
        with path.open("rb") as lines:
            shutil.copyfileobj(lines, out, 2**20)
        path.unlink()

    def arrow(self, sql: str) -> pa.Table:
        self._enable_python()
        with self._explained():
            return self.connection.sql(sql).to_arrow_table()

    def batches(self, sql: str, rows: int = 50_000) -> Iterator[pa.RecordBatch]:
        """Stream a result. Run nothing else on this engine until it ends."""
        self._enable_python()
        with self._explained():
            yield from self.connection.sql(sql).to_arrow_reader(rows)

    def register(self, hint: str, data: pa.Table | pa.RecordBatchReader) -> str:
        """Offer Arrow data to queries, and return the name that it goes by."""
        self._enable_python()  # a stream cannot be read again for a second try
        name = self.name(hint)
        self.connection.register(name, data)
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

    def _enable_python(self) -> None:
        # Registering imports NumPy, which costs as much as the rest of a small run.
        if not self._has_python:
            self._has_python = True
            self.connection.create_function(
                "run_text_operation",
                lambda operation, text: TEXT_OPERATIONS[operation](text),
                ["VARCHAR", "VARCHAR"],
                "VARCHAR",
            )
            self.connection.execute(
                "CREATE OR REPLACE MACRO python_text(operation, x)"
                " AS run_text_operation(operation, x)"
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except RuntimeError as error:
            if str(error) != "Query interrupted":  # which is how DuckDB reports Ctrl-C
                raise
            raise KeyboardInterrupt from None
        except duckdb.OutOfMemoryException as error:
            raise OnefoldError(
                f"out of memory or spill space; raise --memory, or free some disk ({_gist(error)})"
            ) from error
        except (duckdb.IOException, duckdb.InvalidInputException, duckdb.DataError) as error:
            if "No space left" in str(error) or "File too large" in str(error):
                raise OnefoldError(f"the disk is full ({_gist(error)})") from error
            raise QueryError(_gist(error)) from error


def _gist(error: Exception) -> str:
    return str(error).partition("\n")[0].partition("Error: ")[2] or str(error)
