"""A query built as named steps, so that each expression is written and computed once."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping

import msgspec

from onefold.engine.sql import NO_TEXT, select, with_steps

_NAME = re.compile(r"\b[a-z_][a-z0-9_]*\b")
_CALL = re.compile(r"([a-z_]+)\(")


class _Computed(msgspec.Struct, frozen=True):
    sql: str
    subject: str
    """What it holds, or what the column that it is computed from does."""
    depth: int


class Layers:
    """Columns computed over a base query, each as early as its inputs allow.

    Their names start with `prefix`, as no column may that the base passes on by `*`.
    """

    def __init__(self, base: str, prefix: str = "the") -> None:
        self._base = base
        self._prefix = prefix
        self._taken = set(_NAME.findall(base))
        self._names: dict[str, str] = {}
        self._columns: dict[str, _Computed] = {}

    def let(self, sql: str, hint: str = "") -> str:
        """Name an expression for later ones to use. `hint` says what it holds."""
        if sql == NO_TEXT or _NAME.fullmatch(sql):
            return sql
        if sql not in self._names:
            inputs = [self._columns[word] for word in _NAME.findall(sql) if word in self._columns]
            subject = hint or (inputs[0].subject if inputs else "value")
            if not hint and (call := _CALL.match(sql)):
                hint = f"{subject} {call[1]}"
            slug = re.sub(r"[^a-z0-9]+", "_", (hint or subject).lower())[:30].strip("_")
            name = _unused(f"{self._prefix}_{slug or 'value'}", self._taken)
            depth = 1 + max((each.depth for each in inputs), default=0)
            self._names[sql], self._columns[name] = name, _Computed(sql, subject, depth)
        return self._names[sql]

    def query(self, columns: Mapping[str, str]) -> str:
        layers: dict[int, dict[str, str]] = {}
        for name, computed in self._columns.items():
            layers.setdefault(computed.depth, {})[name] = computed.sql
        taken = self._taken.copy()
        last = _unused("given", taken)
        steps = {last: self._base}
        for _, layer in sorted(layers.items()):
            name = _unused(f"with_{next(iter(layer))}", taken)
            steps[name], last = f"SELECT *,\n  {select(layer)}\nFROM {last}", name
        return with_steps(steps, f"SELECT\n  {select(columns)}\nFROM {last}")


def _unused(stem: str, taken: set[str]) -> str:
    """Take the stem, or else the stem with a number."""
    numbered = (f"{stem}_{number}" for number in itertools.count(2))
    name = next(name for name in itertools.chain([stem], numbered) if name not in taken)
    taken.add(name)
    return name
