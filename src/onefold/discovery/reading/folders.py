"""Sort the files of a folder into series, such as an export's parts or a log's days."""

from __future__ import annotations

import glob
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from onefold.errors import Fault, SourceError
from onefold.sources import data_files, relative_name

_SERIAL = "[0-9]|[0-9a-f]{8}"


@dataclass(frozen=True)
class FilePattern:
    """What a connector needs to find some files, and those that will be named like them."""

    folder: Path
    regex: str
    below: tuple[str, ...] = ()
    """The folders in between; `*` stands for a date or a partition."""

    @classmethod
    def of_file(cls, path: Path) -> FilePattern:
        return cls(path.parent, f"^{escaped(path.name)}$")

    def connector(self, base: Path) -> dict[str, str]:
        parts = [relative_name(self.folder.resolve(), base.resolve()), *self.below]
        if "*" in self.below:
            parts = [part if part == "*" else glob.escape(part) for part in parts]
        return {"regex": self.regex, "sub_path": Path(*parts).as_posix()}


def escaped(name: str) -> str:
    """Only what is special is escaped, so that the pattern stays readable."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", name)


def stem(path: Path) -> str:
    """A file's name without its format and its packing."""
    return re.sub(r"(?i)(\.[a-z]+\.(gz|bz2|xz|zst|zip)|\.\w+)$", "", path.name) or path.name


def series_in(folder: Path) -> list[tuple[str, FilePattern, list[Path]]]:
    """Each set of files whose paths differ only from a number on, with a name for it."""
    series = defaultdict(list)
    for file in data_files(folder):
        between = file.relative_to(folder).parts[:-1]
        below = tuple("*" if re.search("^[0-9]|=", part) else part for part in between)
        start, *rest = re.split(_SERIAL, stem(file), maxsplit=1)
        series[below, start, bool(rest), file.name.removeprefix(stem(file))].append(file)
    if not series:
        raise SourceError([Fault("there is no file here whose name tells its format", str(folder))])
    found = []
    for (below, start, is_numbered, suffix), files in series.items():
        serial = f"({_SERIAL}).*" if is_numbered else ""
        pattern = FilePattern(folder, f"^{escaped(start)}{serial}{escaped(suffix)}$", below)
        name = "_".join(part for part in below if part != "*") or start.strip("-_. ")
        if len(series) == 1 or not name:
            name = folder.resolve().name
        elif sum(other[0] == below for other in series) > 1:
            name = start.strip("-_. ") or name
        found.append((name, pattern, files))
    return found
