"""Rows as PostgreSQL reads them. The engine writes all the text, and Python passes it on."""

from __future__ import annotations

from collections.abc import Iterator

from onefold.engine import Engine
from onefold.engine.sql import any_of, case, column, literal
from onefold.targets.databases.marks import MARK, address_of
from onefold.targets.databases.target import Shipment
from onefold.targets.text import backslash_quoted, is_list, joined, replaced
from onefold.targets.view import Elements

_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}
_BATCH_BYTES = 2**20
_FEW_ROWS = 5_000
"""So few are written sooner than Arrow is imported."""


def copy_blocks(engine: Engine, kind: Elements, rows: Shipment) -> Iterator[bytes | memoryview]:
    """COPY's text format, which the server reads as fast as binary, and CSV in twice the time.

    The engine makes the next blocks while the server reads this one.
    """
    lines = _copy_lines(kind, rows.relation)
    if rows.count <= _FEW_ROWS:
        yield from (line.encode() for (line,) in engine.rows(lines))
        return
    for batch in engine.batches(lines, 8192):
        texts = batch.column(0)
        _, offsets, content = texts.buffers()
        yield memoryview(content)[: memoryview(offsets).cast("i")[len(texts)]]


def _copy_lines(kind: Elements, rows: str) -> str:
    """Most rows have nothing to escape, which one search of all their text tells."""
    cells = {f"cell_{place}": cell for place, cell in enumerate(_cells(kind, is_whole=True))}

    def line(texts: list[str]) -> str:
        filled = (rf"coalesce({text}, '\N')" for text in texts)
        return f"concat({', chr(9), '.join(filled)}, chr(10))"

    needs_escapes = any_of(f"contains(all_text, {literal(special)})" for special in _ESCAPES)
    escaped = line([replaced(name, _ESCAPES) for name in cells])
    return f"""
        WITH
        spelled AS (
            SELECT {", ".join(f"{cell} AS {name}" for name, cell in cells.items())} FROM {rows}
        ),
        gathered AS (SELECT *, concat({", ".join(cells)}) AS all_text FROM spelled)
        SELECT {case([(needs_escapes, escaped)], line(list(cells)))} FROM gathered"""


def json_batches(
    engine: Engine, kind: Elements, rows: str, is_whole: bool = False
) -> Iterator[str]:
    """JSON lists of rows. A row is a list of texts: its address, and if whole, all the rest."""
    path = engine.scratch / engine.name("batches")
    with path.open("w+b") as lines:
        engine.write_lines(
            f"SELECT to_json([{', '.join(_cells(kind, is_whole))}]) FROM {rows}", lines
        )
        lines.seek(0)
        while batch := lines.readlines(_BATCH_BYTES):
            yield f"[{b','.join(batch).decode()}]"
    path.unlink()


def _cells(kind: Elements, is_whole: bool) -> list[str]:
    if not is_whole:
        return address_of(kind)
    properties = (_text(column(name), type) for name, type in kind.properties.items())
    return [*address_of(kind), _text(MARK, "BIGINT"), *properties]


def _text(value: str, engine_type: str) -> str:
    if not is_list(engine_type):
        return f"CAST({value} AS VARCHAR)"
    items = joined(
        value, lambda x: f"coalesce({backslash_quoted(f'CAST({x} AS VARCHAR)')}, 'NULL')"
    )
    return f"'{{' || {items} || '}}'"
