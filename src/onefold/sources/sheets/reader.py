"""One sheet of a workbook: which sheet, where its header is, and where its records end."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from onefold.engine import Engine
from onefold.engine.sql import case
from onefold.engine.values import Kind, Value
from onefold.errors import Fault, listing, require, unknown
from onefold.sources import footers
from onefold.sources.contents import File
from onefold.sources.names import HEADER_ROWS, header_row, matching, trimmed_header
from onefold.sources.reader import Doubt, Reader, Scan, option_needed, refusal
from onefold.sources.sheets.cells import Cells
from onefold.sources.sheets.extents import far_corners
from onefold.sources.typed import ArrowReader

if TYPE_CHECKING:
    import pyarrow as pa

_HEAD_ROWS = 100


class _Header(NamedTuple):
    named: int
    """How many of the wanted names it has."""
    sheet: Any
    row: int
    cells: list[str]
    top_rows: list[list[str]]


def open_sheet(file: File, engine: Engine, wanted: Collection[str]) -> Reader:
    """The connector's sheet, else the visible one whose header has most of `wanted`."""
    path = file.unpacked(engine)
    with _reporting(file):
        far = far_corners(path)
        if None in far:
            raise refusal(file, _too_far("a sheet", far[None]))
        book = require("fastexcel", "excel").read_excel(path)
        names = _sheets(file, book)
        found = [_header_of(book, name, file, wanted) for name in names if name not in far]
    far_sheets = {name: far[name] for name in names if name in far}
    header = _chosen(file, [each for each in found if each], far_sheets, len(wanted))
    reader = _SheetReader(file, engine, path, book, header)
    if len(book.sheet_names) > 1 and not file.options.sheet:
        others = listing((name for name in book.sheet_names if name != header.sheet.name), 5)
        reader.notices.append(f"{file.label}: read the sheet {header.sheet.name!r}, not {others}")
    return reader


def _chosen(file: File, headers: Sequence[_Header], far: dict[str, str], wanted: int) -> _Header:
    is_named = bool(file.options.sheet)
    visible = [each for each in headers if is_named or each.sheet.visible == "visible"]
    most = max((each.named for each in visible), default=-1)
    if far and most < max(1, wanted):  # it may be the one that is meant
        sheet, corner = next(iter(far.items()))
        advice = ", or set the connector's 'sheet' to another" if visible else ""
        raise option_needed(file, _too_far(f"the sheet {sheet!r}", corner) + advice)
    hidden = [each.sheet.name for each in headers if each.named > most and most <= 0]
    if hidden:
        problem = f"only the hidden sheet {hidden[0]!r} fits"
        raise option_needed(file, f"{problem}; to read it, set the connector's 'sheet'")
    if not visible:
        raise refusal(file, "it holds no rows")
    best = [each for each in visible if each.named == most]
    if len(best) > 1:
        names = [each.sheet.name for each in best]
        advice = f"set the connector's 'sheet', or give discover {Path(file.label).name}#{names[0]}"
        raise refusal(file, f"the sheets {listing(names)} fit equally; {advice}")
    return best[0]


class _SheetReader(ArrowReader):
    def __init__(self, file: File, engine: Engine, path: Path, book: Any, header: _Header) -> None:
        options = file.options
        above = options.skip_rows if options.columns else header.row + 1
        with _reporting(file):
            cells = Cells(file, path, book, header.sheet, above)
        # The connector's columns count from column A, even if that is empty.
        names = options.columns[cells.first_column :] or trimmed_header(header.cells)
        super().__init__(file, engine, names, self._fetch)
        self.file, self.cells, self._top_rows = file, cells, header.top_rows
        self._skip_what_is_no_record()
        self.bad_rows += self._set_footer_aside() + cells.set_aside_wider_than(len(names))

    def top_rows(self) -> Sequence[Sequence[str]]:
        return self._top_rows

    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        """A time at midnight is a date, whatever the other cells of its column hold."""
        scan = super().scan(batch, names)
        for name, place in self.positions(names).items():
            if place in self.cells.timestamp_places:
                value = scan.values[name]
                is_day = f"ends_with({value.text}, 'T00:00:00')"
                kind = case([(is_day, f"CAST({Kind.DATE:d} AS SMALLINT)")], value.kind_sql)
                text = case([(is_day, f"left({value.text}, 10)")], value.text)
                scan.values[name] = Value(scan.layers.let(text, name), kind)
        return scan

    def faults(self, messages: dict[int, str]) -> list[Fault]:
        return [self.cells.fault_in_row(number - 1, text) for number, text in messages.items()]

    def _fetch(self, places: list[int]) -> pa.Table:
        with _reporting(self.file):
            table, faults = self.cells.read(places)
        self.bad_rows += faults
        return table

    def _skip_what_is_no_record(self) -> None:
        """A table's declared row of totals, and the header where it stands again."""
        cells, header = self.cells, footers.as_header(self.columns)
        skipped = cells.as_rows(cells.declared_totals())
        for row in cells.as_rows(cells.rows_that_start_with(self.columns)):
            if (names := footers.as_header(row.cells)) == header:
                skipped.append(row)
            elif sorted(names) == sorted(header):
                raise refusal(self.file, f"row {row.line}: {footers.REORDERED}")
        cells.leave_out(skipped)
        if skipped:
            self.notices.append(footers.skip_notice(self.file, skipped, "row"))

    def _set_footer_aside(self) -> list[Fault]:
        cells, stated = self.cells, self.file.options.skip_footer
        last = cells.as_rows(cells.rows[-footers.LAST_ROWS - (stated or 0) :])
        length = footers.footer_length(last, len(self.columns)) if stated is None else stated
        footer = last[max(0, len(last) - length) :]
        cells.leave_out(footer)
        if stated is not None:
            return []
        return [Doubt(footers.footer_doubt(length), cells.label_of(row.line)) for row in footer]


def _too_far(sheet: str, corner: str) -> str:
    return f"{sheet} reaches to {corner} and is almost empty; delete its stray far cells"


def _sheets(file: File, book: Any) -> list[str]:
    sheets: list[str] = book.sheet_names
    if not (name := file.options.sheet):
        return sheets
    if not (places := matching([name], sheets).get(name)):
        raise refusal(file, unknown("sheet", name, sheets))
    return [sheets[places[0]]]


def _header_of(book: Any, name: str, file: File, wanted: Collection[str]) -> _Header | None:
    # Rows are counted from the sheet's first, even if that is empty.
    sheet = book.load_sheet(
        name, header_row=None, skip_rows=0, dtypes="string", schema_sample_rows=1
    )
    top = sheet.to_arrow().slice(file.options.skip_rows, _HEAD_ROWS).to_pylist()
    rows = enumerate(([cell or "" for cell in row.values()] for row in top), file.options.skip_rows)
    if not (head := [(row, cells) for row, cells in rows if "".join(cells).strip()][:HEADER_ROWS]):
        return None
    top_rows = [cells for _, cells in head]
    place, named = header_row(top_rows, wanted)
    return _Header(named, sheet, *head[place], top_rows)


@contextmanager
def _reporting(file: File) -> Iterator[None]:
    unreadable = require("fastexcel", "excel").FastExcelError
    damaged = (unreadable, BadZipFile, ParseError, ValueError, KeyError, zlib.error)
    try:
        yield
    except BaseException as error:
        # The library panics on some damage, with an exception that no module exports.
        if not isinstance(error, damaged) and type(error).__name__ != "PanicException":
            raise
        raise refusal(file, f"is not a readable workbook ({_cause(file, error)})") from error


def _cause(file: File, error: BaseException) -> str:
    """Many programs give the name of a workbook to a web page or to text."""
    start = next(file.chunks(), b"")[:1024].lstrip()
    if start.startswith((b"<", b"MIME-Version")):
        return "it is HTML or XML; open it in a spreadsheet, and save it as .xlsx or .csv"
    if start and b"\0" not in start and not start.startswith(b"PK"):
        return "it is text; set the connector's 'format' to csv"
    is_zipped, should_be = start.startswith(b"PK"), not file.label.lower().endswith(".xls")
    if is_zipped != should_be and (kind := file.true_kind()):
        return kind
    return str(error).partition("\n")[0]
