"""The SQLite file that names the current commit. One transaction there is the commit."""

from __future__ import annotations

import dataclasses
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from onefold.errors import StoreError
from onefold.store.commit import Commit, commit_from

FORMAT = 1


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
        f"the store's catalog {path} is damaged ({reason}); restore the folder from a backup, "
        "or delete it and ingest again"
    )


def is_begun(path: Path) -> bool:
    if not path.exists():
        return False
    with _opened(path) as catalog:
        return bool(catalog.execute("PRAGMA user_version").fetchone()[0])


def read_commit(path: Path) -> Commit | None:
    if not path.exists():
        return None
    with _opened(path) as catalog:
        catalog.execute("BEGIN")
        (version,) = catalog.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise StoreError(
                f"the store {path.parent} has format {version}, and this onefold reads up to "
                f"format {FORMAT}; upgrade onefold"
            )
        if version == 0:
            return None
        entries = catalog.execute("SELECT key, value FROM entries")
        commit = commit_from({key: json.loads(value) for key, value in entries})
        return commit if commit.id else None


def write_commit(path: Path, commit: Commit) -> None:
    names = [spec.name for spec in dataclasses.fields(commit)]
    entries = [(name, json.dumps(getattr(commit, name), default=vars)) for name in names]
    with _opened(path) as catalog:
        catalog.execute("PRAGMA synchronous = EXTRA")
        catalog.execute("BEGIN IMMEDIATE")
        catalog.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT)")
        catalog.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries)
        catalog.execute(f"PRAGMA user_version = {FORMAT}")
        catalog.execute("COMMIT")
