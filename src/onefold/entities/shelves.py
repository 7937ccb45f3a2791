"""Blocks of bytes in a scratch file, for what does not fit in memory."""

from __future__ import annotations

import marshal
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Self


class Shelves:
    """Numbered lists of blocks in one scratch file. A block is plain data, packed as bytes."""

    def __init__(self) -> None:
        # As it grows it moves to a nameless file, so that not even a kill leaves it.
        self._file = tempfile.SpooledTemporaryFile(2**22, prefix="onefold-")  # noqa: SIM115
        self._places: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[int]:
        return iter(self._places)

    def close(self) -> None:
        self._file.close()

    @property
    def largest(self) -> int:
        """The bytes on the fullest shelf."""
        return max(sum(size for _, size in places) for places in self._places.values())

    def put(self, shelf: int, *blocks: bytes) -> None:
        for block in blocks:
            self._places[shelf].append((self._file.seek(0, os.SEEK_END), len(block)))
            self._file.write(block)

    def blocks(self, shelf: int) -> Iterator[bytes]:
        for start, size in self._places[shelf]:
            self._file.seek(start)
            yield self._file.read(size)


def pack(data: Any) -> bytes:
    return marshal.dumps(data, 2)  # later versions look for repeated objects, which is slow


unpack = marshal.loads
