"""Tell whether DuckDB can be trusted with the end of a CSV file.

It drops a last row that is too long or has an unclosed quote, and all that such a quote swallows,
without an error.
"""

from __future__ import annotations

import codecs

from onefold.sources.files import FileSource

USUAL_ROW = 2_000_000
"""The bytes in the longest row that the engine reads by itself."""
_BLOCK = USUAL_ROW // 4


def ends_plainly(file: FileSource, delimiter: str) -> bool:
    """False where the last row may be too long or open. Some sound files are doubted too."""
    cell_starts = (b"\n", b"\r", delimiter.encode(), codecs.BOM_UTF8)
    earlier = last = b"\n"
    may_be_open, blocks = False, 0
    with file.binary() as content:
        while block := content.read(_BLOCK):
            block += content.readline(_BLOCK)  # so that no run of quotes is cut in two
            # Within quotes, quotes come in pairs; so the last lone one opens or closes.
            if b'"' in block and (at := (lone := block.replace(b'""', b"")).rfind(b'"')) >= 0:
                may_be_open = (last[-1:] + lone[:at]).rstrip(b" ").endswith(cell_starts)
            earlier, last, blocks = last, block, blocks + 1
    return not may_be_open and (blocks <= 2 or _has_row_start((earlier + last).rstrip()))


def _has_row_start(tail: bytes) -> bool:
    """Whether a line break in the end of a file stands outside quotes."""
    quotes = 0
    for line in reversed(tail.splitlines()[1:]):
        quotes += line.count(b'"')
        if quotes % 2 == 0:
            return True
    return False
