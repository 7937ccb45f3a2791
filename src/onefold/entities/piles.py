"""The input's lines in a scratch file, from which each worker takes those that it needs."""

from __future__ import annotations

import mmap
import struct
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import msgspec

from onefold.entities.fragments import JSON_ERRORS, parse_lines
from onefold.entities.ids import all_unsigned
from onefold.entities.lines import Chunk, Lines, filled


class Span(NamedTuple):
    """Where a chunk lies in the file."""

    numbers: range
    start: int
    size: int


class Survey(NamedTuple):
    """What a span's lines are like, in arrays of 64-bit numbers."""

    span: Span
    lengths: bytes
    """Of all lines."""
    numbers: bytes
    """Of the lines that are not blank."""
    hashes: bytes
    """Of those lines' ids."""


class Picks(NamedTuple):
    """Some lines, by where they lie in the file."""

    numbers: list[int]
    starts: list[int]
    ends: list[int]


class _Named(msgspec.Struct, gc=False):
    id: str


_decode_id = msgspec.json.Decoder(_Named).decode


class Pile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._mapped: mmap.mmap | None = None
        self.size = 0
        self.count = 0
        path.touch()

    def add(self, chunk: Chunk) -> Span:
        with self._path.open("ab") as file:
            file.write(chunk.text)
        span = Span(chunk.numbers, self.size, len(chunk.text))
        self.size += span.size
        self.count += len(span.numbers)
        return span

    def chunk(self, span: Span) -> Chunk:
        with self._path.open("rb") as file:
            file.seek(span.start)
            return Chunk(span.numbers, file.read(span.size))

    def lines(self) -> Lines:
        return self.chunk(Span(range(1, self.count + 1), 0, self.size)).lines()

    def survey(self, span: Span) -> Survey:
        """Only a line's id is parsed, which is quick."""
        texts = self.chunk(span).split()
        lines = filled(Lines(span.numbers, texts))
        try:
            ids = list(map(attrgetter("id"), map(_decode_id, lines.texts)))
        except JSON_ERRORS:
            ids = [fragment["id"] for fragment in parse_lines(*lines)]
        hashes = map(hash, all_unsigned(ids))
        return Survey(span, _packed(map(len, texts)), _packed(lines.numbers), _packed(hashes))

    def pick(self, picks: Picks) -> Lines:
        """Once all is added. The processes share the file's pages, so it is in memory once."""
        if self._mapped is None:
            with self._path.open("rb") as file:
                self._mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        mapped = self._mapped
        texts = [mapped[start:end] for start, end in zip(picks.starts, picks.ends, strict=True)]
        return filled(Lines(picks.numbers, texts))

    def close(self) -> None:
        if self._mapped is not None:
            self._mapped.close()
        self._path.unlink(missing_ok=True)


def _packed(numbers: Iterable[int]) -> bytes:
    listed = list(numbers)
    return struct.pack(f"{len(listed)}q", *listed)  # thrice as fast as `array`


@contextmanager
def new_pile() -> Iterator[Pile]:
    with (
        tempfile.TemporaryDirectory(prefix="onefold-") as folder,
        closing(Pile(Path(folder, "lines"))) as pile,
    ):
        yield pile
