"""Split delimited text into records, however loosely it was written.

The engine reads regular files by itself. This reads the rows around a header, finds the line
of a row, and mends a file that the engine refuses.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from onefold.sources.files import MAX_LINE


class Record(NamedTuple):
    line: int
    last_line: int
    cells: list[str]
    fault: str | None = None

    @property
    def is_empty(self) -> bool:
        return not self.fault and not "".join(self.cells).strip()


def records(lines: Iterable[str], delimiter: str, first_line: int = 1) -> Iterator[Record]:
    padding = rf"[^\S\r\n{re.escape(delimiter)}]*+"
    opening = re.compile(padding + '"')
    closing = re.compile(rf'((?:[^"]++|"")*+)"{padding}')
    numbered = enumerate(lines, first_line)
    for start, line in numbered:
        if '"' not in line:
            yield Record(start, start, line.rstrip("\r\n").split(delimiter))
            continue
        cells: list[str] = []
        at, number, fault = 0, start, None
        while True:
            quoted = opening.match(line, at)
            if quoted:
                pieces, size, at = [], 0, quoted.end()
                while not (closed := closing.match(line, at)):
                    pieces.append(line[at:])
                    size += len(line)
                    number, line = next(numbered, (number, ""))
                    at = 0
                    if not line or size > MAX_LINE:
                        yield Record(start, number, cells, UNCLOSED)
                        return
                cells.append("".join([*pieces, closed[1]]).replace('""', '"'))
                at = closed.end()
            end = line.find(delimiter, at)
            rest = line[at:].rstrip("\r\n") if end < 0 else line[at:end]
            if not quoted:
                cells.append(rest)
            elif rest:
                fault = UNCLOSED if number > start else _STRAY
            if end < 0:
                break
            at = end + 1
        yield Record(start, number, cells, fault)


UNCLOSED = 'a quote opens here and is not closed; write a quote inside a quoted cell as ""'
_STRAY = 'text follows a closing quote; write a quote inside a quoted cell as ""'
