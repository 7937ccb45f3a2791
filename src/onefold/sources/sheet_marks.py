"""What an .xlsx sheet says about its cells beside their values, which the library leaves out."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

_CHUNK = 2**22
_PLACE = rb"([A-Z]+)(\d+)"
_MERGED = re.compile(rb'mergeCell ref="%b:%b"' % (_PLACE, _PLACE))
_CELL = rb'<(?:\w+:)?c (?=[^>]*\br="%b")' % _PLACE
# A formula that gives empty text has that type, and an empty value.
_UNCALCULATED = re.compile(
    _CELL + rb'(?![^>]*\bt="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


@dataclass
class Marks:
    """Rows and columns count from 0."""

    merged: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    """By column, the first and last row of each cell that spans several rows."""
    padded: dict[int, dict[int, int]] = field(default_factory=dict)
    """By column and row, the width to which a format such as 00000 pads a number."""
    uncalculated: list[tuple[int, int]] = field(default_factory=list)


def marks_of(path: Path, sheet: str) -> Marks:
    marks = Marks()
    if not zipfile.is_zipfile(path):
        return marks
    with zipfile.ZipFile(path) as book:
        if not (part := _part_of(book, sheet)):
            return marks
        widths = _padding_styles(book)
        styled = re.compile(_CELL + rb'[^>]*\bs="(%b)"' % b"|".join(widths))
        for rows in _whole_rows(book, part):
            for column, first, _, last in _MERGED.findall(rows):
                marks.merged.setdefault(_index(column), []).append((int(first) - 1, int(last) - 1))
            for column, row in _UNCALCULATED.findall(rows) if b"<f" in rows else ():
                marks.uncalculated.append((int(row) - 1, _index(column)))
            for column, row, style in styled.findall(rows) if widths else ():
                marks.padded.setdefault(_index(column), {})[int(row) - 1] = widths[style]
    return marks


def _elements(book: zipfile.ZipFile, part: str, path: str) -> list[dict[str, str]]:
    """The attributes of some elements, by their names without a namespace."""
    found = ElementTree.fromstring(book.read(part)).findall(path) if part in book.namelist() else []
    return [{key.rpartition("}")[2]: value for key, value in e.items()} for e in found]


def _part_of(book: zipfile.ZipFile, sheet: str) -> str | None:
    ids = {s["name"]: s.get("id") for s in _elements(book, "xl/workbook.xml", "*/{*}sheet")}
    targets = {r["Id"]: r["Target"] for r in _elements(book, "xl/_rels/workbook.xml.rels", "*")}
    target = targets.get(ids.get(sheet) or "")
    return target and (target[1:] if target.startswith("/") else f"xl/{target}")


def _padding_styles(book: zipfile.ZipFile) -> dict[bytes, int]:
    widths = {
        each["numFmtId"]: len(each["formatCode"])
        for each in _elements(book, "xl/styles.xml", "{*}numFmts/*")
        if re.fullmatch("00+", each["formatCode"])
    }
    styles = enumerate(_elements(book, "xl/styles.xml", "{*}cellXfs/*"))
    return {b"%d" % i: widths[s["numFmtId"]] for i, s in styles if s.get("numFmtId") in widths}


def _whole_rows(book: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """A sheet's XML in pieces that cut no cell."""
    rest = b""
    with book.open(part) as xml:
        while chunk := xml.read(_CHUNK):
            rows, end, rest = (rest + chunk).rpartition(b"row>")
            yield rows + end
    yield rest


def _index(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])) - 1
