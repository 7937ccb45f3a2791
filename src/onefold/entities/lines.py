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
    """Lines that are not blank, each with its number in the whole input."""

    numbers: Sequence[int]
    texts: Sequence[bytes]

    def __reduce__(self) -> tuple[Any, ...]:
        # One text goes to a worker faster than many.
        return _split, (self.numbers, b"\n".join(self.texts))


def _split(numbers: Sequence[int], text: bytes) -> Lines:
    return Lines(numbers, text.split(b"\n"))


@contextmanager
def reading(source: Source) -> Iterator[Iterator[Lines]]:
    """Yield a source's lines in batches. A `LineError` in the block gets its file and line."""
    starts: list[tuple[int, str | None]] = []

    def batches() -> Iterator[Lines]:
        count = 0
        for name, chunks in _inputs(source):
            starts.append((count, name))
            for texts in chunks:
                numbers = range(count + 1, count + 1 + len(texts))
                count += len(texts)
                if (lines := _filled(Lines(numbers, texts))).texts:
                    yield lines

    try:
        yield batches()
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


def _inputs(source: Source) -> Iterator[tuple[str | None, Iterator[list[bytes]]]]:
    is_lone = _is_file(source) or isinstance(source, Mapping) or hasattr(source, "to_dict")
    items: Iterator[Any] = iter([source] if is_lone else cast("Iterable[Any]", source))
    for item in items:
        if not _is_file(item):
            texts = (
                to_json(entity, entity.get("id")) for entity in map(as_dict, chain([item], items))
            )
            yield None, batched(texts, 1000)
        elif isinstance(item, str | os.PathLike):
            with Path(item).open("rb") as file:
                yield str(item), _chunks(file)
        else:
            yield str(getattr(item, "name", "<input>")), _chunks(binary(item))


def _chunks(file: IO[bytes]) -> Iterator[list[bytes]]:
    while chunk := file.read(CHUNK_BYTES):
        chunk += file.readline(MAX_LINE_BYTES + 1)
        yield chunk.splitlines() if b"\r" in chunk else chunk.removesuffix(b"\n").split(b"\n")


def _filled(lines: Lines) -> Lines:
    if len(lines.texts[-1]) > MAX_LINE_BYTES:  # only a batch's last line can be that long
        raise LineError(lines.numbers[-1], "the line is longer than the limit of 200 MiB")
    if min(lines.texts) >= b"{" and max(lines.texts) < b"|":
        return lines
    filled = [text.removeprefix(codecs.BOM_UTF8).strip() for text in lines.texts]
    return Lines(list(compress(lines.numbers, filled)), list(filter(None, filled)))
