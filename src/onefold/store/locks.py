"""File locks, borrowed from SQLite: they work on every system, and end with their process."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from onefold.errors import StoreError


@contextmanager
def exclusive(path: Path, wait: float) -> Iterator[bool]:
    """Hold a lock alone. Yields False if others still hold it after `wait` seconds."""
    with _connected(path, wait) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            is_held = False
        else:
            is_held = True
        yield is_held


@contextmanager
def shared(path: Path) -> Iterator[None]:
    with _connected(path, 60) as lock:
        lock.execute("BEGIN")
        lock.execute("SELECT count(*) FROM sqlite_master").fetchall()
        yield


@contextmanager
def _connected(path: Path, wait: float) -> Iterator[sqlite3.Connection]:
    try:
        connection = sqlite3.connect(
            path, timeout=wait, isolation_level=None, check_same_thread=False
        )
        with closing(connection):
            yield connection
    except sqlite3.Error as error:
        raise StoreError(f"cannot lock the store {path.parent}: {error}") from error
