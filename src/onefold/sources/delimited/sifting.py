"""One pass over a file that gives its records as plain text. Python parses only where it must."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onefold.sources import footers
from onefold.sources.contents import File
from onefold.sources.delimited.doubts import Judge
from onefold.sources.delimited.header import Header
from onefold.sources.delimited.plain import Count, plain_form
from onefold.sources.footers import Row

_END_OF_FILE = b"\x1a"  # as DOS wrote it
_MOST_LINES_IN_A_CELL = 200


class Piece(NamedTuple):
    """Some records as plain text."""

    text: bytes
    rows: int
    has_row_per_line: bool
    is_verbatim: bool
    """Whether the file has just these bytes."""
    lines: Sequence[int]
    """The line of each record in the file; only of the first, if Python has not parsed them."""


class Sifting:
    """With `parses_all`, no block is taken to be plain."""

    def __init__(self, file: File, header: Header, parses_all: bool = False) -> None:
        self.file = file
        self.header = header
        self.judge = Judge(file, header)
        self.form = plain_form(header)
        self._parses_all = parses_all or (file.options.skip_footer or 0) > footers.LAST_ROWS
        self._line = file.line_at(file.start) if file.start else header.lines_above + 1

    def __iter__(self) -> Iterator[Piece]:
        blocks = _with_the_last_marked(self._whole_rows(self._body()))
        for original, is_last in blocks:
            block = self._ended(original) if is_last else original
            if count := self._count(block, is_last):
                yield from self._written(self.judge.flush())
                is_flat, is_verbatim = count.rows == count.lines, block == original
                yield Piece(block, count.rows, is_flat, is_verbatim, [self._line])
                self._line += count.lines
            else:
                yield from self._written(self.judge.take(self._parsed(block, blocks)))
                yield Piece(b"", 0, True, False, [])
        yield from self._written(self.judge.finish())

    def lines_of(self, piece: Piece) -> Sequence[int]:
        if len(piece.lines) == piece.rows:
            return piece.lines
        lines = io.StringIO(piece.text.decode(), newline="")
        return [row.line for row in self.form.dialect.rows(lines, piece.lines[0])]

    def _count(self, block: bytes, is_last: bool) -> Count | None:
        if self._parses_all or (is_last and self._may_have_footer(block)):
            return None
        if not block.isascii():
            self.file.decoded(block, self._line)
        return self.form.count(block, self.judge.is_ragged, self.judge.has_quoting)

    def _may_have_footer(self, block: bytes) -> bool:
        line = block[block.rfind(b"\n", 0, -1) + 1 :].decode(errors="replace")
        last = next(self.header.dialect.rows([line]))
        return bool(line and (self.file.options.skip_footer or footers.may_end_a_footer(last)))

    def _parsed(self, block: bytes, later: Iterator[tuple[bytes, bool]]) -> Iterator[Row]:
        """A block's rows, and those of later blocks for as long as a row lies across two."""
        waiting: deque[str] = deque()

        def add(block: bytes) -> None:
            waiting.extend(io.StringIO(self.file.decoded(block, self._line), newline=""))

        def lines() -> Iterator[str]:
            while True:
                if not waiting:
                    block, is_last = next(later, (b"", True))
                    add(self._ended(block) if is_last else block)
                if not waiting:
                    return
                self._line += 1
                yield waiting.popleft()

        add(block)
        rows = self.header.dialect.rows(lines(), self._line)
        while waiting:
            yield next(rows)

    def _written(self, records: Sequence[Row]) -> Iterator[Piece]:
        if not records:
            return
        width, line, end = self.header.width, self.form.dialect.line, self.header.line_end
        evened = (
            r.cells if len(r.cells) == width else (r.cells + [""] * width)[:width] for r in records
        )
        text = (end.join(map(line, evened)) + end).encode()
        is_flat = all(record.line == record.last_line for record in records)
        yield Piece(text, len(records), is_flat, False, [record.line for record in records])

    def _ended(self, block: bytes) -> bytes:
        """The last block, with a line end and nothing after it."""
        if _END_OF_FILE in block[-3:]:
            block = block.rstrip(b"\r\n").rstrip(_END_OF_FILE)
        return block + self.form.line_end if block and not block.endswith((b"\n", b"\r")) else block

    def _body(self) -> Iterator[bytes]:
        """The blocks below the header."""
        above = 0 if self.file.start else self.header.lines_above
        for block in self.file.blocks(self.file.start):
            if above:
                lines = block.splitlines(keepends=True)[:above]
                block, above = block[sum(map(len, lines)) :], above - len(lines)
            if block:
                yield block

    def _whole_rows(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Where a block ends within quotes, its last few lines go to the next."""
        quote, carried = self.header.dialect.quote.encode(), b""
        for block in blocks:
            block, end = carried + block, len(carried) + len(block)
            quotes = block.count(quote) if quote and quote in block else 0
            for _ in range(_MOST_LINES_IN_A_CELL):
                if quotes % 2 and (start := block.rfind(b"\n", 0, end - 1) + 1):
                    quotes, end = quotes - block.count(quote, start, end), start
                else:
                    break
            end = len(block) if quotes % 2 else end
            carried = block[end:]
            yield block[:end]
        if carried:
            yield carried


def _with_the_last_marked(blocks: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    """The last is made of several, so that it holds all of a footer."""
    held: deque[bytes] = deque()
    for block in blocks:
        held.append(block)
        if len(held) > 3:
            yield held.popleft(), False
    yield b"".join(held), True
