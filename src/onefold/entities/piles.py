"""The input's lines in a scratch file, from which each worker takes those that it needs."""

from __future__ import annotations

import mmap
import os
import struct
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from operator import attrgetter
from typing import BinaryIO, NamedTuple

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
    """The file has no name, so that not even a kill leaves it. Workers inherit its descriptor.

    On Windows they open it by name, and the system removes it when the last of them has ended.
    """

    def __init__(self, file: int | str) -> None:
        self._file = file
        self._mapped: mmap.mmap | None = None
        self.descriptors = [file] if isinstance(file, int) else []
        self.size = 0
        self.count = 0

    def _open(self) -> BinaryIO:
        if sys.platform == "win32":
            return os.fdopen(os.open(str(self._file), os.O_RDWR | os.O_TEMPORARY), "r+b")
        return open(self._file, "r+b", closefd=False)

    def _map(self, start: int, size: int) -> mmap.mmap:
        """All processes share one position in the file, so they do not read it by `seek`."""
        with self._open() as file:
            return mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ, offset=start)

    def add(self, chunk: Chunk) -> Span:
        with self._open() as file:
            file.seek(self.size)
            file.write(chunk.text)
        span = Span(chunk.numbers, self.size, len(chunk.text))
        self.size += span.size
        self.count += len(span.numbers)
        return span

    def chunk(self, span: Span) -> Chunk:
        before = span.start % mmap.ALLOCATIONGRANULARITY
        with self._map(span.start - before, before + span.size) as mapped:
            return Chunk(span.numbers, mapped[before:])

    def lines(self) -> Lines:
        if not self.size:  # an empty file cannot be mapped
            return Lines([], [])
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
            self._mapped = self._map(0, self.size)
        mapped = self._mapped
        texts = [mapped[start:end] for start, end in zip(picks.starts, picks.ends, strict=True)]
        return filled(Lines(picks.numbers, texts))

    def clear(self) -> None:
        """Free the disk, though the workers still have the file open."""
        with self._open() as file:
            file.truncate(0)

    def close(self) -> None:
        if self._mapped is not None:
            self._mapped.close()


def _packed(numbers: Iterable[int]) -> bytes:
    listed = list(numbers)
    return struct.pack(f"{len(listed)}q", *listed)  # thrice as fast as `array`


@contextmanager
def new_pile() -> Iterator[Pile]:
    with tempfile.TemporaryFile(prefix="onefold-") as file, closing(Pile(file.name)) as pile:
        yield pile
