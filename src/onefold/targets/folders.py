"""Exports of several files: their names, and a folder that appears whole or not at all."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onefold.errors import OnefoldError
from onefold.files import keep_access, sync
from onefold.targets.view import Elements, GraphView

_LISTING = ".onefold-export"
_LITTER = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|\.directory")
"""What file managers leave in a folder that someone has looked at."""
_DEVICE = re.compile(r"(?i)con|prn|aux|nul|com\d|lpt\d")  # on Windows, whatever the suffix


def file_names(view: GraphView, folder: Path, suffix: str) -> Iterator[tuple[Elements, Path]]:
    """A file for each kind of element, whose name is safe and distinct on any system."""
    taken: set[str] = set()
    for elements in view.elements:
        stem = name = re.sub(r"[^\w-]", "_", elements.name)[:60]
        while name.casefold() in taken or _DEVICE.fullmatch(name):
            name = f"{stem}-{len(taken)}" if name == stem else f"{name}_"
        taken.add(name.casefold())
        parent = folder / ("edges" if elements.is_edge else "vertices")
        parent.mkdir(exist_ok=True)
        yield elements, parent / f"{name}{suffix}"


@contextmanager
def replacing_folder(named: Path) -> Iterator[Path]:
    """Yield a folder to fill. It replaces `named`, which may hold only an earlier export."""
    target = named.resolve()
    if target.exists():
        listing = target / _LISTING
        ours = listing.read_text("utf-8").splitlines() if listing.is_file() else []
        if (
            not target.is_dir()
            or not set(_files(target)) <= {_LISTING, *ours}
            or target == Path.cwd()
        ):
            raise OnefoldError(f"{named} holds something other than an export; name a new folder")
    draft, old = (target.with_name(f".{target.name}.{os.urandom(4).hex()}.part") for _ in "12")
    draft.mkdir(0o700 if target.exists() else 0o777, parents=True)
    try:
        yield draft
        (draft / _LISTING).write_text("\n".join(_files(draft)), "utf-8")
        for file in _files(draft):
            sync(draft / file)
        if target.exists():
            for path in (*draft.rglob("*"), draft):
                keep_access(target / path.relative_to(draft), path)
            target.rename(old)
        draft.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)


def _files(folder: Path) -> list[str]:
    files = (p for p in folder.rglob("*") if not p.is_dir() and not _LITTER.fullmatch(p.name))
    return sorted(file.relative_to(folder).as_posix() for file in files)
