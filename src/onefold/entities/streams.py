"""Numbered lines in, and output that appears whole or not at all."""

from __future__ import annotations

import codecs
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, compress, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar, cast

from onefold.entities.fragments import EntityLike, LineError, as_dict, to_json
from onefold.errors import Fault, OnefoldError, SourceError
from onefold.files import StrPath, replacing

MAX_LINE_BYTES = 200 * 2**20
CHUNK_BYTES = 2**18  # what is parsed from this much stays in the processor's cache

File = StrPath | IO[bytes]
Source = File | EntityLike | Iterable[File] | Iterable[EntityLike]
"""A path or a binary stream of entity lines, a dict or a proxy, or several of either kind."""

T = TypeVar("T")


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


def _is_file(item: object) -> bool:
    return isinstance(item, str | os.PathLike) or hasattr(item, "read")


def _inputs(source: Source) -> Iterator[tuple[str | None, Iterator[list[bytes]]]]:
    is_lone = _is_file(source) or isinstance(source, Mapping) or hasattr(source, "to_dict")
    items: Iterator[Any] = iter([source] if is_lone else cast("Iterable[Any]", source))
    for item in items:
        if not _is_file(item):
            texts = (to_json(as_dict(entity)) for entity in chain([item], items))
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


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch


def unsplit(batches: Iterable[list[T]], key: Callable[[T], object]) -> Iterator[list[T]]:
    """The same items, cut so that neighbours with one key are in one batch."""
    held: list[T] = []
    for batch in batches:
        if held:
            last = key(held[-1])
            cut = next((i for i, item in enumerate(batch) if key(item) != last), len(batch))
            held += batch[:cut]
            if cut == len(batch):
                continue
            yield held
            batch = batch[cut:]
        held = batch
    if held:
        yield held


def joined(lines: list[bytes]) -> bytes:
    """Lines as they stand in a file."""
    return b"\n".join([*lines, b""])


@contextmanager
def writing(output: File, streaming: bool = False) -> Iterator[IO[bytes]]:
    """Yield a stream whose content reaches `output` if the block ends well.

    So the next command of a pipe never takes half a result for a whole one. With `streaming`,
    an open stream is written to at once.
    """
    if isinstance(output, str | os.PathLike):
        with replacing(output) as draft, draft.open("wb") as file:
            yield file
        return
    stream = binary(output)
    if streaming:
        yield stream
    else:
        with scratch_file() as spool:
            yield spool
            spool.seek(0)
            shutil.copyfileobj(spool, stream, 2**20)
    stream.flush()


def scratch_file() -> IO[bytes]:
    """A buffer that moves to a nameless file as it grows, so that not even a kill leaves it."""
    return tempfile.SpooledTemporaryFile(2**22, prefix="onefold-")
