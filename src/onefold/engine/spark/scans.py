"""Divide a query over source files among tasks: several small files, or a part of a large one."""

from __future__ import annotations

import math
import mmap
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pyarrow.parquet
from sqlglot.tokenizer_core import Token, TokenType

from onefold.engine.spark.dialect import Verbatim, unescaped
from onefold.engine.spark.workers import Share

TASK_BYTES = 32 * 2**20
_READERS = ("read_csv", "read_json_objects", "read_parquet")
_LINE_END = re.compile(rb"\r?\n")
_LOOK_AHEAD = 2**20


def shares(sql: str) -> list[Share]:
    """What each task reads, in the order of the rows; nothing if the query reads no files."""
    tokens = Verbatim().tokenize(sql)
    names = (token.text if token.token_type == TokenType.VAR else "" for token in tokens)
    if (start := next((i for i, name in enumerate(names) if name in _READERS), None)) is None:
        return []
    call = _Call(sql, tokens[start:])
    found: list[Share] = []
    room = 0
    for place, file in enumerate(call.files):
        whole, size = Share(call.before, call.after, place, [file]), file.stat().st_size
        if size > TASK_BYTES and (parts := list(call.parts(whole))):
            found, room = [*found, *parts], 0
        elif room > 0:
            found[-1].files.append(file)
            room -= size
        else:
            found.append(whole)
            room = TASK_BYTES - size
    return found


class _Call:
    """The call that reads a query's files, from the tokens that start with its name."""

    def __init__(self, sql: str, tokens: list[Token]) -> None:
        kinds = [token.token_type for token in tokens]
        last, end = kinds.index(TokenType.R_BRACKET), kinds.index(TokenType.R_PAREN)
        self.files = [unescaped(token.text) for token in tokens[3:last:2]]
        self.before, self.after = sql[: tokens[2].start], sql[tokens[last].end + 1 :]
        self._sql, self._name, self._end = sql, tokens[0].text, tokens[end]
        self._ends_select = kinds[end + 1 : end + 2] == [TokenType.R_PAREN]
        self._options = {
            tokens[i - 1].text: tokens[i + 1] for i in range(last, end) if kinds[i] == TokenType.EQ
        }

    def parts(self, whole: Share) -> Iterator[Share]:
        """Nothing for a file that can be read only from its start."""
        (file,), options = whole.files, self._options
        if self._name == "read_parquet":
            for first, end in pairwise(_row_cuts(file) if self._ends_select else ()):
                among = f") WHERE file_row_number >= {first} AND file_row_number < {end}"
                yield replace(whole, after=self._after_with(self._end, among))
        elif options["compression"].text != "gzip" and (
            options["parallel"].text == "true"
            if self._name == "read_csv"
            else options["format"].text == "newline_delimited"
        ):
            skip = options.get("skip")
            line_end, cuts = _line_cuts(file, int(skip.text) if skip else 0)
            yield replace(whole, span=(0, cuts[0]))
            later = replace(whole, after=self._after_with(skip, "0")) if skip else whole
            yield from (replace(later, span=span, lead=line_end) for span in pairwise(cuts))

    def _after_with(self, token: Token, text: str) -> str:
        start = len(self._sql) - len(self.after)
        return self._sql[start : token.start] + text + self._sql[token.end + 1 :]


def _row_cuts(file: Path) -> list[int]:
    """The row at which each part of a Parquet file starts, and the number of its rows."""
    metadata = pyarrow.parquet.read_metadata(file)
    if any("file_row_number" in column.path.lower() for column in metadata.schema):
        return []  # it hides the engine's own
    cuts, rows, size = [0], 0, 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if size >= TASK_BYTES:
            cuts.append(rows)
            size = 0
        rows, size = rows + group.num_rows, size + group.total_byte_size
    return [*cuts, rows]


def _line_cuts(file: Path, lines_above: int) -> tuple[bytes, list[int]]:
    """How a text file's lines end, and the byte at which each part of it does."""
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as text:
        size, start = len(text), 0
        for _ in range(lines_above):
            start = text.find(b"\n", start) + 1 or size
        step, cuts = size // math.ceil(size / TASK_BYTES) + 1, {size}
        for near in range(start + step, size, step):
            window = text[near : near + _LOOK_AHEAD]
            if end := _LINE_END.search(window):
                cuts.add(near + end.end())
        first = _LINE_END.search(text[:_LOOK_AHEAD])
        return first[0] if first else b"\n", sorted(cuts)
