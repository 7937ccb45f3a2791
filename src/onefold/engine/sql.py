"""Quoting, and the few pieces of SQL that every stage builds with."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from onefold.engine.failures import QueryError
from onefold.engine.steps import with_steps as with_steps
from onefold.errors import OnefoldError
from onefold.files import pieces

NO_TEXT = "CAST(NULL AS VARCHAR)"


def literal(value: str | int | None) -> str:
    """A constant. All of a user's text reaches SQL through here."""
    if value is None:
        return NO_TEXT
    if isinstance(value, int):
        return str(value)
    if not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise OnefoldError(f"the name or value {value!a} is not UTF-8")
    quoted = "'" + value.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in value else quoted


def literals(values: Iterable[str | int | None]) -> str:
    """Constants for `IN (…)` or a list."""
    return ", ".join(map(literal, values))


def identifier(name: str) -> str:
    """A column or table under the user's own name."""
    return '"' + name.replace('"', '""') + '"'


def column(name: str, prefix: str = "v") -> str:
    """The internal column of a user's field.

    Engines ignore case and limit characters, so any name but a plain one gets a digest.
    Stored files hold these names: changing the rule changes the store's format.
    """
    plain = re.sub(r"[^a-z0-9_]", "_", name.lower())
    if plain == name:
        return f"{prefix}_{name}"
    return f"{prefix}{hashlib.sha256(name.encode()).hexdigest()[:12]}_{plain[:40]}"


def select(columns: Mapping[str, str]) -> str:
    """A select list from alias to expression."""
    return ",\n  ".join(
        name if sql == name else f"{sql} AS {name}" for name, sql in columns.items()
    )


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL") -> str:
    """The result of the first condition that holds."""
    whens = " ".join(f"WHEN {condition} THEN {result}" for condition, result in branches)
    return f"CASE {whens} ELSE {otherwise} END" if whens else otherwise


def coalesce(expressions: Iterable[str]) -> str:
    """The first text that is not NULL."""
    filled = [sql for sql in dict.fromkeys(expressions) if sql != NO_TEXT]
    return f"coalesce({', '.join(filled)})" if len(filled) > 1 else (filled or [NO_TEXT])[0]


def all_of(conditions: Iterable[str]) -> str:
    return "(" + (" AND ".join(conditions) or "TRUE") + ")"


def any_of(conditions: Iterable[str]) -> str:
    return "(" + (" OR ".join(conditions) or "FALSE") + ")"


def union_all(queries: Iterable[str]) -> str:
    """The rows of all queries, nested evenly so that a thousand stay within a parser's depth."""
    parts = [f"({sql})" if sql.lstrip().startswith("WITH") else sql for sql in queries]
    if len(parts) <= 16:
        return "\nUNION ALL\n".join(parts)
    half = len(parts) // 2
    return f"({union_all(parts[:half])})\nUNION ALL\n({union_all(parts[half:])})"


def values(rows: Iterable[Iterable[str | int | None]], *names: str) -> str:
    """A small constant relation."""
    listed = ", ".join(f"({literals(row)})" for row in rows)
    return f"(SELECT * FROM (VALUES {listed}) AS listed({', '.join(names)}))"


def paths(files: Iterable[Path]) -> str:
    """A list of files for a reader, which would otherwise take `[1]` in a name for a pattern."""
    names = [str(file.absolute()) for file in files]
    for name in names:
        if os.sep == "/" and "\\" in name and glob.has_magic(name):  # it would read `\` as `/`
            raise QueryError(f"the path {name} has both a backslash and one of *?[; rename it")
    return f"[{literals(map(glob.escape, names))}]"


def parquet(files: Iterable[Path]) -> str:
    """The rows of Parquet files that have the same columns. A folder stands for those in it."""
    files = [each for file in files for each in pieces(file)]
    return f"read_parquet({paths(files)}, hive_partitioning = false)"
