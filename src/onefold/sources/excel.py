"""One sheet of a workbook: which sheet, and where its header is."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.errors import Fault, listing, require, unknown
from onefold.sources.files import FileSource
from onefold.sources.names import HEADER_ROWS, header_row, matching, trimmed_header
from onefold.sources.reader import Reader, refusal
from onefold.sources.sheet_cells import Cells
from onefold.sources.typed import ArrowReader

if TYPE_CHECKING:
    import pyarrow as pa

_HEAD_ROWS = 100


def open_sheet(file: FileSource, engine: Engine, wanted: Collection[str]) -> Reader:
    """The sheet that the connector names, else the one whose header has most of `wanted`."""
    with _reporting(file):
        book = require("fastexcel", "excel").read_excel(file.path)
        found = {}
        for name in _sheets(file, book):
            # Rows are counted from the sheet's first, even if that is empty.
            sheet = book.load_sheet(
                name, header_row=None, skip_rows=0, dtypes="string", schema_sample_rows=1
            )
            if head := _head(sheet, file.options.skip_rows):
                place, named = header_row(list(head.values()), wanted)
                found[name] = (
                    (named, sheet.visible == "visible"),
                    sheet,
                    *list(head.items())[place],
                )
    if not found:
        raise refusal(file, "it holds no rows")
    best = [name for name in found if found[name][0] == max(each[0] for each in found.values())]
    if len(best) > 1:
        advice = f"set the connector's 'sheet', or give discover {file.path.name}#{best[0]}"
        raise refusal(file, f"the sheets {listing(best)} fit equally; {advice}")
    _, sheet, row, header = found[best[0]]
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
    def __init__(self, file: FileSource, engine: Engine, names: list[str], cells: Cells) -> None:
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


def _sheets(file: FileSource, book: Any) -> list[str]:
    sheets: list[str] = book.sheet_names
    if not (name := file.options.sheet):
        return sheets
    if not (places := matching([name], sheets).get(name)):
        raise refusal(file, unknown("sheet", name, sheets))
    return [sheets[places[0]]]


def _head(sheet: Any, skipped: int) -> dict[int, list[str]]:
    """The first rows that hold anything, by their place in the sheet."""
    top = sheet.to_arrow().slice(skipped, _HEAD_ROWS).to_pylist()
    rows = enumerate(([cell or "" for cell in row.values()] for row in top), skipped)
    return dict([(place, row) for place, row in rows if "".join(row).strip()][:HEADER_ROWS])


@contextmanager
def _reporting(file: FileSource) -> Iterator[None]:
    try:
        yield
    except require("fastexcel", "excel").FastExcelError as error:
        raise refusal(file, f"is not a readable workbook ({str(error).splitlines()[0]})") from error
