"""A sheet's cells, each with its own type.

The library gives a column one type, and rounds a number that it turns into text. So a column is
read in several ways, and each cell is taken from the one that is exact for it.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from onefold.errors import Fault, require
from onefold.sources.contents import File
from onefold.sources.frames import json_column
from onefold.sources.sheets.marks import ERROR, marks_of

if TYPE_CHECKING:
    import pyarrow as pa

_DAY = 86_400_000
_EARLY = 2000 * _DAY
"""A length of time up to this looks like a date before 1906."""
_EXACT = 10**15
"""A spreadsheet keeps 15 digits of a number."""


class Cells:
    """The rows of a loaded `sheet` from the one with the index `above`, bar the empty ones."""

    def __init__(self, file: File, book: Any, sheet: Any, above: int) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        self.file, self.book, self.name, self.above = file, book, sheet.name, above
        self.marks = marks_of(file.path, sheet.name)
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

    def fault_in_row(self, place: int, message: str) -> Fault:
        return self._fault(self.rows[place], message)

    def set_aside_wider_than(self, width: int) -> list[Fault]:
        import pyarrow.compute as pc

        problem = "is filled, and its column has no name; name the column or clear the cell"
        return self._set_aside(
            {
                (row, place): problem
                for place in range(width, len(self.texts))
                for row in pc.indices_nonzero(pc.is_valid(self.texts[place])).to_pylist()
            }
        )

    def read(self, places: list[int]) -> tuple[pa.Table, list[Fault]]:
        """Some columns, without the rows where one of their cells has no sound value."""
        import pyarrow as pa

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
        import pyarrow as pa
        import pyarrow.compute as pc

        texts = self.texts[place]
        # Only numbers and booleans read as booleans, and text such as 007 does not.
        is_flag = pc.and_(pc.is_valid(flags), pc.is_in(texts, pa.array(["true", "false"])))
        numbers = pc.if_else(pc.and_not(pc.is_valid(flags), is_flag), numbers, None)
        is_long = pc.and_(pc.greater_equal(pc.abs(numbers), _EXACT), pc.less(pc.abs(numbers), 1e25))
        for row in pc.indices_nonzero(is_long).to_pylist():
            troubles[row, place] = "has over 15 digits, and a sheet loses the rest; use text"
        typed = [_narrowed(numbers), pc.if_else(is_flag, flags, None)]
        if widths := self.marks.padded.get(place + self.first_column):
            typed.insert(0, _zero_padded(numbers, widths, self.above))
        if pc.any(pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d \d\d:")).as_py():
            typed += self._times(place, troubles)
        return _first_filled([*typed, texts])

    def _times(self, place: int, troubles: dict[tuple[int, int], str]) -> list[pa.Array]:
        """Times of day and lengths of time as text; dates, with their time if any has one."""
        import pyarrow as pa
        import pyarrow.compute as pc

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
        by_row = {
            row: f"cell {_letters(place + self.first_column)}{row + self.above + 1} {problem}"
            for (row, place), problem in sorted(troubles.items(), reverse=True)
        }
        self.rows = [row for row in self.rows if row not in by_row]
        return [self._fault(row, by_row[row]) for row in sorted(by_row)]

    def _fault(self, row: int, message: str) -> Fault:
        return Fault(message, f"{self.file.label}, sheet {self.name!r}, row {row + self.above + 1}")


def _narrowed(numbers: pa.Array) -> pa.Array:
    """Integers, if all are whole: a sheet does not tell the two apart."""
    import pyarrow as pa
    import pyarrow.compute as pc

    is_whole = pc.and_(pc.equal(pc.trunc(numbers), numbers), pc.less(pc.abs(numbers), 2.0**53))
    return numbers.cast(pa.int64()) if pc.all(is_whole).as_py() else numbers


def _zero_padded(numbers: pa.Array, widths: Mapping[int, int], above: int) -> pa.Array:
    """Codes as their format shows them: 501 in the format 00000 is 00501."""
    import pyarrow as pa

    return pa.array(
        (
            f"{int(x):0{widths[row]}}" if row in widths and x is not None and x % 1 == 0 else None
            for row, x in enumerate(numbers.to_pylist(), above)
        ),
        pa.string(),
    )


def _first_filled(readings: Iterable[pa.Array]) -> pa.Array:
    """Each cell from the first reading that has it; as JSON, if that leaves several types."""
    import pyarrow.compute as pc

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
    return json_column(next((c for c in choices if c is not None), None) for choices in cells)


def _clock(length: timedelta | None) -> str | None:
    if length is None:
        return None
    milliseconds = round(length / timedelta(milliseconds=1))
    seconds, rest = divmod(abs(milliseconds), 1000)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return "-" * (milliseconds < 0) + clock + (f".{rest:03}" if rest else "")


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
