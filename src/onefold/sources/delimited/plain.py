"""Tell from a block's bytes, without a loop over its rows, that it is plain, and count them."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from onefold.sources.delimited.header import Header
from onefold.sources.delimited.parsing import Dialect

_RARE_SPACES = b"\t\v\f\x1c\x1d\x1e\x1f\xc2\xe1\xe2\xe3"  # or the first bytes of such


class Count(NamedTuple):
    rows: int
    lines: int
    has_rare_spaces: bool
    """Whether a cell may be padded with other white space than U+0020."""


class PlainForm:
    """How the rows below a header are written when they are plain."""

    def __init__(self, header: Header) -> None:
        own = header.dialect
        delimiter = own.delimiter if own.delimiter.isascii() else ","
        self.dialect = Dialect(delimiter, '"' if own.escape and not own.quote else own.quote)
        self.line_end = header.line_end.encode()
        self.delimiter, self._quote = delimiter.encode(), self.dialect.quote.encode()
        self._is_possible = delimiter == own.delimiter and bool(header.names)
        self._row = self.delimiter * (header.width - 1)
        self._escape = own.escape.encode()
        self._foreign = self._quote if self.dialect.quote != own.quote else b""
        marks = self.delimiter + self._quote + b"\r\n"
        self._rare_spaces = _RARE_SPACES.replace(self.delimiter, b"")
        self._ordinary = bytes(set(range(256)) - set(marks + self._rare_spaces))
        # Each pair of quotes starts and ends at the edge of a cell, or beside another pair.
        quote, text = re.escape(self._quote or b'"'), b"[^%b]" % re.escape(marks)
        pair = b"(?<!%b)%b[^%b]*+%b(?!%b)" % (text, quote, quote, quote, text)
        self._standard_quotes = b"(?:[^%b]*+%b)*+[^%b]*+" % (quote, pair, quote)

    def count(self, block: bytes, is_ragged: bool, has_quoting: bool) -> Count | None:
        """None if it may not be plain. `Judge` knows the two habits of the file."""
        if not self._is_possible or self._has_escapes(block):
            return None
        kept = block.translate(None, self._ordinary)
        marks = kept.translate(None, self._rare_spaces)
        has_quotes = bool(self._quote and self._quote in marks)
        unquoted = self._unquoted(block, marks, has_quoting) if has_quotes else marks
        if unquoted is None or not self._has_even_rows(unquoted, is_ragged):
            return None
        rows = lines = unquoted.count(b"\n")
        if has_quotes:
            lines = marks.count(b"\n")
            if marks.count(b"\r") > unquoted.count(b"\r"):  # a lone one in a cell ends a line too
                lines += marks.count(b"\r") - block.count(b"\r\n")
        may_quote_spaces = rows < lines or (has_quotes and self.delimiter in _RARE_SPACES)
        return Count(rows, lines, len(marks) < len(kept) or may_quote_spaces)

    def _has_escapes(self, block: bytes) -> bool:
        if self._escape:
            return self._escape in block or bool(self._foreign and self._foreign in block)
        return b"\\" in block and b'\\"' in block

    def _unquoted(self, block: bytes, marks: bytes, has_quoting: bool) -> bytes | None:
        """The marks that stand outside quotes, if all quotes stand at the edges of cells."""
        if not re.fullmatch(self._standard_quotes, block):
            return None
        parts = marks.replace(self._quote * 2, b"").split(self._quote)
        if not has_quoting and self.delimiter in b"".join(parts[1::2]):
            return None
        return b"".join(parts[::2])

    def _has_even_rows(self, unquoted: bytes, is_ragged: bool) -> bool:
        row = self._row + self.line_end
        if unquoted == row * (len(unquoted) // len(row)):
            return True
        if not is_ragged or not unquoted.endswith(self.line_end):
            return False
        return all(each and each in self._row for each in set(unquoted.split(self.line_end)[:-1]))


plain_form = lru_cache(maxsize=32)(PlainForm)  # a resource's files mostly share their header
