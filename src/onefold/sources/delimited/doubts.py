"""Judge the rows that Python has parsed: which are no records, and which are bad."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from onefold.errors import Fault, counted
from onefold.sources import footers
from onefold.sources.contents import File
from onefold.sources.delimited.header import Header
from onefold.sources.delimited.parsing import STRAY, UNCLOSED
from onefold.sources.footers import Row, look_of
from onefold.sources.names import folded
from onefold.sources.reader import Doubt, option_needed, refusal

_ESCAPED = (
    "a quote follows a backslash; if that makes it text, set the connector's 'escape' to '\\', "
    'and if not, to ""'
)
_SWALLOWING = (
    "a quote opens here, but each line has as many cells as the header without it; set the "
    "connector's 'quote' to \"\" if no cell is quoted, or to '\"' if some are"
)
_BROKEN = (
    "this looks like a part of a row that a line break has cut, or a note; quote a cell that has "
    "several lines, or set the connector's 'short_rows' to true if rows may lack their last cells"
)
_CUT = (
    "the file ends in the middle of this row, so it may have been cut off; if the row is whole, "
    "end its line or set the connector's 'short_rows' to true"
)
_WITH_OPTION = (UNCLOSED, STRAY, _ESCAPED, _BROKEN, _CUT)


class Judge:
    """Takes a file's rows in order, and gives back its records."""

    def __init__(self, file: File, header: Header) -> None:
        self.file = file
        self.header = header
        self.bad_rows: list[Fault] = []
        self.skipped: list[Row] = []
        self.is_ragged = file.options.short_rows
        """Whether rows lack their last cells by habit."""
        self.has_quoting = file.options.quote is not None or header.dialect.delimiter not in "\t|"
        """Whether cells are known to be quoted. In a dump with tabs or bars a quote may be text."""
        self._waiting: list[Row] = []
        self._above: Row | None = None

    @cached_property
    def _names(self) -> list[str]:
        return footers.as_header(self.header.names)

    @cached_property
    def _telling_names(self) -> set[str]:
        """A row whose second cell is one of these may be the header again."""
        return set(self._names) if sum(map(bool, self._names)) > 1 else set()

    def take(self, rows: Iterable[Row]) -> list[Row]:
        """The last few are held back, since they may be a footer or the start of a broken row."""
        rows = list(filter(self._may_be_record, rows))
        if not self.has_quoting:
            self._refuse_swallowing(rows)
        self._waiting += map(self._checked, rows)
        ready = len(self._waiting) - footers.LAST_ROWS - (self.file.options.skip_footer or 0)
        self._learn_habit()
        least = max(0, ready - footers.LAST_ROWS)
        while ready > least and not self.is_ragged and self._is_short(self._waiting[ready - 1]):
            ready -= 1
        return self._records(ready) if ready > 0 else []

    def flush(self) -> list[Row]:
        """What was held back, now that more records follow."""
        return self._records(len(self._waiting))

    def finish(self, unended_line: int | None) -> list[Row]:
        """What was held back, at the end of the file, whose last line may lack its end."""
        waiting, stated = self._waiting, self.file.options.skip_footer
        if stated is None and waiting and footers.may_end_a_footer(waiting[-1]):
            self._refuse_without_the_rows_above(waiting[-1])
        length = footers.footer_length(waiting, self.header.width) if stated is None else stated
        end = max(0, len(waiting) - length)
        self._waiting, footer = waiting[:end], waiting[end:]
        last = self._waiting[-1] if self._waiting else None
        if last and last.last_line == unended_line and self._is_short(last) and not self.is_ragged:
            self._waiting[-1] = last._replace(fault=_CUT)
        records = self.flush()
        if stated is None:
            message = footers.footer_doubt(length)
            self.bad_rows += [Doubt(message, self.file.label, row.line) for row in footer]
        return records

    def _may_be_record(self, row: Row) -> bool:
        cells = row.cells
        if row.is_empty:
            return False
        is_header = False
        if len(cells) > 1 and folded(cells[1]) in self._telling_names:
            names = footers.as_header(cells)
            is_header = names == self._names
            if not is_header and sorted(names) == sorted(self._names):
                raise refusal(self.file, footers.REORDERED, row.line)
        if is_header or (not row.fault and footers.is_row_count(cells)):
            self.skipped.append(row)
            return False
        return True

    def _checked(self, row: Row) -> Row:
        """The row with its fault. One that may hide other rows cannot be skipped."""
        cells, width, fault = row.cells, self.header.width, row.fault
        if not fault and len(cells) == width:
            return row
        if self._is_short(row) and not self.file.options.short_rows:
            self._refuse_without_the_rows_above(row)
        if fault == UNCLOSED:
            message = _ESCAPED if self._has_escape(row) else UNCLOSED
            raise option_needed(self.file, message, row.line)
        if self._has_escape(row):
            fault = _ESCAPED
        elif not fault and len(cells) > width and "".join(cells[len(self.header.names) :]).strip():
            fault = (
                f"this row has {counted(len(cells), 'cell')}, and the header has {width}; "
                f"quote a cell that holds {self.header.dialect.delimiter!r}"
            )
        return row._replace(fault=fault) if fault else row

    def _refuse_without_the_rows_above(self, row: Row) -> None:
        """Rows that were appended to a file are not enough to judge a doubtful one by."""
        if self.file.start and self.header.width > 1:
            raise refusal(self.file, "only the whole file tells if this is a record", row.line)

    def _has_escape(self, row: Row) -> bool:
        """Whether a row is irregular, and a quoted cell of it may end or go on after a `\\`."""
        if self.file.options.escape is not None:
            return False
        if row.fault:
            return any(cell.endswith("\\") or '\\"' in cell for cell in row.cells)
        is_cut = any(cell.endswith("\\") for cell in row.cells)
        return is_cut and any(cell.endswith('"') for cell in row.cells)

    def _refuse_swallowing(self, rows: Sequence[Row]) -> None:
        """Unless some row needs its quotes, those that hide a delimiter may be text."""
        delimiter, first = self.header.dialect.delimiter, None
        for row in rows:
            text = delimiter.join(row.cells)
            if not row.fault and (text.count(delimiter) >= len(row.cells) or "\n" in text):
                if any(line.count(delimiter) != self.header.width - 1 for line in text.split("\n")):
                    self.has_quoting = True
                    return
                first = first or row
        if first and not self.header.dialect.escape:
            raise option_needed(self.file, _SWALLOWING, first.line)

    def _is_short(self, row: Row) -> bool:
        return len(row.cells) < len(self.header.names) and not row.fault

    def _learn_habit(self) -> None:
        """A file is ragged if line breaks do not explain its short rows, or most rows are alike."""
        rows = self._waiting
        if self.is_ragged or (short := sum(map(self._is_short, rows))) < 2:
            return
        doubted = len(set(self._doubted(rows)))
        are_alike = short > max(4, len(rows) / 2) and len({look_of(r.cells[0]) for r in rows}) == 1
        self.is_ragged = are_alike or short - doubted >= max(2, doubted / 4)

    def _records(self, count: int) -> list[Row]:
        rows, self._waiting = self._waiting[:count], self._waiting[count:]
        doubted = set() if self.is_ragged else set(self._doubted(rows))
        records = []
        for row in rows:
            if fault := _BROKEN if row.line in doubted else row.fault:
                kind = Doubt if fault in _WITH_OPTION else Fault
                self.bad_rows.append(kind(fault, self.file.label, row.line))
            else:
                records.append(row)
        self._above = records[-1] if records else self._above
        return records

    def _doubted(self, rows: Sequence[Row]) -> Iterator[int]:
        """The lines of the short rows that make one row together, or that are a stray text."""
        above, place = self._above, 0
        while place < len(rows):
            row, parts = rows[place], self._parts(rows, place)
            if parts:
                yield from (part.line for part in parts)
            elif len(row.cells) == 1 and self._is_short(row) and _is_stray(row, above):
                yield row.line
            else:
                above = row
            place += len(parts) or 1

    def _parts(self, rows: Sequence[Row], start: int) -> Sequence[Row]:
        """The short rows from `start` that would be one full row without their line breaks."""
        end, cells = start, 1
        while end < len(rows) and cells < self.header.width and self._is_short(rows[end]):
            end, cells = end + 1, cells + len(rows[end].cells) - 1
            if end - start > footers.LAST_ROWS:
                return ()
        if cells != self.header.width or end - start < 2:
            return ()
        first, second = (look_of(row.cells[0]) for row in rows[start : start + 2])
        _, has_digits, has_spaces = first
        are_both_keys = first == second and has_digits and not has_spaces
        return () if are_both_keys else rows[start:end]


def _is_stray(row: Row, above: Row | None) -> bool:
    """Whether a lone cell is text that no record would start with."""
    has_letters, has_digits, has_spaces = look = look_of(row.cells[0])
    is_unlike = above is not None and look != look_of(above.cells[0])
    if has_letters:
        return has_spaces or is_unlike
    return is_unlike and not has_digits
