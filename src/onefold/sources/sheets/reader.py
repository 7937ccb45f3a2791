"""One sheet of a workbook: which sheet, and where its header is."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from onefold.engine import Engine
from onefold.errors import Fault, listing, require, unknown
from onefold.sources.contents import File
from onefold.sources.names import HEADER_ROWS, header_row, matching, trimmed_header
from onefold.sources.reader import Reader, refusal
from onefold.sources.sheets.cells import Cells
from onefold.sources.typed import ArrowReader

if TYPE_CHECKING:
    import pyarrow as pa

_HEAD_ROWS = 100


class _Header(NamedTuple):
    merit: tuple[int, bool]
    sheet: Any
    row: int
    cells: list[str]


def open_sheet(file: File, engine: Engine, wanted: Collection[str]) -> Reader:
    """The sheet that the connector names, else the one whose header has most of `wanted`."""
    with _reporting(file):
        book = require("fastexcel", "excel").read_excel(file.path)
        found = [_header_of(book, name, file, wanted) for name in _sheets(file, book)]
    if not (filled := [each for each in found if each]):
        raise refusal(file, "it holds no rows")
    merit = max(each.merit for each in filled)
    best = [each for each in filled if each.merit == merit]
    if len(best) > 1:
        names = [each.sheet.name for each in best]
        advice = f"set the connector's 'sheet', or give discover {file.path.name}#{names[0]}"
        raise refusal(file, f"the sheets {listing(names)} fit equally; {advice}")
    _, sheet, row, header = best[0]
    options = file.options
    above = options.skip_rows if options.columns else row + 1
    with _reporting(file):
        cells = Cells(file, book, sheet, above)
    if options.columns:  # these count from column A, even if that is empty
        names = list(options.columns[cells.first_column :])
    else:
        names = trimmed_header(header)
    return _SheetReader(file, engine, names, cells)


class _SheetReader(ArrowReader):
    def __init__(self, file: File, engine: Engine, names: list[str], cells: Cells) -> None:
        super().__init__(file, engine, names, self._fetch)
        self.file = file
        self.cells = cells
        self.bad_rows += cells.set_aside_wider_than(len(names))

    def _fetch(self, places: list[int]) -> pa.Table:
        with _reporting(self.file):
            table, faults = self.cells.read(places)
        self.bad_rows += faults
        return table

    def faults(self, messages: dict[int, str]) -> list[Fault]:
        return [self.cells.fault_in_row(number - 1, text) for number, text in messages.items()]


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
    place, named = header_row([cells for _, cells in head], wanted)
    return _Header((named, sheet.visible == "visible"), sheet, *head[place])


@contextmanager
def _reporting(file: File) -> Iterator[None]:
    unreadable = require("fastexcel", "excel").FastExcelError
    damaged = (unreadable, BadZipFile, ParseError, ValueError, zlib.error)
    try:
        yield
    except BaseException as error:
        # The library panics on some damage, with an exception that no module exports.
        if not isinstance(error, damaged) and type(error).__name__ != "PanicException":
            raise
        gist = str(error).partition("\n")[0]
        raise refusal(file, f"is not a readable workbook ({gist})") from error
