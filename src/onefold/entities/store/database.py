"""What a dataset asks of a database, and the statements that are the same in each."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, ClassVar

from onefold.entities.batching import unsplit
from onefold.entities.lines import CHUNK_BYTES
from onefold.entities.store.names import label, labelled
from onefold.errors import StoreError

Row = tuple[str, str, str, str]
"""A fragment's id, origin, name and JSON."""
Stored = tuple[str, str, str]
"""A row without the name, which only orders it."""
Filters = Mapping[str, Sequence[str] | None]
"""The values that each column may have; None allows any."""

COLUMNS = ("id", "origin", "fragment", "timestamp", "entity")
KEY = "id, origin, fragment"
KEY_COLUMNS = "id VARCHAR NOT NULL, origin VARCHAR NOT NULL, fragment VARCHAR NOT NULL"
_KEEP = f"ON CONFLICT ({KEY}) DO NOTHING"
_OVERWRITE = (
    f"ON CONFLICT ({KEY}) DO UPDATE SET entity = excluded.entity, timestamp = excluded.timestamp"
)
STAGE = "_stage"  # a temporary table hides its namesake, and no slug starts so
BATCH_ROWS = 1500


@dataclass(frozen=True)
class DatasetTable:
    name: str
    dataset: str

    @property
    def sql(self) -> str:
        return f'"{self.name}"'  # a slug holds no quote


