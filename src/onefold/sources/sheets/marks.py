"""What an .xlsx or .ods sheet says about its cells, and the library leaves out.

Parsing a sheet in Python is slow, so its bytes are first searched for anything of interest.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile, is_zipfile

from pydantic import TypeAdapter

ERROR = "holds an error value; fix its formula or clear it"
_UNCALCULATED = "holds a formula that was never calculated; open the workbook and save it"

_SPANS_ROWS = rb"mergeCell\s+ref=.[A-Z]+(\d+):[A-Z]+(?!\1\b)\d"
_LACKS_RESULT = rb"f>(?<!<f>)(?!\s*<(?:\w+:)?v>[^<])"
_CHUNK, _OVERLAP = 2**22, 200


@dataclass
class Marks:
    """Rows and columns count from 0."""

    merged: dict[int, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    """By column, the first and last row of each cell that spans several rows."""
    padded: dict[int, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    """By column and row, the width to which a format such as 00000 pads a number."""
    values: dict[int, dict[int, timedelta | None]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By column and row, the times of an .ods sheet, and None for each #N/A."""
    unsound: dict[tuple[int, int], str] = field(default_factory=dict)
    """By row and column, why a cell has no sound value."""


def marks_of(path: Path, sheet: str) -> Marks:
    if not is_zipfile(path):
        return Marks()
    with ZipFile(path) as book:
        read = _ods_marks if "content.xml" in book.namelist() else _xlsx_marks
        return read(book, sheet)


def _xlsx_marks(book: ZipFile, sheet: str) -> Marks:
    marks, part, widths = Marks(), _part_of(book, sheet), _padding_styles(book)
    if part not in book.namelist() or not (widths or _has(book, part, _SPANS_ROWS, _LACKS_RESULT)):
        return marks
    row = -1
    for tag, element in _parsed(book, part, "row", "mergeCell"):
        if tag == "mergeCell":
            first, _, last = element.get("ref", "").partition(":")
            top, column = _place(first)
            marks.merged[column].append((top, _place(last or first)[0]))
            continue
        # A row or a cell that does not name its place follows the one before it.
        row, column = int(element.get("r") or row + 2) - 1, -1
        for cell in element:
            column = _place(name)[1] if (name := cell.get("r")) else column + 1
            if width := widths.get(cell.get("s", "0")):
                marks.padded[column][row] = width
            held = {_local(child.tag): child.text for child in cell}
            # A formula that gives empty text has that type, and an empty value.
            if "f" in held and not held.get("v") and cell.get("t") not in ("str", "inlineStr"):
                marks.unsound[row, column] = _UNCALCULATED
    return marks


def _ods_marks(book: ZipFile, sheet: str) -> Marks:
    marks, top, length = Marks(), 0, TypeAdapter(timedelta)
    if not _has(book, "content.xml", b":formula=", b":time-value=", b":number-rows-spanned="):
        return marks
    for tag, element in _parsed(book, "content.xml", "table-row", "table"):
        if tag == "table":  # its rows have gone before it
            if _attributes(element).get("name") == sheet:
                break
            marks, top = Marks(), 0
            continue
        rows = range(top, top + int(_attributes(element).get("number-rows-repeated", 1)))
        top, left = rows.stop, 0
        for cell in element:
            said = _attributes(cell)
            columns = range(left, left + int(said.get("number-columns-repeated", 1)))
            left = columns.stop
            if not said.keys() & {"formula", "time-value", "number-rows-spanned"}:
                continue
            # The format has no type for errors, so LibreOffice adds one in its own namespace.
            types = [value for name, value in cell.items() if _local(name) == "value-type"]
            shown = "".join(cell.itertext()).strip()
            for row, column in product(rows, columns):
                if span := said.get("number-rows-spanned"):
                    marks.merged[column].append((row, row + int(span) - 1))
                if time := said.get("time-value"):
                    marks.values[column][row] = length.validate_python(time)
                elif "error" in types and shown == "#N/A":
                    marks.values[column][row] = None
                elif "error" in types:
                    marks.unsound[row, column] = ERROR
                elif "formula" in said and not types and not len(cell):
                    marks.unsound[row, column] = _UNCALCULATED
    return marks


def _has(book: ZipFile, part: str, *patterns: bytes) -> bool:
    text = b""
    with book.open(part) as xml:
        while chunk := xml.read(_CHUNK):
            text = text[-_OVERLAP:] + chunk
            if any(re.search(pattern, text) for pattern in patterns):
                return True
    return False


def _parsed(book: ZipFile, part: str, *tags: str) -> Iterator[tuple[str, Element]]:
    """Some elements of a large part, each held only until the next is asked for."""
    with book.open(part) as xml:
        for _, element in iterparse(xml):
            if (tag := _local(element.tag)) in tags:
                yield tag, element
                element.clear()


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attributes(element: Element) -> dict[str, str]:
    return {_local(name): value for name, value in element.items()}


def _elements(book: ZipFile, part: str, path: str) -> list[dict[str, str]]:
    found = fromstring(book.read(part)).findall(path) if part in book.namelist() else []
    return list(map(_attributes, found))


def _part_of(book: ZipFile, sheet: str) -> str:
    ids = {s["name"]: s.get("id") for s in _elements(book, "xl/workbook.xml", "*/{*}sheet")}
    targets = {r["Id"]: r["Target"] for r in _elements(book, "xl/_rels/workbook.xml.rels", "*")}
    target = targets.get(ids.get(sheet) or "", "")
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _padding_styles(book: ZipFile) -> dict[str, int]:
    widths = {
        each["numFmtId"]: len(each["formatCode"])
        for each in _elements(book, "xl/styles.xml", "{*}numFmts/*")
        if re.fullmatch("00+", each["formatCode"])
    }
    styles = enumerate(_elements(book, "xl/styles.xml", "{*}cellXfs/*"))
    return {str(i): widths[s["numFmtId"]] for i, s in styles if s.get("numFmtId") in widths}


def _place(name: str) -> tuple[int, int]:
    """The row and the column of a cell such as B12."""
    letters, column = name.rstrip("0123456789"), 0
    for letter in letters.upper():
        column = column * 26 + ord(letter) - 64
    return int(name[len(letters) :] or 0) - 1, column - 1
