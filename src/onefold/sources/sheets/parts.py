"""The XML parts of a zipped workbook."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

_CHUNK = 2**22


def chunks(book: ZipFile, part: str) -> Iterator[bytes]:
    """A large part's bytes, cut only before a row, so that a search misses nothing."""
    rest = b""
    with book.open(part) as xml:
        while chunk := xml.read(_CHUNK):
            text = rest + chunk
            end = text.rfind(b"row>") + len(b"row>")
            end = end if end >= len(b"row>") else max(0, text.rfind(b"<"))
            yield text[:end]
            rest = text[end:]
    yield rest


def has(book: ZipFile, part: str, *patterns: bytes) -> bool:
    return any(re.search(pattern, text) for text in chunks(book, part) for pattern in patterns)


def parsed(book: ZipFile, part: str, *tags: str) -> Iterator[tuple[str, Element]]:
    """Some elements of a large part, each held only until the next is asked for."""
    with book.open(part) as xml:
        for _, element in iterparse(xml):
            if (tag := local(element.tag)) in tags:
                yield tag, element
                element.clear()


def local(name: str) -> str:
    return name.rpartition("}")[2]


def attributes(element: Element) -> dict[str, str]:
    return {local(name): value for name, value in element.items()}


def elements(book: ZipFile, part: str, path: str) -> list[dict[str, str]]:
    found = fromstring(book.read(part)).findall(path) if part in book.namelist() else []
    return list(map(attributes, found))


def related(book: ZipFile, part: str) -> dict[str, str]:
    """The parts that a part refers to, by their ids."""
    folder, name = posixpath.split(part)
    links = elements(book, f"{folder}/_rels/{name}.rels", "*")
    return {
        link["Id"]: posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/")
        for link in links
    }


def sheet_parts(book: ZipFile) -> dict[str, str]:
    """Of an .xlsx, by the sheets' names."""
    parts = related(book, "xl/workbook.xml")
    sheets = elements(book, "xl/workbook.xml", "*/{*}sheet")
    found = {sheet["name"]: parts.get(sheet.get("id", ""), "") for sheet in sheets}
    return {name: part for name, part in found.items() if part in book.namelist()}


def place_of(name: str) -> tuple[int, int]:
    """The row and the column of a cell such as B12, from 0."""
    letters, column = name.rstrip("0123456789"), 0
    for letter in letters.upper():
        column = column * 26 + ord(letter) - 64
    return int(name[len(letters) :] or 0) - 1, column - 1


def letters_of(column: int) -> str:
    return (letters_of(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
