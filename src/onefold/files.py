"""Output files that appear whole or not at all."""

from __future__ import annotations

import io
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from onefold.errors import OnefoldError

StrPath = str | os.PathLike[str]
Output = StrPath | BinaryIO


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a path to write to; it takes the place of `path` if the block ends well."""
    named = Path(path)
    if named.is_dir():
        raise OnefoldError(f"{named} is a folder; name a file to write")
    if named.exists() and not named.is_file():
        yield named  # a device or a pipe cannot be renamed over
        return
    target = named.resolve()
    if not target.parent.is_dir():
        raise OnefoldError(f"cannot write {named}: the folder {named.parent} does not exist")
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    try:
        draft.touch(0o600 if target.exists() else 0o666)
        yield draft
        sync(draft)
        keep_access(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing_to(output: Output) -> Iterator[BinaryIO]:
    """An open stream, or a file that is replaced when the block ends well."""
    if isinstance(output, str | os.PathLike):
        with replacing(output) as draft, draft.open("wb") as file:
            yield file
    elif isinstance(output, io.RawIOBase):
        # As stdout is under PYTHONUNBUFFERED. A signal, such as Ctrl-Z, cuts its writes short.
        buffered = io.BufferedWriter(output)
        try:
            yield buffered
        finally:
            buffered.detach()
    else:
        yield output
        output.flush()


def refuse_to_replace(output: object, needed: Iterable[object]) -> None:
    """An output may not take the place of a file that the run needs. Only paths are compared."""
    if not isinstance(output, str | os.PathLike) or Path(output).is_char_device():
        return
    place = os.path.realpath(output)
    for file in needed:
        if isinstance(file, str | os.PathLike) and os.path.realpath(file) == place:
            raise OnefoldError(f"this run also uses {file}; name another file to write")


def keep_access(old: Path, new: Path) -> None:
    """Let the same people read a file or folder as could read the one that it replaces."""
    if not old.exists():
        return
    if sys.platform != "win32":
        with suppress(PermissionError):  # only a member can give a file to a group
            os.chown(new, -1, old.stat().st_gid)
    shutil.copymode(old, new)


def pieces(path: Path) -> list[Path]:
    """A Parquet file, or the files of the folder that several workers wrote in its place."""
    return sorted(path.glob("[!._]*.parquet")) if path.is_dir() else [path]


def sync(path: Path) -> None:
    """Wait until a file's bytes are on the disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
