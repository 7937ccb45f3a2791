"""A query built as named steps, so that each expression is written and computed once."""

from __future__ import annotations

import re
from collections.abc import Mapping

from onefold.engine.sql import NO_TEXT, select

_NAME = re.compile(r"\b[a-z_][a-z0-9_]*\b")


class Layers:
    """Columns computed over a base query, each as early as its inputs allow."""

    def __init__(self, base: str, prefix: str = "x") -> None:
        self._base = base
        self._prefix = prefix
        self._names: dict[str, str] = {}
        self._depths: dict[str, int] = {}

    def let(self, sql: str, hint: str = "") -> str:
        """Name an expression for later ones to use."""
        if sql == NO_TEXT or _NAME.fullmatch(sql):
            return sql
        if sql not in self._names:
            slug = re.sub(r"[^a-z0-9]+", "_", hint.lower())[:30]
            name = f"{self._prefix}{len(self._names)}_{slug}".rstrip("_")
            used = (self._depths.get(word, 0) for word in _NAME.findall(sql))
            self._depths[name] = 1 + max(used, default=0)
            self._names[sql] = name
        return self._names[sql]

    def query(self, columns: Mapping[str, str]) -> str:
        layers: dict[int, dict[str, str]] = {}
        for sql, name in self._names.items():
            layers.setdefault(self._depths[name], {})[name] = sql
        query = self._base
        for depth in sorted(layers):
            query = f"SELECT *,\n  {select(layers[depth])}\nFROM ({query})"
        return f"SELECT\n  {select(columns)}\nFROM ({query})"
