"""Run the stages' queries on Spark."""

from __future__ import annotations

import importlib
import pickle
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import duckdb
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.functions import ArrowUDFType, arrow_udf

from onefold.engine import failures
from onefold.engine.duck import Engine
from onefold.engine.failures import QueryError
from onefold.engine.file_scan import FileScan
from onefold.engine.spark import scans, workers
from onefold.engine.spark.dialect import refusal
from onefold.engine.spark.equal import AGGREGATES
from onefold.engine.spark.render import inputs, render
from onefold.engine.spark.session import FOR_SMALL_INPUT, explained, own_session
from onefold.engine.spark.types import Columns, Type, carrier, spark_schema, spark_type
from onefold.engine.sql import identifier, parquet, with_steps
from onefold.errors import OnefoldError
from onefold.files import pieces

SMALL_INPUT = 8 * 2**20
"""A query gets a partition for so many bytes that it reads, and below that is not compiled."""
DRIVER_BYTES = 2**20
"""Once the sources are read, a query that reads so little runs on the driver, and costs no job."""

_PARTITIONS = "spark.sql.shuffle.partitions"
_BROADCAST_ROWS = 100_000
_FOR_DUCKDB = ("DESCRIBE ", "CREATE TABLE ", "COPY ")  # types, empty tables, local rows


@dataclass(frozen=True)
class _Table:
    """The files that hold a table's rows."""

    files: tuple[Path, ...]
    size: int
    starts: Sequence[int] = ()
    """For a scan, the `rowid` that each task's rows start at."""


