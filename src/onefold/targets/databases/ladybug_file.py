"""An open Ladybug file, whose memory stays within the engine's limit."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from onefold.errors import require

ladybug = require("ladybug", "ladybug")

# Of the engine's memory: Ladybug keeps its index of new keys beside its pool.
_POOL_SHARE = 0.45
_TRANSACTION_SHARE = 0.06
_BYTES_PER_THREAD = 128 * 2**20


class LadybugFile:
    """It is always in a transaction, which closing it rolls back."""

    def __init__(self, path: Path, room: int, read_only: bool) -> None:
        self._settings: dict[str, int] = {}
        if addresses := _address_space():
            # By default it reserves addresses for a file of 8 TB. The size must be a power of two.
            self._settings["max_db_size"] = 2 ** (addresses // 4).bit_length() // 2
            room = min(room, addresses // 4)
        self.pool_bytes = int(room * _POOL_SHARE)
        self.transaction_bytes = int(room * _TRANSACTION_SHARE)
        self._path, self._read_only = path, read_only
        self._open()

    def _open(self) -> None:
        is_absent = self._read_only and not self._path.exists()
        threads = min(os.cpu_count() or 1, max(1, self.pool_bytes // _BYTES_PER_THREAD))
        with ExitStack() as opened:
            database = ladybug.Database(
                ":memory:" if is_absent else self._path,
                read_only=self._read_only and not is_absent,
                buffer_pool_size=self.pool_bytes,
                max_num_threads=threads,
                **self._settings,
            )
            opened.enter_context(closing(database))
            self._connection = opened.enter_context(closing(ladybug.Connection(database)))
            self.run("BEGIN TRANSACTION READ ONLY" if self._read_only else "BEGIN TRANSACTION")
            self._opened = opened.pop_all()

    def run(self, statement: str, parameters: dict[str, Any] | None = None) -> list[Any]:
        with self._connection.execute(statement, parameters) as result:
            return list(result)

    def commit(self) -> None:
        """Only closing the file frees what Ladybug has kept of each batch."""
        self.run("COMMIT")
        self.run("CHECKPOINT")
        self.close()
        self._open()

    def close(self) -> None:
        self._opened.close()


def _address_space() -> int | None:
    """The limit that `ulimit -v` has set."""
    if sys.platform == "win32":
        return None
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit
