"""Which engine a run uses."""

from __future__ import annotations

import os
import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from onefold.engine.duck import Engine
from onefold.errors import OnefoldError, require, unknown

EngineChoice = Any
"""`duckdb`, `spark`, a Spark URL or a `SparkSession`; None for `$ONEFOLD_ENGINE`, else DuckDB."""

_SPARK = re.compile(r"spark|yarn|local(\[.+\])?|(spark|sc|k8s)://.+")
_CHOICES = ("duckdb", "spark", "local[N]", "spark://HOST:PORT", "sc://HOST:PORT")


def open_engine(choice: EngineChoice, memory: str | int | None, scratch_in: Path) -> Engine:
    """The engine that maps and folds. Questions and exports always use DuckDB."""
    choice = choice or os.environ.get("ONEFOLD_ENGINE") or "duckdb"
    if choice == "duckdb":
        return Engine(memory, scratch_in)
    if not (_SPARK.fullmatch(choice) if isinstance(choice, str) else hasattr(choice, "newSession")):
        raise OnefoldError(unknown("engine", str(choice), _CHOICES))
    if memory is not None:
        raise OnefoldError(
            "--memory cannot bound Spark; leave it out, and set spark.executor.memory instead"
        )
    engine: Engine = require("onefold.engine.spark.engine", "spark").SparkEngine(choice, scratch_in)
    return engine


def local_engine(engine: Engine, scratch_in: Path) -> AbstractContextManager[Engine]:
    """For steps that only DuckDB runs: the engine itself, or one beside it."""
    return nullcontext(engine) if engine.is_local else Engine(None, scratch_in)
