"""The store's folder: readers see one commit, and a writer makes the next or leaves no trace."""

from __future__ import annotations

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from onefold.errors import StoreError
from onefold.files import StrPath, pieces, sync
from onefold.store import locks
from onefold.store.catalog import damaged, is_begun, read_commit, write_commit
from onefold.store.commit import Commit

WRITER_WAIT_SECONDS = 10.0
_SUFFIX = ".onefold.parquet"


@dataclass(frozen=True)
class Snapshot:
    """A commit, and where its files are."""

    commit: Commit
    data: Path

    def is_whole(self, file: str) -> bool:
        return _checksum(self.data / file) == self.commit.checksums[file]

    def path(self, file: str) -> Path:
        """Where a file is, once it is known to be whole: Parquet would not notice by itself."""
        if not self.is_whole(file):
            raise StoreError(
                f"the store's file {self.data / file} is missing or damaged; run ingest again to "
                "rebuild it from the sources, or restore the store from a backup"
            )
        return self.data / file


@dataclass(frozen=True)
class Draft(Snapshot):
    """The commit that a writer starts from, and room for the next one's files."""

    scratch: Path
    output: Path

    def new_file(self) -> Path:
        return self.output / f"{os.urandom(12).hex()}{_SUFFIX}"

    def path(self, file: str) -> Path:
        return super().path(file) if file in self.commit.checksums else self.output / file


@contextmanager
def trial(snapshot: Snapshot | None = None) -> Iterator[Draft]:
    """A draft outside any store, for work that must write nothing."""
    with tempfile.TemporaryDirectory(prefix="onefold-") as name:
        start = snapshot or Snapshot(Commit(), Path(name))
        yield Draft(start.commit, start.data, Path(name), Path(name))


class Store:
    def __init__(self, folder: StrPath | None = None) -> None:
        self.folder = Path(folder or os.environ.get("ONEFOLD_STORE") or ".onefold")
        self._catalog = self.folder / "catalog.sqlite"
        self._readers = self.folder / "readers.lock"
        self._data = self.folder / "data"

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The current commit. Its files stay until the block ends, whatever writers do."""
        with locks.shared(self._readers) if self._readers.exists() else nullcontext():
            if (commit := read_commit(self._catalog)) is None:
                raise self.missing()
            yield Snapshot(commit, self._data)

    def missing(self) -> StoreError:
        return StoreError(
            f"there is no graph in {self.folder}; run 'onefold ingest', or set --store"
        )

    @contextmanager
    def writing(self) -> Iterator[Draft]:
        """Hold the writer's lock. Files that `commit` does not take up are removed afterwards."""
        is_new = not self.folder.exists()
        self.folder.mkdir(parents=True, exist_ok=True)
        is_unused, lock = False, self.folder / "writer.lock"
        try:
            with locks.exclusive(lock, WRITER_WAIT_SECONDS) as is_held:
                if not is_held or not lock.exists():
                    raise StoreError(
                        f"another process is writing to {self.folder}; try again when it ends"
                    )
                draft = self._prepare(is_new)
                try:
                    yield draft
                finally:
                    shutil.rmtree(draft.scratch, ignore_errors=True)
                    self._sweep()
                    if is_unused := is_new and read_commit(self._catalog) is None:
                        # Under the lock, or the next writer's work could go with it.
                        shutil.rmtree(self.folder, ignore_errors=True)
        finally:
            if is_unused and os.name == "nt":  # which kept the open lock file
                with suppress(OSError):
                    lock.unlink()
                    self.folder.rmdir()

    def _prepare(self, is_new: bool) -> Draft:
        # The catalog comes before any data, so data without one is a store that has lost it.
        if not is_begun(self._catalog):
            if any(self._data.glob(f"*{_SUFFIX}")):
                raise damaged(self._catalog, "it is empty or missing")
            write_commit(self._catalog, Commit())
        scratch = self.folder / "onefold-scratch"
        before = read_commit(self._catalog) or Commit()
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        self._data.mkdir(exist_ok=True)
        if is_new:
            (self.folder / ".gitignore").write_text("*\n")
        return Draft(before, self._data, scratch, self._data)

    def commit(self, draft: Draft, commit: Commit) -> None:
        checksums = dict(draft.commit.checksums)
        new = sorted(commit.files - checksums.keys())
        with ThreadPoolExecutor() as pool:
            checksums.update(zip(new, pool.map(_seal, map(draft.path, new)), strict=True))
        _sync_folder(self._data)
        kept = {file: checksums[file] for file in sorted(commit.files)}
        write_commit(self._catalog, replace(commit, checksums=kept))

    def _sweep(self) -> None:
        """Remove the files of other commits, unless a reader may be using them."""
        with suppress(OSError, StoreError), locks.exclusive(self._readers, 0) as is_held:
            if is_held:
                kept = (read_commit(self._catalog) or Commit()).files
                for path in self._data.glob(f"*{_SUFFIX}"):
                    if path.name not in kept:
                        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _seal(path: Path) -> int:
    for piece in pieces(path):
        sync(piece)
    return _checksum(path)


def _checksum(path: Path) -> int:
    try:
        stamps = [(piece.absolute(), piece.stat()) for piece in pieces(path)]
    except FileNotFoundError:
        return -1
    return sum(_crc(piece, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for piece, s in stamps)


@lru_cache(maxsize=4096)
def _crc(path: Path, *_stamp: int) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return crc


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows has no such call, and needs none
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
