"""The SQLite file that names the current commit. One transaction there is the commit."""

from __future__ import annotations

import dataclasses
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from onefold.errors import StoreError
from onefold.store import format1
from onefold.store.commit import FORMAT, Commit, LogEntry, commit_from


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as catalog:
            yield catalog
    except sqlite3.OperationalError as error:
        raise StoreError(f"cannot use the store's catalog {path}: {error}") from error
    except (sqlite3.Error, ValueError, KeyError, TypeError) as error:
        raise damaged(path, str(error)) from error


def damaged(path: Path, reason: str) -> StoreError:
    return StoreError(
        f"the store's catalog {path} is damaged ({reason}); restore the folder from a backup"
    )


def _version(catalog: sqlite3.Connection) -> int:
    return int(catalog.execute("PRAGMA user_version").fetchone()[0])


def stored_format(path: Path) -> int:
    """0 if nothing was written yet."""
    if not path.exists():
        return 0
    with _opened(path) as catalog:
        return _version(catalog)


def read_commit(path: Path) -> Commit | None:
    if not path.exists():
        return None
    with _opened(path) as catalog:
        catalog.execute("BEGIN")
        version = _version(catalog)
        if version > FORMAT:
            raise StoreError(
                f"the store {path.parent} has format {version}, and this onefold reads up to "
                f"format {FORMAT}; upgrade onefold"
            )
        if version == 0:
            return None
        rows = catalog.execute("SELECT key, value FROM entries")
        entries = {key: json.loads(value) for key, value in rows}
        commit = commit_from(format1.upgraded(entries) if version == 1 else entries)
        return commit if commit.id else None


def read_entry(path: Path, key: str) -> Any:
    """One field of the current commit, which is far quicker to read than all of them."""
    with _opened(path) as catalog:
        (value,) = catalog.execute("SELECT value FROM entries WHERE key = ?", [key]).fetchone()
        return json.loads(value)


def read_log(path: Path) -> list[LogEntry]:
    """Oldest first. A store of format 1 has none."""
    with _opened(path) as catalog:
        if _version(catalog) < 2:
            return []
        rows = catalog.execute("SELECT entry FROM log ORDER BY number")
        return [LogEntry(**json.loads(entry)) for (entry,) in rows]


def write_commit(path: Path, commit: Commit, log: Sequence[LogEntry] = ()) -> None:
    names = [spec.name for spec in dataclasses.fields(commit)]
    entries = [(name, json.dumps(getattr(commit, name), default=vars)) for name in names]
    with _opened(path) as catalog:
        catalog.execute("PRAGMA synchronous = EXTRA")
        catalog.execute("PRAGMA secure_delete = ON")  # the counts name some keys
        if _version(catalog) == 1:
            catalog.execute("VACUUM")  # and format 1 left old ones in its free pages
        catalog.execute("BEGIN IMMEDIATE")
        catalog.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT)")
        catalog.execute("CREATE TABLE IF NOT EXISTS log (number INTEGER PRIMARY KEY, entry TEXT)")
        catalog.execute("DELETE FROM entries")
        catalog.executemany("INSERT INTO entries VALUES (?, ?)", entries)
        logged = [(entry.number, json.dumps(vars(entry))) for entry in log]
        catalog.executemany("INSERT INTO log VALUES (?, ?)", logged)
        catalog.execute(f"PRAGMA user_version = {FORMAT}")
        catalog.execute("COMMIT")
