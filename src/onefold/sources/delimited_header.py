"""Find the delimiter and the header of delimited text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from onefold.sources.files import FileSource
from onefold.sources.names import HEADER_ROWS, folded, header_row, trimmed_header
from onefold.sources.reader import refusal
from onefold.sources.records import Record, records

DELIMITERS = ",;\t|"
_HEAD_LINES = 2 * HEADER_ROWS


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    delimiter: str
    last_line: int
    """The rows start below it."""
    is_odd: bool = False
    """Whether the engine would count the lines down to it in its own way."""


def find_header(file: FileSource, wanted: Collection[str]) -> Header:
    """The connector's columns, or the earliest row that names most of `wanted`."""
    options, wanted = file.options, set(map(folded, wanted))
    lines = islice(file.lines(), options.skip_rows, None)
    head = tuple(islice(lines, 1))
    named, delimiter, row = _best(head, file, wanted)
    if named < max(2, len(wanted)) or row.fault:  # a later row may do better
        head = _head(chain(head, lines))
        _, delimiter, row = _best(head, file, wanted)
    if options.columns:
        return Header(options.columns, delimiter, options.skip_rows)
    if row.fault:
        raise refusal(file, row.fault, options.skip_rows + row.line)
    above = head[: row.last_line]
    is_odd = any(line.count('"') % 2 for line in above) or len(set(map(_ending, above))) > 1
    return Header(trimmed_header(row.cells), delimiter, options.skip_rows + row.last_line, is_odd)


def _head(lines: Iterator[str]) -> tuple[str, ...]:
    head, filled = [], 0
    while filled < _HEAD_LINES and (line := next(lines, "")):
        head.append(line)
        filled += bool(line.strip(DELIMITERS + '" \r\n'))
    return tuple(head)


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _best(
    head: Sequence[str], file: FileSource, wanted: Collection[str]
) -> tuple[int, str, Record]:
    """How many of the wanted names the best header has, its delimiter, and the header."""
    usual, text = "\t" if file.format == "tsv" else ",", "".join(head)
    seen = (delimiter for delimiter in DELIMITERS if delimiter in text)
    choices = file.options.delimiter or dict.fromkeys((usual, *seen))
    candidates = [_candidate(head, delimiter, wanted) for delimiter in choices]
    (named, _), delimiter, header = max(candidates, key=lambda candidate: candidate[0])
    return named, delimiter, header


def _candidate(
    head: Sequence[str], delimiter: str, wanted: Collection[str]
) -> tuple[tuple[int, int], str, Record]:
    """How well a delimiter fits the first lines, and the header that it gives."""
    filled = (record for record in records(head, delimiter) if not record.is_empty)
    rows = list(islice(filled, HEADER_ROWS)) or [Record(1, 0, [])]
    place, named = header_row([row.cells for row in rows], wanted)
    widths = Counter(len(row.cells) for row in rows[place:] if not row.fault)
    width = len(rows[place].cells)
    evenness = widths[width] * 1000 + width if width > 1 else 0
    return (named, evenness), delimiter, rows[place]
