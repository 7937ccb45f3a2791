"""Each row in a database has an address, which finds it, and a mark, which digests it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from onefold.engine.sql import column
from onefold.targets.view import Elements

MARK = "_onefold"
"""Holds the digest of a row that onefold wrote. Also the name of the table of receipts."""

Tally = tuple[int, ...]
"""A count of marks, and two sums over them: equal tallies mean the same rows."""

EMPTY: Tally = (0, 0, 0)


def tally_of(mark: str) -> str:
    """A tally's columns, in SQL or Cypher. The sums stay exact even in floating point."""
    return f"count({mark}), sum({mark} % 4194301), sum({mark} % 4194287)"


def as_tally(row: Iterable[Any]) -> Tally:
    return tuple(int(number or 0) for number in row)


def address_of(kind: Elements) -> list[str]:
    """The columns that find one row. `_key` tells apart edges between the same vertices."""
    return [*kind.ids, "_key"] if kind.is_edge else kind.ids


def addressed(kind: Elements, rows: str) -> str:
    """Rows of this kind, with their whole address."""
    if not kind.is_edge:
        return rows
    key = "''"
    if kind.identity:
        text, layout = _spelled({column(name): kind.properties[name] for name in kind.identity})
        key = f"md5(concat({layout}, ':', {text}))"
    return f"(SELECT *, {key} AS _key FROM {rows})"


def marked(kind: Elements, rows: str) -> str:
    """Addressed rows, with their mark.

    An empty property plays no part in it, so a new property resends few rows.
    """
    properties = {column(name): type for name, type in kind.properties.items()}
    text, layout = _spelled(dict.fromkeys(address_of(kind), "VARCHAR") | properties)
    # The engine's own hash() would miss some changes of two characters.
    mark = f"xor(CAST(concat('0x', left(sha1({text}), 15)) AS BIGINT), {layout})"
    return f"(SELECT *, {mark} AS {MARK} FROM {rows})"


def _spelled(types: Mapping[str, str]) -> tuple[str, str]:
    """Columns' values as one text, and a number for their names, types and lengths."""
    texts, terms = [], []
    for name, engine_type in sorted(types.items()):
        weight = int.from_bytes(hashlib.sha256(f"{name} {engine_type}".encode()).digest()[:4]) // 4
        texts.append(f"CAST({name} AS VARCHAR)")
        terms.append(f"coalesce(strlen({texts[-1]}) + 1, 0) * {weight}")
    # In groups, so that a wide table stays within the parser's depth.
    sums = (f"({' + '.join(terms[start : start + 50])})" for start in range(0, len(terms), 50))
    return f"concat({', '.join(texts)})", " + ".join(sums)
