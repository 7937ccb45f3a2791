"""One sheet of a workbook."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from onefold.engine import Engine
from onefold.errors import listing, require, unknown
from onefold.sources.files import FileSource
from onefold.sources.names import HEADER_ROWS, header_row, matching
from onefold.sources.reader import Reader, refusal
from onefold.sources.typed import table_reader

if TYPE_CHECKING:
    import pyarrow as pa


def open_sheet(file: FileSource, engine: Engine, wanted: Collection[str]) -> Reader:
    """The sheet that the connector names, else the one whose header has most of `wanted`."""
    fastexcel = require("fastexcel", "excel")
    options = file.options
    try:
        book = fastexcel.read_excel(file.path)
        sheets = book.sheet_names
        if options.sheet:
            if not (places := matching([options.sheet], sheets).get(options.sheet)):
                raise refusal(file, unknown("sheet", options.sheet, sheets))
            sheets = [sheets[places[0]]]
        found = {}
        for sheet in sheets:
            top = book.load_sheet(
                sheet,
                header_row=None,
                skip_rows=options.skip_rows,
                n_rows=5 * HEADER_ROWS,
                dtypes="string",
            )
            rows = [[cell or "" for cell in row.values()] for row in top.to_arrow().to_pylist()]
            if rows:
                place, named = header_row(rows, wanted)
                found[sheet] = (named, place, rows[place])
        best = [sheet for sheet in found if found[sheet][0] == max(f[0] for f in found.values())]
        if len(best) != 1:
            problem = f"the sheets {listing(best)} fit equally" if best else "it holds no rows"
            raise refusal(file, f"{problem}; set the connector's 'sheet'")
        _, place, header = found[best[0]]
        above = options.skip_rows + (0 if options.columns else place + 1)
        body = book.load_sheet(best[0], header_row=None, skip_rows=above, schema_sample_rows=None)
        names = options.columns or [cell.strip() for cell in header]
        return table_reader(file, engine, _tidy(body.to_arrow(), list(names)))
    except fastexcel.FastExcelError as error:
        raise refusal(file, f"is not a readable workbook ({str(error).splitlines()[0]})") from error


def _tidy(cells: pa.RecordBatch, names: list[str]) -> pa.Table:
    """Trim text, narrow numbers and dates that a sheet does not tell apart, drop empty rows."""
    import pyarrow as pa
    import pyarrow.compute as pc

    columns, filled = [], pa.array([False] * len(cells), pa.bool_())
    for column in cells.columns[: len(names)]:
        if pa.types.is_string(column.type):
            column = pc.utf8_trim_whitespace(column)
            column = pc.if_else(pc.equal(column, ""), None, column)
        elif pa.types.is_floating(column.type):
            is_whole = pc.and_(pc.equal(pc.trunc(column), column), pc.less(pc.abs(column), 2.0**53))
            column = column.cast(pa.int64()) if pc.all(is_whole).as_py() else column
        elif pa.types.is_timestamp(column.type):
            is_day = pc.equal(pc.floor_temporal(column, unit="day"), column)
            column = column.cast(pa.date32()) if pc.all(is_day).as_py() else column
        columns.append(column)
        filled = pc.or_(filled, pc.is_valid(column))
    return pa.Table.from_arrays(columns, names=names[: len(columns)]).filter(filled)
