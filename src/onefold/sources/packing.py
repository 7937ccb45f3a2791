"""Compressed files, told by their suffix."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from onefold.errors import listing

DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
"""What the libraries raise for a file that is damaged or cut short."""


def _zstandard(path: Path) -> Any:
    import pyarrow as pa

    return io.BufferedReader(pa.CompressedInputStream(str(path), "zstd"))


def _zip_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:  # the member keeps the file open
        try:
            return archive.open(_sole_member(archive))
        except RuntimeError as error:  # a password, or a method that Python lacks
            raise zipfile.BadZipFile("it needs a password or another program") from error


def _sole_member(archive: zipfile.ZipFile) -> str:
    files = (name for name in archive.namelist() if not name.endswith("/"))
    names = [name for name in files if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise zipfile.BadZipFile(f"it must hold one file, and holds {listing(names) or 'none'}")
    return names[0]


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _zstandard,
    ".zip": _zip_member,
}


def unpacked_name(path: Path) -> str:
    """The name of the file that a compressed one holds."""
    if path.suffix.lower() != ".zip":
        return path.stem
    with zipfile.ZipFile(path) as archive:
        return _sole_member(archive)
