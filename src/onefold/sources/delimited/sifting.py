"""One pass over a file that gives its records as plain text. Python parses only where it must."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Iterator, Sequence
from enum import IntEnum

import msgspec

from onefold.sources import footers
from onefold.sources.contents import File
from onefold.sources.delimited import lookalikes
from onefold.sources.delimited.doubts import Judge
from onefold.sources.delimited.header import Header
from onefold.sources.delimited.plain import Count, plain_form
from onefold.sources.footers import Row

_END_OF_FILE = b"\x1a"  # as DOS wrote it
_MOST_LINES_IN_A_CELL = 200


class Care(IntEnum):
    """A scan that fails is repeated with more."""

    QUICK = 0
    """Past the start of a file that has been plain so far, the engine looks for `lookalikes`."""
    SEARCHES_ALL = 1
    PARSES_ALL = 2


class Piece(msgspec.Struct, frozen=True):
    """Some records as plain text."""

    text: bytes
    count: Count
    line: int
    """Where the first stands in the file."""
    original: bytes | None = None
    """The file's bytes from there, unless Python has parsed them."""
    lines: Sequence[int] = ()
    """The line of each, if Python has."""


class Sifting:
    def __init__(self, file: File, header: Header, care: Care) -> None:
        self.file = file
        self.header = header
        self.judge = Judge(file, header)
        self.form = plain_form(header)
        self.is_verbatim = True
        """Whether the pieces so far are just the file's bytes."""
        self.has_searched_all = True
        has_long_footer = (file.options.skip_footer or 0) > footers.LAST_ROWS
        self._care = Care.PARSES_ALL if has_long_footer else care
        self._is_unended = False
        self._line = file.line_at(file.start) if file.start else header.lines_above + 1

    def __iter__(self) -> Iterator[Piece]:
        blocks = _with_the_last_marked(self._whole_rows(self.body()))
        for place, (original, is_last) in enumerate(blocks):
            block = self._ended(original) if is_last else original
            is_trusted = self._care == Care.QUICK and self.is_verbatim and place and not is_last
            self.has_searched_all &= not is_trusted
            may_be_plain = self._care < Care.PARSES_ALL and not (
                is_last and self._may_have_footer(block)
            )
            piece = self._plain(block, searches=not is_trusted) if may_be_plain else None
            self.is_verbatim &= piece is not None and piece.text == original
            if piece:
                yield from self._written(self.judge.flush())
                yield piece
            else:
                yield from self._written(self.judge.take(self._parsed(block, blocks)))
        yield from self._written(self.judge.finish(self._line - 1 if self._is_unended else None))

    def lines_of(self, piece: Piece) -> Sequence[int]:
        if piece.original is None:
            return piece.lines
        rows = self.form.dialect.rows(io.StringIO(piece.original.decode(), newline=""), piece.line)
        return [row.line for row in rows if not row.is_empty]

    def _plain(self, block: bytes, searches: bool) -> Piece | None:
        if not block.isascii():
            self.file.decoded(block, self._line)
        habits, text, first = (self.judge.is_ragged, self.judge.has_quoting), block, self._line
        if count := self.form.count(block, *habits):
            lines = count.lines
        else:
            text, lines = self._tidied(block)
            count = self.form.count(text, *habits)
            if not count or count.rows < count.lines:  # tidying may have changed a cell
                return None
        if searches and lookalikes.is_in_block(text, self.header):
            return None
        self._line += lines
        return Piece(text, count, first, block)

    def _tidied(self, block: bytes) -> tuple[bytes, int]:
        """Without empty lines, mixed line ends or a spare delimiter on each; and its lines."""
        lines, end = block.splitlines(), self.form.line_end
        filled = [*filter(None, lines), b""]
        text, spare = end.join(filled), self.form.delimiter + end
        if (
            filled[0].count(self.form.delimiter) >= self.header.width
            and text.count(spare) == len(filled) - 1
        ):
            text = text.replace(spare, end)
        return text, len(lines)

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
        lines = sum(1 + record.last_line - record.line for record in records)
        starts = [record.line for record in records]
        yield Piece(text, Count(len(records), lines, True), starts[0], lines=starts)

    def _ended(self, block: bytes) -> bytes:
        """The last block, with a line end and nothing after it."""
        if _END_OF_FILE in block[-3:]:
            block = block.rstrip(b"\r\n").rstrip(_END_OF_FILE)
        if not block or block.endswith((b"\n", b"\r")):
            return block
        self._is_unended = True
        return block + self.form.line_end

    def body(self) -> Iterator[bytes]:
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
