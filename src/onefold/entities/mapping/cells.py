"""A database's cells as ftm spells them, since ids are made of their text."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from onefold.engine import Engine
from onefold.engine.sql import case
from onefold.engine.values import Kind, Value

if TYPE_CHECKING:
    import pyarrow as pa

_NUMBER = Kind.INT | Kind.FLOAT
# To SQLite and to ftm, a column of any other declared type holds decimals.
_NO_DECIMAL = re.compile(r"INT|CHAR|CLOB|TEXT|BLOB|REAL|FLOA|DOUB|^(DATE|TIME|JSONB?|)$")
_USUAL_SCALE = 10


def spelt(engine: Engine, value: Value, declared: str) -> str:
    """SQL for a cell's text. `declared` is its column's type, where the cell may have another."""
    text = value.text

    def by(spell: Callable[[str], str]) -> str:
        return f"{engine.function(partial(_each, spell), 1, sys.modules[__name__])}({text})"

    name, _, sizes = map(str.strip, declared.upper().partition("("))
    branches = []
    if name in ("BOOL", "BOOLEAN"):
        branches.append((value.is_a(_NUMBER), f"capitalize(CAST({text} <> '0' AS VARCHAR))"))
    elif name in ("DATETIME", "TIMESTAMP"):
        branches.append((value.is_a(Kind.TEXT), by(_moment)))
    elif not _NO_DECIMAL.search(name):
        scale = re.search(r", *(\d+)", sizes)
        to_scale = partial(_to_scale, int(scale[1]) if scale else _USUAL_SCALE)
        branches.append((value.is_a(_NUMBER), by(to_scale)))
    if value.kind == Kind.DECIMAL:
        return by(_decimal)
    if value.may_be(Kind.TIMESTAMP | Kind.INSTANT):
        branches.append((value.is_a(Kind.TIMESTAMP | Kind.INSTANT), by(_moment)))
    if value.may_be(Kind.FLOAT):
        rounded = f"printf('%.3f', CAST({text} AS DOUBLE))"
        branches.append((value.is_a(Kind.FLOAT), f"rtrim(rtrim({rounded}, '0'), '.')"))
    if value.may_be(Kind.BOOL):
        branches.append((value.is_a(Kind.BOOL), f"capitalize({text})"))
    return case(branches, f"nullif(strip({text}), '')")


def compared(value: Value) -> str:
    """SQL for a cell's text in joins and filters, where the decimal 1.50 equals 1.5."""
    if value.kind == Kind.DECIMAL:
        return rf"regexp_replace({value.text}, '\.0+$|(\.\d*[1-9])0+$', '\1')"
    return value.text


def _each(spell: Callable[[str], str], cells: pa.Array) -> pa.Array:
    import pyarrow as pa

    texts = [spell(cell) if cell else None for cell in cells.to_pylist()]
    return pa.array([text or None for text in texts], pa.string())


def _decimal(text: str) -> str:
    return Decimal(text).to_eng_string()


def _to_scale(scale: int, text: str) -> str:
    """ftm would round a whole number past 2**53, and so fuse different keys."""
    number = Decimal(text) if text.lstrip("-").isdigit() else float(text)
    return _decimal(f"{number:.{scale}f}")


def _moment(text: str) -> str:
    try:
        return datetime.fromisoformat(text).isoformat()
    except ValueError:
        return text.strip()
