"""Find the sheets that a stray far cell makes too large to load.

The library takes 32 bytes for each cell up to the last filled row and column, empty or not.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile, is_zipfile

from onefold.sources.sheets import parts

_FREE_CELLS = 4_000_000
_CELLS_PER_FILLED = 100

_MAY_BE_FAR = rb"r=.(?:[A-Z]{2}|[A-Z]\d{6})"
_FILLED_CELL = re.compile(rb"""r=["']([A-Z]+)(\d+)["'][^>/]*>(?!\s*</)""")
_ODS_TAG = re.compile(rb"<\w+:(table|table-row|table-cell|covered-table-cell)((?: [^>]*)?)/?>")
_XLSB_EXTENT = re.compile(rb"\x94\x01\x10.{4}(.{4}).{4}(.{4})", re.DOTALL)
_XLSB_CELL_BYTES = 10


class Extent(NamedTuple):
    rows: int
    columns: int
    filled: int

    @property
    def is_too_large(self) -> bool:
        return self.rows * self.columns > max(_FREE_CELLS, _CELLS_PER_FILLED * self.filled)

    @property
    def corner(self) -> str:
        return f"{parts.letters_of(self.columns - 1)}{self.rows}"


def far_corners(path: Path) -> dict[str | None, str]:
    """The last cell of each such sheet, by its name; by None if it cannot be passed over."""
    if not is_zipfile(path):  # an .xls has at most 256 columns and 65,536 rows
        return {}
    with ZipFile(path) as book:
        extents: list[tuple[str | None, Extent]]
        if "content.xml" in book.namelist():
            extents = [(None, extent) for extent in _ods_extents(book)]
        elif "xl/workbook.bin" in book.namelist():
            extents = [(None, extent) for extent in _xlsb_extents(book)]
        else:
            named = parts.sheet_parts(book).items()
            extents = [(name, _xlsx_extent(book, part)) for name, part in named]
    return {name: extent.corner for name, extent in extents if extent.is_too_large}


def _xlsx_extent(book: ZipFile, part: str) -> Extent:
    rows = filled = 0
    columns: set[bytes] = set()
    for text in parts.chunks(book, part) if parts.has(book, part, _MAY_BE_FAR) else ():
        if cells := _FILLED_CELL.findall(text):
            letters, numbers = zip(*cells, strict=True)
            columns.update(letters)
            rows, filled = max(rows, *map(int, set(numbers))), filled + len(cells)
    width = max((parts.place_of(each.decode())[1] + 1 for each in columns), default=0)
    return Extent(rows, width, filled)


def _ods_extents(book: ZipFile) -> Iterator[Extent]:
    extent, row, column = Extent(0, 0, 0), 0, 0
    for text in parts.chunks(book, "content.xml"):
        for tag, said in _ODS_TAG.findall(text):
            repeated = re.search(rb"-repeated=.(\d+)", said)
            count = int(repeated[1]) if repeated else 1
            if tag == b"table":
                yield extent
                extent, row = Extent(0, 0, 0), 0
            elif tag == b"table-row":
                row, column = row + count, 0
            else:
                column += count
                if b"value-type=" in said:
                    extent = Extent(row, max(column, extent.columns), extent.filled + 1)
    yield extent


def _xlsb_extents(book: ZipFile) -> Iterator[Extent]:
    """As each sheet declares it at its start."""
    for part in book.infolist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.bin", part.filename):
            with book.open(part) as sheet:
                declared = _XLSB_EXTENT.search(sheet.read(1024))
            if declared:
                last_row, last_column = struct.unpack("<II", declared[1] + declared[2])
                yield Extent(last_row + 1, last_column + 1, part.file_size // _XLSB_CELL_BYTES)
