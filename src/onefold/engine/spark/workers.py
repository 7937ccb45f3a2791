"""What runs in Spark's Python workers: a DuckDB of their own, on batches of rows."""

from __future__ import annotations

import itertools
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import pyarrow as pa

from onefold.engine.duck import Engine
from onefold.engine.failures import QueryError
from onefold.engine.spark.scans import Share
from onefold.errors import OnefoldError

REPORT = "task BIGINT, piece STRING, size BIGINT, fault STRING"
"""What a task tells the driver: the file that it wrote and its rows, or why it could not read."""
TEXT_FINGERPRINTS = "CREATE OR REPLACE MACRO fingerprint(x) AS md5(x)"
"""Spark has no type of 128 bits. A fingerprint is never stored, so its form may differ."""
_MEMORY = "2GB"  # past this, a scan spills


@cache
def versions() -> str:
    return ", ".join(f"{name} {version(name)}" for name in ("onefold", "duckdb"))


@dataclass(frozen=True)
class PickledFunction:
    """A user's function, pickled together with its module."""

    name: str
    arguments: int
    pickled: bytes


@dataclass(frozen=True)
class Setting:
    """What a worker must know of the run."""

    scratch: Path
    versions: str
    functions: tuple[PickledFunction, ...] = ()


class _TaskEngine(Engine):
    def __init__(self, scratch: Path, expected: str) -> None:
        if versions() != expected:
            raise OnefoldError(f"a worker has {versions()}; install {expected} on every worker")
        if not scratch.is_dir():
            raise OnefoldError(
                f"a worker cannot see {scratch}; put the store and the sources on a file system "
                "that every worker has at the same path"
            )
        super().__init__(_MEMORY, scratch)
        self._threads = 1  # Spark runs a task for each core
        self.connection.execute(f"SET threads = 1; {TEXT_FINGERPRINTS}")
        self._learnt: set[str] = set()

    def name(self, hint: str) -> str:
        return super().name(f"worker_{hint}")

    def learn(self, function: PickledFunction) -> None:
        if function.name not in self._learnt:
            call = pickle.loads(function.pickled)
            own = self.function(call, function.arguments, ModuleType(function.name))
            cells = ", ".join(f"a{place}" for place in range(function.arguments))
            self.connection.execute(f"CREATE MACRO {function.name}({cells}) AS {own}({cells})")
            self._learnt.add(function.name)

    @contextmanager
    def typed(self, data: pa.Table | pa.RecordBatchReader, types: Sequence[str]) -> Iterator[str]:
        """Spark's rows as a relation of `a0`, `a1`… in DuckDB's own types."""
        name = self.register("batches", data)
        cells = ", ".join(f"CAST(a{i} AS {each}) AS a{i}" for i, each in enumerate(types))
        try:
            yield f"(SELECT {cells or '*'} FROM {name})"
        finally:
            self.connection.unregister(name)


_opened = lru_cache(maxsize=1)(_TaskEngine)  # Spark uses one process for many tasks


def _worker(setting: Setting) -> _TaskEngine:
    worker = _opened(setting.scratch, setting.versions)
    for function in setting.functions:
        worker.learn(function)
    return worker


def computing(setting: Setting, sql: str, types: Sequence[str]) -> Callable[..., pa.Array]:
    """A function that gives an expression of `a0`, `a1`… for each row of a batch."""

    def compute(*inputs: pa.Array) -> pa.Array:
        worker = _worker(setting)
        batch = pa.table({f"a{place}": each for place, each in enumerate(inputs)})
        with worker.typed(batch, types) as rows:
            return worker.arrow(f"SELECT {sql} FROM {rows}").column(0).combine_chunks()

    return compute


def write(
    setting: Setting, columns: str, types: Sequence[str], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Write a partition's rows to a piece. `columns` selects them from `a0`, `a1`…"""
    names = [f"a{place}" for place in range(len(types))]
    renamed = (batch.rename_columns(names) for batch in batches)
    if (first := next(renamed, None)) is not None:
        stream = pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], renamed))
        worker = _worker(setting)
        with worker.typed(stream, types) as rows:
            yield _piece(worker, f"SELECT {columns} FROM {rows}")


def scan(
    setting: Setting, sql: str, shares: Sequence[Share], tasks: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Read the shares whose numbers a partition holds."""
    for task in (task for batch in tasks for task in batch.column(0).to_pylist()):
        worker = _worker(setting)
        try:
            with worker.temporary(), shares[task].query(sql) as part:
                yield _piece(worker, placed(worker.scan(part), task), task)
        except QueryError as error:  # another try would not help, but the driver can mend a file
            yield _report(task, "", 0, str(error))


def placed(table: str, task: int) -> str:
    """A scan's rows, with what gives their `rowid` among those of all tasks."""
    return f"SELECT *, {task} AS _task, rowid AS _place FROM {table}"


def _piece(worker: _TaskEngine, sql: str, task: int = 0) -> pa.RecordBatch:
    # A name of its own for each attempt: only the one that Spark reports becomes part of a table.
    path = worker.scratch / f"{os.urandom(12).hex()}.parquet"
    return _report(task, str(path), worker.write(sql, path), "")


def _report(task: int, piece: str, size: int, fault: str) -> pa.RecordBatch:
    return pa.record_batch({"task": [task], "piece": [piece], "size": [size], "fault": [fault]})
