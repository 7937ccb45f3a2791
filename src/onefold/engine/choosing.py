"""Which engine a run uses."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from onefold.engine.duck import Engine
from onefold.errors import OnefoldError, unknown

EngineChoice = Any
"""An engine's name, or None for `$ONEFOLD_ENGINE`, else DuckDB."""


def open_engine(choice: EngineChoice, memory: str | int | None, scratch_in: Path) -> Engine:
    """The engine that maps and folds. Questions and exports always use DuckDB."""
    name = choice or os.environ.get("ONEFOLD_ENGINE") or "duckdb"
    if name != "duckdb":
        raise OnefoldError(unknown("engine", str(name), ["duckdb"]))
    return Engine(memory, scratch_in)
