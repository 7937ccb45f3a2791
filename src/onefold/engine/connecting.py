"""A new DuckDB database that has onefold's settings and macros."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import duckdb

from onefold.engine.macros import MACROS

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,
    # It copies a key's cleaning into each use, and planning the copies costs more than it saves.
    "disabled_optimizers": "partial_aggregate_pushdown",
}
_ahead: list[Future[duckdb.DuckDBPyConnection]] = []


def connect_ahead() -> None:
    """Open the next engine's database on another core, while a command still imports its code."""
    if not _ahead:
        pool = ThreadPoolExecutor(1)
        _ahead.append(pool.submit(_connect))
        pool.shutdown(wait=False)


def connect() -> duckdb.DuckDBPyConnection:
    return _ahead.pop().result() if _ahead else _connect()


def _connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config=_SETTINGS).execute(
        "SET enable_progress_bar = false; SET GLOBAL TimeZone = 'UTC';"
        # Until Python is enabled, a text that needs it fails as no other query can.
        "CREATE SEQUENCE unset;"
        "CREATE MACRO python_text(operation, x) AS"
        " CASE WHEN x IS NOT NULL THEN CAST(currval('unset') AS VARCHAR) END;"
        + ";".join(f"CREATE MACRO {head} AS {body}" for head, body in MACROS.items())
    )
