"""A sheet's cells, each with its own type.

The library gives a column one type, and rounds a number that it turns into text. So a column is
read in several ways, and each cell is taken from the one that is exact for it.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from onefold.errors import Fault, require
from onefold.sources.contents import File
from onefold.sources.footers import Row
from onefold.sources.python_values import json_column
from onefold.sources.sheets.codes import as_code
from onefold.sources.sheets.marks import ERROR, marks_of
from onefold.sources.sheets.parts import letters_of

_DAY = 86_400_000
_EARLY = 2000 * _DAY
"""A length of time up to this looks like a date before 1906."""
_EXACT = 10**15
"""A spreadsheet keeps 15 digits of a number."""


class Cells:
    """The rows of a loaded `sheet` from the one with the index `above`, bar the empty ones."""

    def __init__(self, file: File, path: Path, book: Any, sheet: Any, above: int) -> None:
        self.file, self.book, self.name, self.above = file, book, sheet.name, above
        self.marks = marks_of(path, sheet.name)
        self.first_column = sheet.available_columns()[0].absolute_index
        batch, errors = sheet.to_arrow_with_errors()
        trimmed = (pc.utf8_trim_whitespace(column) for column in batch.slice(above).columns)
        self.texts = [pc.if_else(pc.equal(column, ""), None, column) for column in trimmed]
        self.height = max(0, len(batch) - above)
        for column, values in self.marks.values.items():
            texts = enumerate(self.texts[column - self.first_column].to_pylist(), above)
            mended = (_clock(values[row]) if row in values else text for row, text in texts)
            self.texts[column - self.first_column] = pa.array(mended, pa.string())
        self.troubles = self.marks.unsound | {
            (row, column + self.first_column): ERROR
            for error in (errors.errors if errors else ())
            for row, column in [error.offset_position]
            # #N/A says that there is no value, and the marks have the times.
            if not re.search(r"Error\(NA\)|DurationIso", error.detail)
        }
        empty = pa.repeat(False, self.height)
        filled = functools.reduce(pc.or_, map(pc.is_valid, self.texts), empty)
        self.rows: list[int] = pc.indices_nonzero(filled).to_pylist()
        """The rows that count, from 0 below the header."""
        self.timestamp_places: set[int] = set()
        """Of the columns that were read, those that hold only dates, some with a time."""

    def label_of(self, number: int) -> str:
        return f"{self.file.label}, sheet {self.name!r}, row {number}"

    def as_rows(self, rows: Sequence[int]) -> list[Row]:
        """Some rows as text, each with its number in the sheet."""
        columns = [[column[row].as_py() or "" for row in rows] for column in self.texts]
        numbers = (row + self.above + 1 for row in rows)
        return [Row(n, n, cells) for n, *cells in zip(numbers, *columns, strict=True)]

    def leave_out(self, rows: Iterable[Row]) -> None:
        if unwanted := {row.line - self.above - 1 for row in rows}:
            self.rows = [row for row in self.rows if row not in unwanted]

    def declared_totals(self) -> list[int]:
        return [row - self.above for row in self.marks.totals if row - self.above in self.rows]

    def rows_that_start_with(self, names: Sequence[str]) -> list[int]:
        """The rows whose first two cells are among the names, in any case."""
        named = [place for place, name in enumerate(names[: len(self.texts)]) if name][:2]
        lowered = pa.array([name.lower() for name in names])
        fit = [pc.is_in(pc.utf8_lower(self.texts[place]), lowered) for place in named]
        return pc.indices_nonzero(pc.and_(*fit)).to_pylist() if len(fit) == 2 else []

    def fault_in_row(self, place: int, message: str) -> Fault:
        return self._fault(self.rows[place], message)

    def set_aside_wider_than(self, width: int) -> list[Fault]:
        """A column that most rows fill is only unnamed. A few cells out there may be misplaced."""
        problem = "is filled, and its column has no name; name the column or clear the cell"
        troubles: dict[tuple[int, int], str] = {}
        for place in range(width, len(self.texts)):
            filled = pc.indices_nonzero(pc.is_valid(self.texts[place])).to_pylist()
            if 2 * len(filled) <= len(self.rows):
                troubles |= {(row, place): problem for row in filled}
        return self._set_aside(troubles)

    def read(self, places: list[int]) -> tuple[pa.Table, list[Fault]]:
        """Some columns, without the rows where one of their cells has no sound value."""
        troubles = {
            (row - self.above, column - self.first_column): problem
            for (row, column), problem in self.troubles.items()
            if row >= self.above and column - self.first_column in places
        }
        held = [place for place in places if place < len(self.texts) and self.height]
        readings = [self._load(held, kind).columns for kind in ("float", "boolean") if held]
        columns = dict.fromkeys(places, pa.nulls(self.height, pa.string()))
        for place, numbers, flags in zip(held, *readings, strict=True):
            columns[place] = self._filled_down(place, self._typed(place, numbers, flags, troubles))
        self.timestamp_places = {p for p in held if pa.types.is_timestamp(columns[p].type)}
        faults = self._set_aside(troubles)
        table = pa.table({f"c{place}": column for place, column in columns.items()})
        return table.take(pa.array(self.rows, pa.int64())), faults

    def _load(self, places: list[int], kind: str | None) -> pa.RecordBatch:
        return self.book.load_sheet(
            self.name,
            header_row=None,
            skip_rows=self.above,
            use_columns=[place + self.first_column for place in places],
            dtypes=kind,
            schema_sample_rows=1 if kind else None,
        ).to_arrow()

    def _typed(
        self, place: int, numbers: pa.Array, flags: pa.Array, troubles: dict[tuple[int, int], str]
    ) -> pa.Array:
        texts = self.texts[place]
        # Only numbers and booleans read as booleans, and text such as 007 does not.
        is_flag = pc.and_(pc.is_valid(flags), pc.is_in(texts, pa.array(["true", "false"])))
        numbers = pc.if_else(pc.and_not(pc.is_valid(flags), is_flag), numbers, None)
        is_long = pc.and_(pc.greater_equal(pc.abs(numbers), _EXACT), pc.less(pc.abs(numbers), 1e25))
        for row in pc.indices_nonzero(is_long).to_pylist():
            troubles[row, place] = "has over 15 digits, and a sheet loses the rest; use text"
        typed = [_narrowed(numbers), pc.if_else(is_flag, flags, None)]
        if templates := self.marks.codes.get(place + self.first_column):
            typed.insert(0, _codes(numbers, templates, self.above))
        if pc.any(pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d \d\d:")).as_py():
            typed += self._times(place, troubles)
        return _first_filled([*typed, texts])

    def _times(self, place: int, troubles: dict[tuple[int, int], str]) -> list[pa.Array]:
        """Times of day and lengths of time as text; dates, with their time if any has one."""
        lengths = self._load([place], "duration").column(0).cast(pa.int64())
        moments = pc.if_else(pc.is_valid(lengths), self._load([place], "datetime").column(0), None)
        is_early = pc.and_(pc.greater_equal(pc.abs(lengths), _DAY), pc.less(lengths, _EARLY))
        has_lengths = pc.any(is_early).as_py() and self._has_lengths(place)
        if not has_lengths:
            for row in pc.indices_nonzero(pc.less_equal(lengths, -_DAY)).to_pylist():
                troubles[row, place] = "is a date too early for programs to read alike; use text"
        is_clock = pc.less(lengths, _EARLY if has_lengths else _DAY)
        moments = pc.if_else(is_clock, None, moments)
        if pc.all(pc.equal(pc.floor_temporal(moments, unit="day"), moments)).as_py():
            moments = moments.cast(pa.date32())
        if not pc.any(is_clock).as_py():
            return [moments]
        clocks = pc.if_else(is_clock, lengths, None).cast(pa.duration("ms"))
        return [pa.array(map(_clock, clocks.to_pylist())), moments]

    def _has_lengths(self, place: int) -> bool:
        """Whether a column has cells in a format such as [h]:mm."""
        try:
            return str(self._load([place], None).column(0).type).startswith("duration")
        except require("fastexcel", "excel").UnsupportedColumnTypeCombinationError as error:
            return "Duration" in str(error)

    def _filled_down(self, place: int, column: pa.Array) -> pa.Array:
        """Give each row of a merged cell the value that it shows."""
        merged = self.marks.merged.get(place + self.first_column, ())
        if not (spans := [(a - self.above, b - self.above) for a, b in merged if a >= self.above]):
            return column
        sources = list(range(self.height))
        for first, last in spans:
            for row in range(first, min(last + 1, self.height)):
                sources[row] = first
        return column.take(sources)

    def _set_aside(self, troubles: Mapping[tuple[int, int], str]) -> list[Fault]:
        counted = set(self.rows) if troubles else set()
        by_row = {
            row: f"cell {letters_of(place + self.first_column)}{row + self.above + 1} {problem}"
            for (row, place), problem in sorted(troubles.items(), reverse=True)
            if row in counted
        }
        self.rows = [row for row in self.rows if row not in by_row]
        return [self._fault(row, by_row[row]) for row in sorted(by_row)]

    def _fault(self, row: int, message: str) -> Fault:
        return Fault(message, self.label_of(row + self.above + 1))


def _narrowed(numbers: pa.Array) -> pa.Array:
    """Integers, if all are whole: a sheet does not tell the two apart."""
    is_whole = pc.and_(pc.equal(pc.trunc(numbers), numbers), pc.less(pc.abs(numbers), 2.0**53))
    return numbers.cast(pa.int64()) if pc.all(is_whole).as_py() else numbers


def _codes(numbers: pa.Array, templates: Mapping[int, str], above: int) -> pa.Array:
    """Codes as their format shows them: 501 in the format 00000 is 00501."""

    def shown(row: int, number: float | None) -> str | None:
        if row not in templates or number is None or number < 0 or number % 1:
            return None
        return as_code(int(number), templates[row])

    return pa.array(itertools.starmap(shown, enumerate(numbers.to_pylist(), above)), pa.string())


def _first_filled(readings: Iterable[pa.Array]) -> pa.Array:
    """Each cell from the first reading that has it; as JSON, if that leaves several types."""
    readings = list(readings)
    everything, used = readings[-1], []
    missing = pc.is_valid(everything)
    for reading in readings:
        if pc.any(pc.and_(missing, pc.is_valid(reading))).as_py():
            used.append(reading)
            missing = pc.and_(missing, pc.is_null(reading))
    if len({reading.type for reading in used}) <= 1:
        return pc.coalesce(*used) if used else everything
    cells = zip(*(reading.to_pylist() for reading in used), strict=True)
    chosen = (next((c for c in choices if c is not None), None) for choices in cells)
    return json_column(map(_day_if_midnight, chosen))


def _day_if_midnight(cell: Any) -> Any:
    return cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell


def _clock(length: timedelta | None) -> str | None:
    if length is None:
        return None
    milliseconds = round(length / timedelta(milliseconds=1))
    seconds, rest = divmod(abs(milliseconds), 1000)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return "-" * (milliseconds < 0) + clock + (f".{rest:03}" if rest else "")
