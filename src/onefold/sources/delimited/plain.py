"""Tell from a block's bytes, without a loop over its rows, that it is plain, and count them."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from onefold.sources.delimited.header import Header
from onefold.sources.delimited.parsing import Dialect

_MOST_NAMES = 50
# The bytes of white space and of a byte-order mark. Some other characters are made of them too.
_PADDING = rb"\t\v\f\r\x1c-\x20\x80-\x8a\x9a\x9f\xa0\xa8\xa9\xaf\xbb\xbf\xc2\xe1-\xe3\xef"


class Count(NamedTuple):
    rows: int
    lines: int


class PlainForm:
    """How the rows below a header are written when they are plain."""

    def __init__(self, header: Header) -> None:
        own = header.dialect
        delimiter = own.delimiter if own.delimiter.isascii() else ","
        self.dialect = Dialect(delimiter, '"' if own.escape and not own.quote else own.quote)
        self.line_end = header.line_end.encode()
        self._delimiter, self._quote = delimiter.encode(), self.dialect.quote.encode()
        self._is_possible = delimiter == own.delimiter and bool(header.names)
        self._row = self._delimiter * (header.width - 1)
        self._escape = own.escape.encode()
        self._foreign = self._quote if self.dialect.quote != own.quote else b""
        marks = self._delimiter + self._quote + b"\r\n"
        self._all_but_marks = bytes(byte for byte in range(256) if byte not in marks)
        self._text_as_x = bytes(byte if byte in marks else ord("x") for byte in range(256))
        self._no_record = _no_record(header, self._delimiter, self._quote)

    def count(self, block: bytes, is_ragged: bool, has_quoting: bool) -> Count | None:
        """None if it may not be plain. `Judge` knows the two habits of the file."""
        if not self._is_possible or self._has_escapes(block):
            return None
        marks = block.translate(None, self._all_but_marks)
        has_quotes = self._quote and self._quote in marks
        unquoted = self._unquoted(block, marks, has_quoting) if has_quotes else marks
        if unquoted is None or not self._has_even_rows(unquoted, is_ragged):
            return None
        if self._no_record.search(b"\n" + block):
            return None
        lines = marks.count(b"\n")
        if has_quotes and b"\r" in marks:  # a lone one in a cell ends a line too
            lines += marks.count(b"\r") - block.count(b"\r\n")
        return Count(unquoted.count(b"\n"), lines)

    def _has_escapes(self, block: bytes) -> bool:
        if self._escape:
            return self._escape in block or bool(self._foreign and self._foreign in block)
        return b"\\" in block and b'\\"' in block

    def _unquoted(self, block: bytes, marks: bytes, has_quoting: bool) -> bytes | None:
        """The marks that stand outside quotes, if all quotes stand at the edges of cells."""
        quote = self._quote
        parts = marks.replace(quote * 2, b"").split(quote)
        if len(parts) % 2 == 0 or b"x" + quote + b"x" in block.translate(self._text_as_x):
            return None
        if not has_quoting and self._delimiter in b"".join(parts[1::2]):
            return None
        return b"".join(parts[::2])

    def _has_even_rows(self, unquoted: bytes, is_ragged: bool) -> bool:
        row = self._row + self.line_end
        if unquoted == row * (len(unquoted) // len(row)):
            return True
        if not is_ragged or not unquoted.endswith(self.line_end):
            return False
        return all(each and each in self._row for each in set(unquoted.split(self.line_end)[:-1]))


@lru_cache(maxsize=32)  # a resource's files mostly share their header
def plain_form(header: Header) -> PlainForm:
    return PlainForm(header)


def _no_record(header: Header, delimiter: bytes, quote: bytes) -> re.Pattern[bytes]:
    """Finds each line that has only empty cells, or that starts with two of the header's names."""
    between = b"[%b%b]" % (_PADDING, re.escape(delimiter + quote))
    empty = rb"\n" if header.width == 1 else rb"(?<!\n)(?<!\n\r)\n"  # not a paragraph's end
    names = [name for name in header.names if name][:_MOST_NAMES]
    spelt = {form.encode() for name in names for form in (name.lower(), name.title(), name.upper())}
    name = b"(?i:%b)" % b"|".join(map(re.escape, sorted({each.lower() for each in spelt})))
    again = b"|%b%b++%b(?![a-z])" % (name, between, name) if len(names) > 1 else b""
    return re.compile(rb"\n%b*+(?:%b%b)" % (between, empty, again))
