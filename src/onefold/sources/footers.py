"""Rows of a text or a sheet that are no records, or may not be: headers again, totals and notes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from onefold.errors import counted
from onefold.sources.names import folded, trimmed_header
from onefold.sources.reader import Source

LAST_ROWS = 50
"""A footer is looked for among so many."""
REORDERED = "this row is a header with its columns in another order; save each table as a file"

_ROW_COUNT = re.compile(
    r"\(\d+ rows?(\(s\))?( affected)?\)|\d+ rows? (selected\.?|in set.*)|Completion time: \d{4}-\S+"
)
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totales|totaal|sum|summe|gesamt(summe)?|итого|合計|合计)"
    r"( general| général)?( ?[:(].*)?",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]{4}")  # longer than a currency's code


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]
    fault: str | None = None

    @property
    def is_empty(self) -> bool:
        return not self.fault and not "".join(self.cells).strip()

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip())]


def is_row_count(cells: Sequence[str]) -> bool:
    """Whether a row is what a database's client prints below a result."""
    return bool(_ROW_COUNT.fullmatch(cells[0].strip())) and not "".join(cells[1:]).strip()


def as_header(cells: Sequence[str]) -> list[str]:
    """A row in the form in which headers are compared. Joined files keep their byte-order marks."""
    return [folded(name.lstrip("\ufeff").strip('"')) for name in trimmed_header(cells)]


def skip_notice(source: Source, skipped: Sequence[Row], unit: str = "line") -> str:
    first = skipped[0]
    example = f"{unit} {first.line}, {' '.join(first.filled)[:40]!r}"
    if len(skipped) == 1:
        return f"{source.label}: skipped {example}, which is no record"
    return f"{source.label}: skipped {len(skipped):,} {unit}s that are no records, as {example}"


def may_end_a_footer(row: Row) -> bool:
    filled = row.filled
    return len(filled) <= 1 or filled[0].endswith(":") or _is_total(filled)


def footer_length(rows: Sequence[Row], width: int) -> int:
    """How many of a table's last filled rows look like totals or notes."""
    body = len(rows)
    while body and may_end_a_footer(rows[body - 1]):
        body -= 1
    body = max(body, 1)  # a footer stands below something
    for place in range(body, len(rows)):
        is_total = width > 1 and _is_total(rows[place].filled)
        if is_total or _is_note(rows[place], rows[max(0, place - LAST_ROWS) : place], width):
            return len(rows) - place
    return 0


def footer_doubt(length: int) -> str:
    return (
        "this looks like a footer and no record; set the connector's 'skip_footer' to "
        f"{length} to leave out the last {counted(length, 'row')}, or to 0 to read all"
    )


def look_of(cell: str) -> tuple[bool, bool, bool]:
    """Whether it has letters, digits and spaces. The cells of a column mostly agree in that."""
    text = cell.strip()
    return any(map(str.isalpha, text)), any(map(str.isdigit, text)), " " in text


def _is_total(filled: Sequence[str]) -> bool:
    return bool(filled and _TOTAL.fullmatch(filled[0])) and not any(map(_WORD.search, filled[1:]))


def _is_note(row: Row, above: Sequence[Row], width: int) -> bool:
    """Text that is set off from the rows above it, or that is unlike their first cells."""
    text = (row.cells or [""])[0].strip()
    has_letters, has_digits, has_spaces = look = look_of(text)
    if not has_letters:
        return False
    is_unlike = all(look != look_of((other.cells or [""])[0]) for other in above)
    is_spaced = len(above) > 1 and above[-1].line > above[-2].last_line + 1
    if row.line > above[-1].last_line + 1 and not is_spaced:
        return is_unlike or (has_spaces and width > 1)
    is_prose = text.count(" ") > 1 or ":" in text or (has_spaces and has_digits)
    return width > 1 and is_unlike and is_prose
