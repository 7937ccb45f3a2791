"""Divide a query over source files among tasks, each of which reads whole files."""

from __future__ import annotations

import re
from pathlib import Path

from sqlglot.tokenizer_core import TokenType

from onefold.engine.spark.dialect import Verbatim
from onefold.engine.sql import paths

TASK_BYTES = 32 * 2**20
_READERS = ("read_csv", "read_json_objects", "read_parquet")


def shares(sql: str) -> list[str]:
    """A query for each run of the files, in order; none if the query reads no files."""
    tokens = Verbatim().tokenize(sql)
    names = (token.text if token.token_type == TokenType.VAR else "" for token in tokens)
    start = next((place for place, name in enumerate(names) if name in _READERS), None)
    if start is None:
        return []
    files = []
    for token in tokens[start:]:
        if token.token_type == TokenType.R_BRACKET:
            break
        if token.token_type == TokenType.STRING:
            files.append(unescaped(token.text))
    before, after = sql[: tokens[start + 2].start], sql[token.end + 1 :]
    return [
        f"SELECT * REPLACE (_file + {first} AS _file) FROM ({before}{paths(run)}{after})"
        for first, run in _runs(files).items()
    ]


def _runs(files: list[Path]) -> dict[int, list[Path]]:
    """Neighbouring files that fill a task, by the place of the first."""
    runs: dict[int, list[Path]] = {}
    first = size = 0
    for place, file in enumerate(files):
        if size >= TASK_BYTES:
            first, size = place, 0
        runs.setdefault(first, []).append(file)
        size += file.stat().st_size
    return runs


def unescaped(pattern: str) -> Path:
    """The file that an item of `sql.paths` stands for."""
    return Path(re.sub(r"\[([*?[])\]", r"\1", pattern))
