"""What one quick pass over a CSV file's bytes says about how far DuckDB can be trusted with it.

Without an error, DuckDB 2.0 drops a last row that is too long or has an unclosed quote, drops or
repeats one that lies across two buffers and has no line end, and joins `"a" "b"` into one cell. Its
threads guess where their rows start, and can then misread a cell of several lines, or drop all that
follows an irregular row.
"""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

from onefold.sources.files import FileSource

USUAL_ROW = 2_000_000
"""The bytes in the longest row that the engine reads by itself."""
BUFFER = 32_000_000
_BLOCK = USUAL_ROW // 4
_ALL_BUT_QUOTES_AND_BREAKS = bytes(set(range(256)) - set(b'"\n'))
_REOPENED = re.compile(b'" +"')


@dataclass(frozen=True)
class Outline:
    is_readable: bool
    """False where one thread could misread it too. Some sound files are doubted."""
    lines: int | None
    """Down to the last filled one; None if a cell may have several."""


def outline(file: FileSource, delimiter: str) -> Outline:
    cell_starts = (b"\n", b"\r", delimiter.encode(), codecs.BOM_UTF8)
    earlier = last = b"\n"
    may_be_open = spans_lines = False
    blocks = breaks = 0
    with file.binary() as content:
        while block := content.read(_BLOCK):
            block += content.readline(_BLOCK)  # so that no run of quotes is cut in two
            if b'"' in block:
                if b'" ' in block and _REOPENED.search(block):
                    return Outline(False, None)
                marks = block.translate(None, _ALL_BUT_QUOTES_AND_BREAKS)
                spans_lines |= b'"' in marks.replace(b'""', b"")
                # Within quotes, quotes come in pairs; so the last lone one opens or closes.
                if (at := (lone := block.replace(b'""', b"")).rfind(b'"')) >= 0:
                    may_be_open = (last[-1:] + lone[:at]).rstrip(b" ").endswith(cell_starts)
            earlier, last, blocks = last, block, blocks + 1
            breaks += block.count(b"\n")
        size = content.tell()
    tail = earlier + last
    filled = tail.rstrip(b" \t\r\n" + delimiter.encode())
    is_across = size >= BUFFER and size % BUFFER <= len(tail) and not tail.endswith(b"\n")
    is_readable = not (may_be_open or is_across) and (blocks <= 2 or _has_row_start(filled))
    lines = breaks - tail.count(b"\n", len(filled)) + 1
    return Outline(is_readable, None if spans_lines else lines)


def _has_row_start(tail: bytes) -> bool:
    """Whether a line break in the end of a file stands outside quotes."""
    quotes = 0
    for line in reversed(tail.splitlines()[1:]):
        quotes += line.count(b'"')
        if quotes % 2 == 0:
            return True
    return False
