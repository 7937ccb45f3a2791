"""Blocks of bytes in a scratch file, for what does not fit in memory."""

from __future__ import annotations

import marshal
import os
import struct
import tempfile
from collections import Counter
from collections.abc import Iterator
from typing import Any, Self

_HELD_BYTES = 2**22
_NOWHERE = -1
_NUMBER = struct.Struct("q")
_HEAD = struct.Struct("qq")  # before a block: where its shelf's next block lies, and its own size


class Shelves:
    """Numbered lists of blocks in one scratch file. A block is plain data, packed as bytes.

    Each block points to the next, so the memory that is needed does not grow with them.
    """

    def __init__(self) -> None:
        # As it grows it moves to a nameless file, so that not even a kill leaves it.
        self._file = tempfile.SpooledTemporaryFile(_HELD_BYTES, prefix="onefold-")  # noqa: SIM115
        self._firsts: dict[int, int] = {}
        self._lasts: dict[int, int] = {}
        self.sizes = Counter[int]()
        """The bytes on each shelf."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[int]:
        return iter(self._firsts)

    def close(self) -> None:
        self._file.close()

    def put(self, shelf: int, block: bytes) -> None:
        start = self._file.seek(0, os.SEEK_END)
        self._file.write(_HEAD.pack(_NOWHERE, len(block)))
        self._file.write(block)
        if shelf in self._lasts:
            self._file.seek(self._lasts[shelf])
            self._file.write(_NUMBER.pack(start))
        else:
            self._firsts[shelf] = start
        self._lasts[shelf] = start
        self.sizes[shelf] += len(block)

    def blocks(self, shelf: int) -> Iterator[bytes]:
        start = self._firsts.get(shelf, _NOWHERE)
        while start != _NOWHERE:
            self._file.seek(start)
            start, size = _HEAD.unpack(self._file.read(_HEAD.size))
            yield self._file.read(size)


def pack(data: Any) -> bytes:
    return marshal.dumps(data, 2)  # later versions look for repeated objects, which is slow


unpack = marshal.loads
