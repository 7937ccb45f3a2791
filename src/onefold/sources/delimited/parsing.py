"""Split delimited text into rows, however loosely it was written."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache

import msgspec

from onefold.sources.contents import MAX_LINE
from onefold.sources.footers import Row

_ADVICE = (
    "write a quote inside a quoted cell twice, or set the connector's 'quote' to \"\" if no cell "
    "is quoted"
)
UNCLOSED = f"a quote opens here and is not closed; {_ADVICE}"
STRAY = f"text follows a closing quote; {_ADVICE}"
_FIRST_MASK = 0xD800  # no decoded text holds these characters


class Dialect(msgspec.Struct, frozen=True):
    delimiter: str = ","
    quote: str = '"'
    """Empty if no cell is quoted."""
    escape: str = ""
    """Makes text of the quote, delimiter, line end or escape that follows it."""

    def rows(self, lines: Iterable[str], first_line: int = 1) -> Iterator[Row]:
        """It takes no line before it needs it."""
        numbered = ((number, number, line) for number, line in enumerate(lines, first_line))
        return self._unescaped(numbered) if self.escape else self._split(numbered)

    def line(self, cells: list[str]) -> str:
        """A row as text, without its line end."""
        text, quote = self.delimiter.join(cells), self.quote
        has_marks = quote in text or "\n" in text or "\r" in text
        if not quote or (not has_marks and text.count(self.delimiter) < len(cells)):
            return text
        return self.delimiter.join(quote + cell.replace(quote, quote * 2) + quote for cell in cells)

    def _split(self, numbered: Iterator[tuple[int, int, str]]) -> Iterator[Row]:
        delimiter, quote = self.delimiter, self.quote
        for start, number, line in numbered:
            if not quote or quote not in line:
                yield Row(start, number, line.rstrip("\r\n").split(delimiter))
                continue
            opening, closing = _edges_of_a_quoted_cell(delimiter, quote)
            cells: list[str] = []
            at, fault = 0, None
            while True:
                quoted = opening.match(line, at)
                if quoted:
                    pieces, size, at = [], 0, quoted.end()
                    while not (closed := closing.match(line, at)):
                        pieces.append(line[at:])
                        size += len(line)
                        _, number, line = next(numbered, (number, number, ""))
                        at = 0
                        if not line or size > MAX_LINE:
                            yield Row(start, number, [*cells, pieces[0]], UNCLOSED)
                            return
                    cells.append("".join([*pieces, closed[1]]).replace(quote * 2, quote))
                    at = closed.end()
                end = line.find(delimiter, at)
                rest = line[at:].rstrip("\r\n") if end < 0 else line[at:end]
                if not quoted:
                    cells.append(rest)
                elif rest:
                    fault = UNCLOSED if number > start else STRAY
                if end < 0:
                    break
                at = end + 1
            yield Row(start, number, cells, fault)

    def _unescaped(self, numbered: Iterator[tuple[int, int, str]]) -> Iterator[Row]:
        """Escaped characters are masked while the rows are split."""
        marks = filter(None, ("\r\n", "\n", "\r", self.delimiter, self.quote, self.escape))
        masks = {mark: chr(_FIRST_MASK + place) for place, mark in enumerate(marks)}
        escaped = re.compile(f"{re.escape(self.escape)}({'|'.join(map(re.escape, masks))})")
        line_ends = (masks["\r\n"], masks["\n"], masks["\r"])

        def masked(line: str) -> str:
            return escaped.sub(lambda found: masks[found[1]], line)

        def joined() -> Iterator[tuple[int, int, str]]:
            for start, number, line in numbered:
                pieces = [masked(line)]
                while pieces[-1].endswith(line_ends):
                    _, number, line = next(numbered, (number, number, ""))
                    pieces.append(masked(line))
                yield start, number, "".join(pieces)

        unmasked = {ord(mask): mark for mark, mask in masks.items()}
        for row in self._split(joined()):
            cells = [cell if cell.isascii() else cell.translate(unmasked) for cell in row.cells]
            yield row._replace(cells=cells)


@cache
def _edges_of_a_quoted_cell(delimiter: str, quote: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Its opening quote; and its text with its closing quote. Both may have padding outside."""
    padding, mark = rf"[^\S\r\n{re.escape(delimiter)}]*+", re.escape(quote)
    closing = rf"((?:[^{mark}]++|{mark}{mark})*+){mark}{padding}"
    return re.compile(padding + mark), re.compile(closing)
