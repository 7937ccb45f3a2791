"""Queries over a few texts that are planned once, since planning takes longer than running."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Sequence

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import literals, select

Cells = Callable[[Layers, list[str]], list[str]]
"""Makes SQL for some numbers from the names of the given texts. It runs once for each purpose."""

_ROWS_AT_A_TURN = 2_000


class Statements:
    """The engine serves nothing else, since any new table would have them planned again."""

    def __init__(self, engine: Engine, turn: threading.Lock) -> None:
        self._engine, self._turn = engine, turn
        self._names: dict[object, str] = {}
        with turn:
            engine.rows("SET threads = 1")  # to wake another takes longer than one row does

    def row(self, purpose: object, texts: Sequence[str], cells: Cells) -> tuple[int, ...]:
        return self._run(purpose, "{}", texts, cells)[0]

    def rows(
        self, purpose: object, rows: Sequence[Sequence[str | None]], cells: Cells
    ) -> list[tuple[int, ...]]:
        """In the order of the given ones."""
        found = []
        for start in range(0, len(rows), _ROWS_AT_A_TURN):
            columns = zip(*rows[start : start + _ROWS_AT_A_TURN], strict=True)
            lists = list(map(json.dumps, columns))
            found += self._run(purpose, """unnest(from_json({}, '["VARCHAR"]'))""", lists, cells)
        return found

    def _run(
        self, purpose: object, reading: str, arguments: Sequence[str], cells: Cells
    ) -> list[tuple[int, ...]]:
        with self._turn:
            if purpose not in self._names:
                texts = (f"CAST(${i + 1} AS VARCHAR)" for i in range(len(arguments)))
                given = {f"given_{i}": reading.format(text) for i, text in enumerate(texts)}
                layers = Layers(f"SELECT {select(given)}")
                columns = {f"cell_{i}": sql for i, sql in enumerate(cells(layers, list(given)))}
                name = self._engine.name("statement")
                self._engine.rows(f"PREPARE {name} AS {layers.query(columns)}")
                self._names[purpose] = name
            return self._engine.rows(f"EXECUTE {self._names[purpose]}({literals(arguments)})")
