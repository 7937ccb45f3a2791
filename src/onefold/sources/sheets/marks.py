"""What an .xlsx or .ods sheet says about its cells, and the library leaves out.

Parsing a sheet in Python is slow, so its bytes are first searched for anything of interest.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import product
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import msgspec

from onefold.sources.sheets import parts
from onefold.sources.sheets.codes import code_template

ERROR = "holds an error value; fix its formula or clear it"
_UNCALCULATED = "holds a formula that was never calculated; open the workbook and save it"

_SPANS_ROWS = rb"mergeCell\s+ref=.[A-Z]+(\d+):[A-Z]+(?!\1\b)\d"
_LACKS_RESULT = rb"f>(?<!<f>)(?!\s*<(?:\w+:)?v>[^<])"


@dataclass
class Marks:
    """Rows and columns count from 0."""

    merged: dict[int, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    """By column, the first and last row of each cell that spans several rows."""
    codes: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """By column and row, the template of a format such as 00000."""
    values: dict[int, dict[int, timedelta | None]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By column and row, the times of an .ods sheet, and None for each #N/A."""
    unsound: dict[tuple[int, int], str] = field(default_factory=dict)
    """By row and column, why a cell has no sound value."""
    totals: list[int] = field(default_factory=list)
    """The rows that a table declares to be its totals."""


def marks_of(path: Path, sheet: str) -> Marks:
    if not is_zipfile(path):
        return Marks()
    with ZipFile(path) as book:
        read = _ods_marks if "content.xml" in book.namelist() else _xlsx_marks
        return read(book, sheet)


def _xlsx_marks(book: ZipFile, sheet: str) -> Marks:
    if not (part := parts.sheet_parts(book).get(sheet)):
        return Marks()
    marks, codes = Marks(totals=_totals_rows(book, part)), _code_styles(book)
    if not codes and not parts.has(book, part, _SPANS_ROWS, _LACKS_RESULT):
        return marks
    row = -1
    for tag, element in parts.parsed(book, part, "row", "mergeCell"):
        if tag == "mergeCell":
            first, _, last = element.get("ref", "").partition(":")
            top, column = parts.place_of(first)
            marks.merged[column].append((top, parts.place_of(last or first)[0]))
            continue
        # A row or a cell that does not name its place follows the one before it.
        row, column = int(element.get("r") or row + 2) - 1, -1
        for cell in element:
            column = parts.place_of(name)[1] if (name := cell.get("r")) else column + 1
            if code := codes.get(cell.get("s", "0")):
                marks.codes[column][row] = code
            held = {parts.local(child.tag): child.text for child in cell}
            # A formula that gives empty text has that type, and an empty value.
            if "f" in held and not held.get("v") and cell.get("t") not in ("str", "inlineStr"):
                marks.unsound[row, column] = _UNCALCULATED
    return marks


def _ods_marks(book: ZipFile, sheet: str) -> Marks:
    marks, top = Marks(), 0
    if not parts.has(book, "content.xml", b":formula=", b":time-value=", b":number-rows-spanned="):
        return marks
    for tag, element in parts.parsed(book, "content.xml", "table-row", "table"):
        if tag == "table":  # its rows have gone before it
            if parts.attributes(element).get("name") == sheet:
                break
            marks, top = Marks(), 0
            continue
        rows = range(top, top + int(parts.attributes(element).get("number-rows-repeated", 1)))
        top, left = rows.stop, 0
        for cell in element:
            said = parts.attributes(cell)
            columns = range(left, left + int(said.get("number-columns-repeated", 1)))
            left = columns.stop
            if not said.keys() & {"formula", "time-value", "number-rows-spanned"}:
                continue
            # The format has no type for errors, so LibreOffice adds one in its own namespace.
            types = [value for name, value in cell.items() if parts.local(name) == "value-type"]
            shown = "".join(cell.itertext()).strip()
            for row, column in product(rows, columns):
                if span := said.get("number-rows-spanned"):
                    marks.merged[column].append((row, row + int(span) - 1))
                if time := said.get("time-value"):
                    marks.values[column][row] = msgspec.convert(time, timedelta)
                elif "error" in types and shown == "#N/A":
                    marks.values[column][row] = None
                elif "error" in types:
                    marks.unsound[row, column] = ERROR
                elif "formula" in said and not types and not len(cell):
                    marks.unsound[row, column] = _UNCALCULATED
    return marks


def _code_styles(book: ZipFile) -> dict[str, str]:
    formats = parts.elements(book, "xl/styles.xml", "{*}numFmts/*")
    codes = {each["numFmtId"]: code_template(each["formatCode"]) for each in formats}
    styles = enumerate(parts.elements(book, "xl/styles.xml", "{*}cellXfs/*"))
    return {str(i): code for i, style in styles if (code := codes.get(style.get("numFmtId", "")))}


def _totals_rows(book: ZipFile, part: str) -> list[int]:
    related = (each for each in parts.related(book, part).values() if "/tables/" in each)
    tables = (table for each in related for table in parts.elements(book, each, "."))
    ends = (table["ref"] for table in tables if table.get("totalsRowCount", "0") != "0")
    return [parts.place_of(end.rpartition(":")[2])[0] for end in ends]
