"""Keep on disk what does not fit in memory."""

from __future__ import annotations

import marshal
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any, Self


def scratch_file() -> IO[bytes]:
    """A buffer that moves to a nameless file as it grows, so that not even a kill leaves it."""
    return tempfile.SpooledTemporaryFile(2**22, prefix="onefold-")


class Shelves:
    """Numbered lists of blocks in one scratch file. A block is plain data, packed as bytes."""

    def __init__(self) -> None:
        self._file = scratch_file()
        self._places: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[int]:
        return iter(self._places)

    def close(self) -> None:
        self._file.close()

    def put(self, shelf: int, block: bytes) -> None:
        self._places[shelf].append((self._file.seek(0, os.SEEK_END), len(block)))
        self._file.write(block)

    def blocks(self, shelf: int) -> Iterator[bytes]:
        for start, size in self._places[shelf]:
            self._file.seek(start)
            yield self._file.read(size)


def pack(data: Any) -> bytes:
    return marshal.dumps(data, 2)  # later versions look for repeated objects, which is slow


unpack = marshal.loads