class Database(ABC):
    """Each method is one transaction. Threads and forked processes may share an instance."""

    name: str
    """For messages, so it holds no password."""
    holds_nul: ClassVar[bool]
    readers_block_writers: ClassVar[bool]
    _driver_error: ClassVar[type[Exception]]
    _parameter: ClassVar[str]
    _among: ClassVar[str]
    """The test for a value in a list, which is one parameter."""

    def __init__(self) -> None:
        self._idle: dict[int, list[Any]] = {}

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        for connection in self._idle.pop(os.getpid(), ()):
            connection.close()

    def datasets(self) -> dict[str, str | None]:
        """Each table of fragments, with its dataset's name if onefold made it."""
        with self._connected() as connection:
            tables = self._tables(connection, None)
        return {name: labelled(comment) for name, comment in tables.items()}

    def exists(self, table: DatasetTable) -> bool:
        with self._connected() as connection:
            return self._exists(connection, table)

    def write(
        self,
        table: DatasetTable,
        batches: Iterable[list[Row]],
        replacing: str | None,
        overwrite: bool,
    ) -> int:
        """Store all rows or none, and count those that were stored.

        The rows are staged first, so that a slow producer holds up no other writer. `replacing`
        names an origin to empty. With `overwrite`, the last row of a key takes the key's place.
        """
        with self._connected(create=True) as connection:
            self._exists(connection, table)
            self._stage(connection, batches)
            self._lock(connection, table)
            now = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")
            conflict = _OVERWRITE if overwrite else _KEEP
            if not self._exists(connection, table):
                comment = label(table.dataset)
                return self._create_from_stage(connection, table, comment, now, conflict)
            if replacing is not None:
                self._delete(connection, table, {"origin": [replacing]})
            return self._insert_stage(connection, table, now, conflict)

    def read(self, table: DatasetTable, filters: Filters) -> Iterator[list[Stored]]:
        """The rows of one moment in the order of their keys, in batches of whole entities."""
        with self._connected() as connection:
            if self._exists(connection, table):
                where, values = self._where(filters)
                columns = "id, origin, coalesce(CAST(entity AS TEXT), 'null')"
                query = f"SELECT {columns} FROM {table.sql} WHERE {where} ORDER BY {KEY}"
                with self._stream(connection, query, values) as cursor:
                    yield from unsplit(_batches(cursor), itemgetter(0))

    def count_entities(self, table: DatasetTable) -> int:
        return sum(count for (count,) in self._select(table, "count(DISTINCT id)"))

    def count_origins(self, table: DatasetTable) -> dict[str, int]:
        return dict(sorted(self._select(table, "origin, count(*)", "GROUP BY origin")))

    def delete(self, table: DatasetTable, filters: Filters) -> int:
        with self._connected() as connection:
            self._lock(connection, table)
            exists = self._exists(connection, table)
            return self._delete(connection, table, filters) if exists else 0

    def drop(self, table: DatasetTable) -> None:
        with self._connected() as connection:
            self._lock(connection, table)
            if self._exists(connection, table):
                connection.execute(f"DROP TABLE {table.sql}")

    def _select(self, table: DatasetTable, columns: str, rest: str = "") -> list[Any]:
        with self._connected() as connection:
            if not self._exists(connection, table):
                return []
            return list(connection.execute(f"SELECT {columns} FROM {table.sql} {rest}"))

    def _delete(self, connection: Any, table: DatasetTable, filters: Filters) -> int:
        where, values = self._where(filters)
        return int(connection.execute(f"DELETE FROM {table.sql} WHERE {where}", values).rowcount)

    def _where(self, filters: Filters) -> tuple[str, list[object]]:
        tests, values = ["TRUE"], list[object]()
        for column, allowed in filters.items():
            if allowed is not None:
                lone = len(allowed) == 1
                tests.append(f"{column} = {self._parameter}" if lone else f"{column} {self._among}")
                values.append(allowed[0] if lone else self._listed(allowed))
        return " AND ".join(tests), values

    def _exists(self, connection: Any, table: DatasetTable) -> bool:
        tables = self._tables(connection, table.name)
        owner = labelled(tables.get(table.name))
        if owner not in (None, table.dataset):
            raise StoreError(
                f"the dataset {table.dataset!r} would share the table {table.name} with "
                f"{owner!r}; use that spelling, or another name"
            )
        return table.name in tables

    @contextmanager
    def _connected(self, create: bool = False) -> Iterator[Any]:
        """A connection whose work is committed if the block ends well."""
        idle = self._idle.setdefault(os.getpid(), [])
        try:
            with ExitStack() as on_failure:
                connection = self._reuse(idle) or self._connect(create)
                on_failure.callback(connection.close)  # which rolls back
                yield connection
                connection.commit()
                on_failure.pop_all()
            idle.append(connection)
        except self._driver_error as error:
            raise StoreError(f"{self.name}: {self._explain(error)}") from None
        except UnicodeEncodeError as error:
            raise StoreError(f"{error.object[:80]!r} is not valid Unicode") from None

    def _reuse(self, idle: list[Any]) -> Any:
        """An idle connection that still works, if there is one."""
        while True:
            try:
                connection = idle.pop()
            except IndexError:
                return None
            if self._is_current(connection):
                return connection
            connection.close()

    @abstractmethod
    def _connect(self, create: bool) -> Any: ...

    @abstractmethod
    def _is_current(self, connection: Any) -> bool: ...

    @abstractmethod
    def _explain(self, error: Exception) -> str: ...

    @abstractmethod
    def _tables(self, connection: Any, name: str | None) -> dict[str, str | None]:
        """The tables that have `COLUMNS`, or the one of that name, with their comments."""

    @abstractmethod
    def _lock(self, connection: Any, table: DatasetTable) -> None:
        """Wait for the table's other writers, and keep them out until the commit."""

    @abstractmethod
    def _stage(self, connection: Any, batches: Iterable[list[Row]]) -> None:
        """Put rows in the connection's temporary table, `STAGE`."""

    @abstractmethod
    def _create_from_stage(
        self, connection: Any, table: DatasetTable, comment: str, now: str, conflict: str
    ) -> int: ...

    @abstractmethod
    def _insert_stage(
        self, connection: Any, table: DatasetTable, now: str, conflict: str
    ) -> int: ...

    @abstractmethod
    def _listed(self, values: Sequence[str]) -> object: ...

    @abstractmethod
    def _stream(
        self, connection: Any, query: str, values: list[object]
    ) -> AbstractContextManager[Any]:
        """A cursor that holds no more rows than are fetched."""


def _batches(cursor: Any) -> Iterator[list[Stored]]:
    """Each batch is sized by the one before it, for a fragment may hold a whole document."""
    count = 8
    while rows := cursor.fetchmany(count):
        size = sum(map(len, map(itemgetter(2), rows)))
        count = min(1 + CHUNK_BYTES * count // (1 + size), 8 * count, BATCH_ROWS)
        yield rows
