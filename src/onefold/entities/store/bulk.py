"""Fragments that a program hands over one by one, for one transaction."""

from __future__ import annotations

import warnings
from typing import Self

from onefold.entities.fragments import EntityLike, as_dict, normalized
from onefold.entities.shelves import Shelves, pack, unpack
from onefold.entities.store import rows
from onefold.entities.store.database import Database, DatasetTable, Row
from onefold.errors import counted


class BulkWriter:
    """Collects fragments, `size` in memory and the rest on disk, until `flush` stores them."""

    def __init__(self, database: Database, table: DatasetTable, origin: str, size: int) -> None:
        self._database = database
        self._table = table
        self._origin = origin
        self._size = size
        self._rows: list[Row] = []
        self._earlier = Shelves()
        self._pending = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self.flush()
        finally:
            self._forget()

    def __del__(self) -> None:
        self._earlier.close()
        if self._pending:
            lost = counted(self._pending, "fragment")
            warnings.warn(
                f"{lost} for {self._table.dataset!r} not stored: call flush(), or use `with`",
                RuntimeWarning,
                stacklevel=1,
            )

    def put(
        self, entity: EntityLike, fragment: str | int | None = None, origin: str | None = None
    ) -> None:
        """Take one fragment, in place of any with the same id, origin and name."""
        name = "default" if fragment is None or fragment == "" else str(fragment)
        sound, holds_nul = normalized(as_dict(entity)), self._database.holds_nul
        self._rows.append(rows.to_row(sound, str(origin or self._origin), name, holds_nul))
        self._pending += 1
        if len(self._rows) >= self._size:
            self._shelve()

    def flush(self) -> None:
        """Store what was put, in one transaction. If that fails it raises, and can be retried."""
        if self._pending:
            self._shelve()
            batches = map(unpack, self._earlier.blocks(0))
            self._database.write(self._table, batches, replacing=None, overwrite=True)
            self._forget()

    def _shelve(self) -> None:
        self._earlier.put(0, pack(self._rows))
        self._rows = []

    def _forget(self) -> None:
        self._earlier.close()
        self._rows, self._earlier, self._pending = [], Shelves(), 0