class SparkEngine(Engine):
    """Tables are Parquet files in the scratch folder, so that they outlive a worker.

    The DuckDB connection tells the types of a query. It holds each table too, but a large one
    without its rows.
    """

    is_local = False
    room = None  # Spark spreads a large query by itself

    def __init__(self, choice: str | SparkSession, scratch_in: Path) -> None:
        self._choice = choice
        self._closing = ExitStack()
        super().__init__(scratch_in=scratch_in)
        self.connection.execute(workers.TEXT_FINGERPRINTS)
        self._kept: dict[str, _Table] = {}
        self._views: dict[tuple[Path, ...], str] = {}
        self._columns: dict[str, Columns] = {}
        self._delegates: dict[tuple[str, ...], str] = {}
        self._functions: list[workers.PickledFunction] = []
        self._read: set[Path] = set()
        self._is_tuned_small = False

    @cached_property
    def spark(self) -> SparkSession:
        """Started by the first query, so that a run with nothing new needs no cluster."""
        return self._closing.enter_context(own_session(self._choice))

    def close(self) -> None:
        self._closing.close()
        super().close()

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        if sql.startswith(_FOR_DUCKDB) or self._is_small(sql):
            return super().rows(sql)
        with explained():
            return [tuple(row) for row in self._frame(sql).collect()]

    def count(self, relation: str) -> int:
        return self._kept[relation].size if relation in self._kept else super().count(relation)

    def table(self, hint: str, sql: str) -> str:
        if self._is_small(sql):
            name = super().table(hint, sql)
            columns = self.columns(f"SELECT * FROM {name}")
            size = super().write(_cast(columns, carrier, name), self.scratch / name)
        else:
            name = self._declare(hint, sql)
            with explained():
                size = self._write(
                    self._frame(sql), self.columns(sql), self.scratch / name, carrier
                )
        self._keep(name, size)
        return name

    def scan(self, sql: str, files: FileScan | None = None) -> str:
        if files is None:
            return self._scan_here(sql)
        name = self._declare("rows", with_steps({files.STEP: files.select()}, sql))
        shares = scans.shares(files)
        with explained():
            tasks = self.spark.range(0, len(shares), 1, len(shares))
            work = partial(workers.scan, self._setting(sql), sql, shares)
            sizes = self._gather(tasks, work, self.scratch / name)
        self._keep(name, sum(sizes), [0, *accumulate(sizes)])
        return name

    def _scan_here(self, sql: str) -> str:
        """Frames, sheets and database tables arrive in this process, and may come only once."""
        name = super().table("rows", sql)
        self._keep(name, super().write(workers.placed(name, 0), self.scratch / name), [0])
        return name

    def items(self, parents: str, carried: Sequence[str], items: str) -> str:
        kept = ", ".join(carried)
        entries = f"list_transform({items}, lambda j, i: struct_pack(item := j, place := i - 1))"
        return (
            f"SELECT {kept}, _entry.item AS _item, _entry.place AS _index"
            f" FROM (SELECT {kept}, unnest({entries}) AS _entry FROM {parents})"
        )

    def drop(self, *tables: str) -> None:
        super().drop(*tables)
        for table in self._kept.keys() & tables:  # a scan that failed has no rows
            for file in self._kept.pop(table).files:
                file.unlink()

    def write(self, sql: str, path: Path, compact: bool = False) -> int:
        if self._is_small(sql):
            return super().write(sql, path)
        with explained():
            return self._write(self._frame(sql), self.columns(sql), path, str)

    def function(self, call: Callable[..., pa.Array], arguments: int, module: ModuleType) -> str:
        name = super().function(call, arguments, module)
        self._functions.append(workers.PickledFunction(name, arguments, _pickled(call, module)))
        return name

    def _refuse_to_fetch(self, *_: object, **__: object) -> NoReturn:
        raise refusal("a query whose rows all come to the driver")

    arrow = batches = write_lines = _refuse_to_fetch

    # What rendering asks for.

    @cached_property
    def aggregates(self) -> Collection[str]:
        listed = "FROM duckdb_functions() WHERE function_type = 'aggregate'"
        found = self.connection.execute(f"SELECT function_name {listed}").fetchall()
        return {*AGGREGATES, "unnest", *(name for (name,) in found)}

    def columns(self, sql: str) -> Columns:
        if sql not in self._columns:
            try:
                with failures.explained(self.connection):
                    relation = self.connection.sql(sql)
            except duckdb.BinderException as error:
                raise refusal(f"this query ({str(error).splitlines()[0]})") from error
            self._columns[sql] = list(zip(relation.columns, relation.types, strict=True))
        return self._columns[sql]

    def delegate(self, sql: str, inputs: Sequence[Type], result: Type) -> str:
        types = list(map(str, inputs))
        if (key := (sql, *types)) not in self._delegates:
            carried = f"CAST({sql} AS {carrier(result)})"
            compute = workers.computing(self._setting(sql), carried, types)
            self._delegates[key] = self.name("duckdb")
            function = arrow_udf(compute, spark_type(result), ArrowUDFType.SCALAR)
            self.spark.udf.register(self._delegates[key], function)
        return self._delegates[key]

    def table_view(self, table: str, with_rowid: bool) -> str:
        if (kept := self._kept.get(table)) is None or (with_rowid and not kept.starts):
            raise refusal(f"this use of the table {table}")
        view = self.files_view(kept.files)
        if not kept.starts:
            is_tiny = kept.size <= _BROADCAST_ROWS and _bytes(kept.files) <= SMALL_INPUT // 8
            # Every task may as well have it, so that the other side of a join is not shuffled.
            return f"(SELECT /*+ BROADCAST */ * FROM {view})" if is_tiny else view
        starts = ", ".join(f"{start}L" for start in kept.starts)
        rowid = f", array({starts})[_task] + _place AS rowid" if with_rowid else ""
        return f"(SELECT * EXCEPT (_task, _place){rowid} FROM {view})"

    def files_view(self, files: tuple[Path, ...]) -> str:
        self._read.update(files)
        if files not in self._views:
            # Spark has no reader for Parquet's UUID. No stage reads a property that it has folded.
            columns = self.columns(f"SELECT * FROM {parquet(files[:1])}")
            schema = spark_schema([each for each in columns if "UUID" not in str(each[1])])
            patterns = ("file:" + re.sub(r"[][{}*?\\]", r"\\\g<0>", str(file)) for file in files)
            self._views[files] = self.name("files")
            self.spark.read.schema(schema).parquet(*patterns).createTempView(self._views[files])
        return self._views[files]

    def _is_small(self, sql: str) -> bool:
        tables, files = inputs(sql)
        if not tables <= self._kept.keys():
            return False
        return _bytes(files.union(*(self._kept[name].files for name in tables))) <= DRIVER_BYTES

    def _frame(self, sql: str) -> DataFrame:
        self.on_query(sql)
        self._read = set()
        rendered = render(self, sql)
        self._tune(_bytes(self._read))
        return self.spark.sql(rendered)

    def _tune(self, size: int) -> None:
        """Each task of a shuffle writes to each partition, so idle partitions cost time."""
        conf = self.spark.conf
        partitions = min(self._most_partitions, size // SMALL_INPUT + 1)
        conf.set(_PARTITIONS, partitions)
        if (is_small := size < SMALL_INPUT) != self._is_tuned_small:
            self._is_tuned_small = is_small
            for name, value in FOR_SMALL_INPUT.items():
                conf.set(name, value) if is_small else conf.unset(name)

    @cached_property
    def _most_partitions(self) -> int:
        """The cluster's own setting."""
        return int(self.spark.conf.get(_PARTITIONS) or 1)

    def _declare(self, hint: str, sql: str) -> str:
        """A table with a query's columns and no rows."""
        return super().table(hint, _cast(self.columns(sql), str))

    def _keep(self, name: str, size: int, starts: Sequence[int] = ()) -> None:
        files = tuple(pieces(self.scratch / name))
        self._kept[name] = _Table(files, size, starts)
        # Made anew, since a `rowid` is not used twice.
        columns = self.columns(f"SELECT * FROM {name}")
        rows = _cast(columns, str)
        if _bytes(files) <= DRIVER_BYTES:
            rows = _cast(columns, str, parquet(files))
            rows += " ORDER BY _task, _place" if starts else ""
        self.connection.execute(f"CREATE OR REPLACE TABLE {name} AS {rows}")

    def _write(
        self, frame: DataFrame, columns: Columns, folder: Path, stored: Callable[[Type], str]
    ) -> int:
        """The workers write with DuckDB, so a piece has the very types that DuckDB's file has."""
        types = [stored(each) for _, each in columns]
        named = ", ".join(f"a{i} AS {identifier(name)}" for i, (name, _) in enumerate(columns))
        placed = frame.toDF(*(f"a{place}" for place in range(len(columns))))
        sizes = self._gather(placed, partial(workers.write, self._setting(), named, types), folder)
        if not sizes:
            super().write(_cast(columns, stored), folder / "0.parquet")
        return sum(sizes)

    def _gather(self, frame: DataFrame, work: Callable[..., Any], folder: Path) -> list[int]:
        """Run tasks, move the pieces that they report into a folder, and give each one's rows."""
        reports = sorted(frame.mapInArrow(work, workers.REPORT).collect(), key=lambda r: r.task)
        if fault := next((report.fault for report in reports if report.fault), None):
            raise QueryError(fault)
        folder.mkdir()
        for place, report in enumerate(reports):
            Path(report.piece).rename(folder / f"{place}.parquet")
        return [report.size for report in reports]

    def _setting(self, sql: str = "") -> workers.Setting:
        called = tuple(function for function in self._functions if f"{function.name}(" in sql)
        return workers.Setting(self.scratch, workers.versions(), called)


def _bytes(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def _cast(columns: Columns, stored: Callable[[Type], str], table: str | None = None) -> str:
    """A table's rows, or else none, in the types that they are stored as."""
    cells = (
        f"CAST({identifier(name) if table else 'NULL'} AS {stored(each)}) AS {identifier(name)}"
        for name, each in columns
    )
    return f"SELECT {', '.join(cells)} {f'FROM {table}' if table else 'LIMIT 0'}"


def _pickled(call: Callable[..., pa.Array], module: ModuleType) -> bytes:
    """With the module's code: a worker may lack the module, or have imported an older one."""
    cloudpickle = importlib.import_module("pyspark.cloudpickle")  # it has no types
    cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(call))
    except (TypeError, pickle.PicklingError) as error:
        raise OnefoldError(
            f"cannot send the module {module.__name__!r} to Spark's workers ({error}); "
            "use --engine duckdb"
        ) from error
    finally:
        cloudpickle.unregister_pickle_by_value(module)
