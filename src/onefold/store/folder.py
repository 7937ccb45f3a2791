"""The store's folder: readers see one commit, and a writer makes the next or leaves no trace."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from onefold.errors import StoreError
from onefold.files import StrPath, pieces, sync
from onefold.store import locks
from onefold.store.catalog import (
    damaged,
    read_commit,
    read_entry,
    read_log,
    stored_format,
    write_commit,
)
from onefold.store.commit import Commit, LogEntry
from onefold.store.snapshots import SUFFIX, Draft, Snapshot, checksum, stamp

WRITER_WAIT_SECONDS = 10.0
_GITIGNORE = b"# A onefold store\n*\n"
_PUSH_CACHES = "pushed/" + "[0-9a-f]" * 16
"""Format 1 kept ids there. Anything else in the folder may be the user's own."""


class StoreFolder:
    def __init__(self, folder: StrPath | None = None) -> None:
        self.named = Path(folder or os.environ.get("ONEFOLD_STORE") or ".onefold")
        """The folder as the user wrote it, for messages."""
        self.folder = self.named.absolute()
        self.catalog = self.folder / "catalog.sqlite"
        self._readers = self.folder / "readers.lock"
        self._data = self.folder / "data"

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The current commit. Its files stay until the block ends, whatever writers do."""
        with locks.shared(self._readers) if self._readers.exists() else nullcontext():
            if (commit := read_commit(self.catalog)) is None:
                raise self.missing()
            yield Snapshot(commit, self._data)

    def log(self) -> list[LogEntry]:
        with self.reading():
            return read_log(self.catalog)

    def missing(self) -> StoreError:
        return StoreError(
            f"there is no graph in {self.named}; run 'onefold ingest', or set --store"
        )

    @contextmanager
    def writing(self) -> Iterator[Draft]:
        """Hold the writer's lock. Files that `commit` does not take up are removed afterwards."""
        is_new = not self.folder.exists()
        self.folder.mkdir(0o700, parents=True, exist_ok=True)  # until `commit` knows the sources
        is_unused, lock = False, self.folder / "writer.lock"
        try:
            with locks.exclusive(lock, WRITER_WAIT_SECONDS) as is_held:
                if not is_held or not lock.exists():
                    raise StoreError(
                        f"another process is writing to {self.named}; try again when it ends"
                    )
                draft = self._prepare(is_new)
                try:
                    yield draft
                finally:
                    shutil.rmtree(draft.scratch, ignore_errors=True)
                    with suppress(OSError, StoreError), locks.exclusive(self._readers, 0) as alone:
                        if alone:
                            self._sweep()
                    if is_unused := is_new and not read_entry(self.catalog, "id"):
                        # Under the lock, or the next writer's work could go with it.
                        shutil.rmtree(self.folder, ignore_errors=True)
        finally:
            if is_unused and os.name == "nt":  # which kept the open lock file
                with suppress(OSError):
                    lock.unlink()
                    self.folder.rmdir()

    def _prepare(self, is_new: bool) -> Draft:
        # The catalog comes before any data, so data without one is a store that has lost it.
        if not stored_format(self.catalog):
            if any(self._data.glob(f"*{SUFFIX}")):
                raise damaged(self.catalog, "it is empty or missing")
            write_commit(self.catalog, Commit())
        scratch = self.folder / "onefold-scratch"
        before = read_commit(self.catalog) or Commit()
        before = replace(before, secret=before.secret or os.urandom(16).hex())
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        self._data.mkdir(exist_ok=True)
        if is_new:
            (self.folder / ".gitignore").write_bytes(_GITIGNORE)
        return Draft(before, self._data, scratch, self._data)

    def commit(
        self,
        draft: Draft,
        commit: Commit,
        log: Sequence[LogEntry],
        erases: bool = False,
        source_mode: int | None = None,
    ) -> None:
        """Make `commit` the current one. If it `erases`, no older file outlasts this call."""
        commit = self._sealed(draft, commit)
        self._restrict(source_mode, is_first=not draft.commit.id)
        if not erases:
            write_commit(self.catalog, commit, log)
            return
        with locks.exclusive(self._readers, WRITER_WAIT_SECONDS) as is_alone:
            if not is_alone:
                raise StoreError(
                    f"a reader of {self.named} keeps alive the files that this would erase, so "
                    "nothing was changed; try again when it ends"
                )
            write_commit(self.catalog, commit, log)
            try:
                self._sweep()
            except OSError as error:
                raise StoreError(
                    f"the change is made, but {error.filename} still holds what it erased "
                    f"({error.strerror}); the next write removes that file"
                ) from error

    def _sealed(self, draft: Draft, commit: Commit) -> Commit:
        """The commit with its files' checksums, once those are on the disk."""
        checksums = dict(draft.commit.checksums)
        new = sorted(commit.files - checksums.keys())
        with ThreadPoolExecutor() as pool:
            checksums.update(zip(new, pool.map(_seal, map(draft.path, new)), strict=True))
        _sync_folder(self._data)
        files = sorted(commit.files)
        return replace(
            commit,
            checksums={file: checksums[file] for file in files},
            stamps={file: stamp(self._data / file) for file in files if draft.is_whole(file)},
        )

    def _restrict(self, source_mode: int | None, is_first: bool) -> None:
        """Close the folder to the group and to others, unless they may read every source."""
        current = self.folder.stat().st_mode & 0o7777
        mode = current
        ignore = self.folder / ".gitignore"
        if is_first and ignore.is_file() and ignore.read_bytes() == _GITIGNORE:
            # We made the folder, and kept it private only until the sources were known.
            mode = self._data.stat().st_mode & 0o7777
        for readable, rights in ((0o040, 0o070), (0o004, 0o007)):
            if source_mode is not None and not source_mode & readable:
                mode &= ~rights
        if mode != current:
            self.folder.chmod(mode)

    def _sweep(self) -> None:
        """Remove the files of other commits, and their caches. No reader may be at work."""
        kept = read_entry(self.catalog, "checksums")
        unused = [path for path in self._data.glob(f"*{SUFFIX}") if path.name not in kept]
        unused += [path for path in self.folder.glob(f"index/*{SUFFIX}") if path.name not in kept]
        if stored_format(self.catalog) > 1:
            unused += self.folder.glob(_PUSH_CACHES)
        for path in unused:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _seal(path: Path) -> int:
    for piece in pieces(path):
        sync(piece)
    return checksum(path)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows has no such call, and needs none
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
