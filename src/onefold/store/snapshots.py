"""A commit with its files, and the checks that keep a damaged one from being read."""

from __future__ import annotations

import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from onefold.errors import StoreError
from onefold.files import pieces
from onefold.store.commit import Commit

SUFFIX = ".onefold.parquet"


@dataclass(frozen=True)
class Snapshot:
    """A commit, and where its files are."""

    commit: Commit
    data: Path

    @property
    def index_folder(self) -> Path:
        """For caches, each named after the data file that it serves and removed with that."""
        return self.data.with_name("index")

    def is_whole(self, file: str) -> bool:
        """This reads the file only if it was touched since its checksum was last right."""
        if file not in self.commit.checksums:
            return True
        if stamp(self.data / file) == self.commit.stamps.get(file):
            return True
        return checksum(self.data / file) == self.commit.checksums[file]

    def path(self, file: str) -> Path:
        """Where a file is, once all of it is known to be whole: Parquet would not notice."""
        if checksum(self.data / file) != self.commit.checksums[file]:
            raise StoreError(
                f"the store's file {self.data / file} is missing or damaged; restore the store "
                "from a backup, or run 'onefold verify' to learn whether ingest can rebuild it"
            )
        return self.data / file


@dataclass(frozen=True)
class Draft(Snapshot):
    """The commit that a writer starts from, and room for the next one's files."""

    scratch: Path
    output: Path

    def new_file(self) -> Path:
        return self.output / f"{os.urandom(12).hex()}{SUFFIX}"

    def path(self, file: str) -> Path:
        return super().path(file) if file in self.commit.checksums else self.output / file


@contextmanager
def trial(snapshot: Snapshot | None = None) -> Iterator[Draft]:
    """A draft outside any store, for work that must write nothing."""
    with tempfile.TemporaryDirectory(prefix="onefold-") as name:
        start = snapshot or Snapshot(Commit(), Path(name) / "data")
        yield Draft(start.commit, start.data, Path(name), Path(name))


def stamp(path: Path) -> str:
    """Changes whenever a file is written to, copied or moved. Empty if it is missing."""
    try:
        found = [piece.stat() for piece in pieces(path)]
    except FileNotFoundError:
        return ""
    return " ".join(f"{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}" for s in found)


def checksum(path: Path) -> int:
    current = stamp(path)
    return _checksum(path.absolute(), current) if current else -1


def checksum_read_again(path: Path) -> int:
    """A failing disk changes a file's bytes and leaves its stamp."""
    return _crc(path) if stamp(path) else -1


@lru_cache(maxsize=4096)
def _checksum(path: Path, _stamp: str) -> int:
    return _crc(path)


def _crc(path: Path) -> int:
    total = 0
    for piece in pieces(path):
        crc = 0
        with piece.open("rb") as file:
            while block := file.read(2**20):
                crc = zlib.crc32(block, crc)
        total += crc
    return total
