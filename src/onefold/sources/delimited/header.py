"""Find the delimiter and the header of delimited text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

import msgspec

from onefold.sources.contents import File
from onefold.sources.delimited.parsing import Dialect
from onefold.sources.footers import Row
from onefold.sources.names import HEADER_ROWS, folded, header_row, trimmed_header
from onefold.sources.reader import refusal

DELIMITERS = ",;\t|"
_HEAD_LINES = 2 * HEADER_ROWS
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\s]*', re.IGNORECASE)
_RULE = re.compile(r"[ +|,;\t]*(--+[ +|,;\t]*)+\s*")  # as sqlcmd and psql draw below a header


class Header(msgspec.Struct, frozen=True):
    names: tuple[str, ...]
    width: int
    """Its cells, with any unnamed ones at the end."""
    dialect: Dialect
    lines_above: int
    """The rows start below these."""
    line_end: str
    is_plain: bool
    """Whether the lines down to the rows can be skipped without a look at their quotes and ends."""


class _Choices(msgspec.Struct, frozen=True):
    """What the connector or the file's name says of the dialect."""

    format: str
    delimiter: str | None
    quote: str | None
    escape: str | None


def find_header(file: File, wanted: Collection[str]) -> Header:
    """The connector's columns, or the earliest row that names most of `wanted`."""
    options, names = file.options, frozenset(map(folded, wanted))
    choices = _Choices(file.format, options.delimiter, options.quote, options.escape)
    lines = islice(file.lines(), options.skip_rows, None)
    head = tuple(islice(lines, 2))
    named, dialect, row = _best(head[:1], choices, names)
    if named < max(2, len(names)) or row.fault:  # a later row may do better
        head = _head(chain(head, lines))
        _, dialect, row = _best(head, choices, names)
    if options.columns:
        row = Row(0, 0, list(options.columns))
    elif row.fault:
        raise refusal(file, row.fault, options.skip_rows + row.line)
    has_rule = not options.columns and _RULE.fullmatch("".join(head[row.last_line :][:1]))
    above = head[: row.last_line + 1] if has_rule else head[: row.last_line]
    line_end = "\r\n" if head and head[0].endswith("\r\n") else "\n"
    is_plain = not options.skip_rows and all(
        line.count(dialect.quote or '"') % 2 == 0 and line == line.rstrip("\r\n") + line_end
        for line in above
    )
    cells, width = tuple(trimmed_header(row.cells)), max(1, len(row.cells))
    return Header(cells, width, dialect, options.skip_rows + len(above), line_end, is_plain)


def first_rows(file: File, dialect: Dialect) -> list[Row]:
    return _filled(_head(islice(file.lines(), file.options.skip_rows, None)), dialect)


def _head(lines: Iterator[str]) -> tuple[str, ...]:
    head, filled = [], 0
    while filled < _HEAD_LINES and (line := next(lines, "")):
        head.append(line)
        filled += bool(line.strip(DELIMITERS + '" \r\n'))
    return tuple(head)


def _filled(head: Sequence[str], dialect: Dialect) -> list[Row]:
    rows = (row for row in dialect.rows(head) if not row.is_empty)
    if head and _SEPARATOR_LINE.fullmatch(head[0]):
        next(rows, None)
    return list(islice(rows, HEADER_ROWS))


@lru_cache(maxsize=2)  # the files of a resource mostly start with the same line
def _best(
    head: tuple[str, ...], options: _Choices, wanted: frozenset[str]
) -> tuple[int, Dialect, Row]:
    """How many of the wanted names the best header has, its dialect, and the header."""
    text = "".join(head)
    usual = "\t" if options.format == "tsv" else ","
    seen = dict.fromkeys([usual, *(delimiter for delimiter in DELIMITERS if delimiter in text)])
    stated = _SEPARATOR_LINE.fullmatch(head[0]) if head else None
    quote = '"' if options.quote is None else options.quote
    escape = options.escape if options.escape and options.escape != quote else ""
    delimiters = options.delimiter or (stated[1] if stated else seen)
    candidates = [_candidate(head, Dialect(each, quote, escape), wanted) for each in delimiters]
    (named, _), dialect, header = max(candidates, key=lambda candidate: candidate[0])
    return named, dialect, header


def _candidate(
    head: Sequence[str], dialect: Dialect, wanted: Collection[str]
) -> tuple[tuple[int, int], Dialect, Row]:
    """How well a dialect fits the first lines, and the header that it gives."""
    rows = _filled(head, dialect) or [Row(1, 0, [])]
    place, named = header_row([row.cells for row in rows], wanted)
    widths = Counter(len(row.cells) for row in rows[place:] if not row.fault)
    width = len(rows[place].cells)
    evenness = widths[width] * 1000 + width if width > 1 else 0
    return (named, evenness), dialect, rows[place]
