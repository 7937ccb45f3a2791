"""Files, streams and dicts as batches of numbered lines."""

from __future__ import annotations

import codecs
import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from onefold.entities.batching import batched
from onefold.entities.fragments import EntityLike, LineError, as_dict, to_json
from onefold.errors import Fault, OnefoldError, SourceError
from onefold.files import StrPath

MAX_LINE_BYTES = 200 * 2**20
CHUNK_BYTES = 2**18  # what is parsed from this much stays in the processor's cache

File = StrPath | IO[bytes]
Source = File | EntityLike | Iterable[File] | Iterable[EntityLike]
"""A path or a binary stream of entity lines, a dict or a proxy, or several of either kind."""


class Lines(NamedTuple):
    """Lines without their ends, each with its number in the whole input."""

    numbers: Sequence[int]
    texts: Sequence[bytes]


class Chunk(NamedTuple):
    """Whole lines in one text, which is quicker to read and to send. Each ends in a line feed."""

    numbers: range
    text: bytes

    def split(self) -> list[bytes]:
        return self.text.split(b"\n")[:-1]

    def lines(self) -> Lines:
        return filled(Lines(self.numbers, self.split()))


def filled(lines: Lines) -> Lines:
    """Without blank lines, padding and byte-order marks."""
    if min(lines.texts, default=b"") >= b"{" and max(lines.texts) < b"|":
        return lines
    texts = [text.removeprefix(codecs.BOM_UTF8).strip() for text in lines.texts]
    return Lines(list(compress(lines.numbers, texts)), list(filter(None, texts)))


@contextmanager
def reading(source: Source) -> Iterator[Iterator[Chunk]]:
    """Yield a source's chunks. A `LineError` in the block gets its file and line."""
    starts: list[tuple[int, str | None]] = []

    def chunks() -> Iterator[Chunk]:
        count = 0
        for name, texts in _inputs(source):
            starts.append((count, name))
            for text in texts:
                first, count = count + 1, count + text.count(b"\n")
                last_line_start = text.rfind(b"\n", 0, -1) + 1  # no other can be that long
                if len(text) - 1 - last_line_start > MAX_LINE_BYTES:
                    raise LineError(count, "the line is longer than the limit of 200 MiB")
                yield Chunk(range(first, count + 1), text)

    try:
        yield chunks()
    except LineError as error:
        start, name = next(place for place in reversed(starts) if place[0] < error.number)
        line = error.number - start
        fault = Fault(error.problem, name, line) if name else Fault(f"item {line}: {error.problem}")
        raise SourceError([fault]) from None


def binary(stream: IO[bytes]) -> IO[bytes]:
    """A stream of bytes, or the one under a stream of text such as `sys.stdin`."""
    stream = getattr(stream, "buffer", stream)
    if isinstance(stream, io.TextIOBase):
        raise OnefoldError("give a path or a binary stream, such as io.BytesIO")
    return stream


def paths_in(source: object) -> tuple[Path, ...]:
    """The files that a source names. No stream or iterator is read."""
    items = source if isinstance(source, list | tuple) else [source]
    return tuple(Path(item) for item in items if isinstance(item, str | os.PathLike))


def _is_file(item: object) -> bool:
    return isinstance(item, str | os.PathLike) or hasattr(item, "read")


def _inputs(source: Source) -> Iterator[tuple[str | None, Iterator[bytes]]]:
    is_lone = _is_file(source) or isinstance(source, Mapping) or hasattr(source, "to_dict")
    items: Iterator[Any] = iter([source] if is_lone else cast("Iterable[Any]", source))
    for item in items:
        if not _is_file(item):
            entities = map(as_dict, chain([item], items))
            texts = (to_json(entity, entity.get("id")) for entity in entities)
            yield None, (b"\n".join([*batch, b""]) for batch in batched(texts, 1000))
        elif isinstance(item, str | os.PathLike):
            with Path(item).open("rb") as file:
                yield str(item), _texts(file)
        else:
            yield str(getattr(item, "name", "<input>")), _texts(binary(item))


def _texts(file: IO[bytes]) -> Iterator[bytes]:
    while text := file.read(CHUNK_BYTES):
        text += file.readline(MAX_LINE_BYTES + 1)
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield text if text.endswith(b"\n") else text + b"\n"
