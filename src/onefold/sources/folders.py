"""The files in a folder, in a tree of folders, or in the folders that a glob names."""

from __future__ import annotations

import fnmatch
import glob
import os
from collections.abc import Sequence
from pathlib import Path, PurePath

from onefold.sources.contents import FORMATS
from onefold.sources.packing import OPENERS

_COMPANIONS = ("~$", ".~lock.", "._")  # spreadsheets and macOS leave these beside a file
_BOOKKEEPING = (".", "_")  # as Spark's _SUCCESS, _temporary and .crc


def files_in(base: Path, sub_path: str) -> list[Path]:
    """The files that a connector chooses from. A folder that exists is not taken for a glob."""
    if not glob.has_magic(sub_path) or (base / sub_path).is_dir():
        return _listed(base / sub_path)
    parts = PurePath(sub_path).parts
    fixed = fixed_part(parts)
    root, folders = base.joinpath(*fixed), dict[Path, Path]()
    for folder in sorted(
        root.glob("/".join(parts[len(fixed) :])), key=lambda each: len(each.parts)
    ):
        if folder.is_dir() and not any(map(is_bookkeeping, folder.relative_to(root).parts)):
            folders.setdefault(folder.resolve(), folder)  # a link may lead to one of the others
    files = (file for folder in sorted(folders.values()) for file in _listed(folder))
    return [file for file in files if not is_bookkeeping(file.name)]


def data_files(folder: Path) -> list[Path]:
    """The files in and below a folder whose names tell a format."""
    return [file for file in files_in(folder, "**") if has_data_name(file.name)]


def has_data_name(name: str) -> bool:
    path = PurePath(name.lower())
    unpacked = PurePath(path.stem) if path.suffix in OPENERS else path
    return unpacked.suffix in FORMATS or path.suffix == ".zip"


def is_bookkeeping(name: str) -> bool:
    return name.startswith(_BOOKKEEPING) and "=" not in name


def fixed_part(pattern: Sequence[str]) -> Sequence[str]:
    """The folders of a glob before its first wildcard."""
    return pattern[: next((i for i, part in enumerate(pattern) if glob.has_magic(part)), None)]


def fits(folders: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a glob names a folder. Both are given as their parts."""
    if not pattern or tuple(folders) == tuple(pattern):
        return tuple(folders) == tuple(pattern)
    if pattern[0] == "**":
        return any(fits(folders[at:], pattern[1:]) for at in range(len(folders) + 1))
    is_first = bool(folders) and fnmatch.fnmatchcase(folders[0], pattern[0])
    return is_first and fits(folders[1:], pattern[1:])


def relative_name(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # another drive
        return path.absolute().as_posix()


def _listed(folder: Path) -> list[Path]:
    names = [each.name for each in os.scandir(folder) if each.is_file()] if folder.is_dir() else []
    return [folder / name for name in sorted(names) if not name.startswith(_COMPANIONS)]
