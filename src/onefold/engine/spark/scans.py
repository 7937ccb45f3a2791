"""Divide a query over source files among tasks: several small files, or a part of a large one."""

from __future__ import annotations

import math
import mmap
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import pyarrow.parquet

from onefold.engine.file_scan import FileScan
from onefold.engine.sql import with_steps

TASK_BYTES = 32 * 2**20
_LINE_END = re.compile(rb"\r?\n")
_LOOK_AHEAD = 2**20
_BLOCK = 2**22


@dataclass(frozen=True)
class Share:
    """One task's part of a scan."""

    files: FileScan
    first: int
    """The place of its first file among all."""
    span: tuple[int, int] | None = None
    """Unless all is read, the rows of its one Parquet file, or the bytes of its one text file."""
    lead: bytes = b""
    """An empty line before those bytes, from which the engine learns how the file's lines end."""

    @contextmanager
    def query(self, sql: str) -> Iterator[str]:
        """A query over the whole scan, for this part of it."""
        with tempfile.TemporaryDirectory(prefix="onefold-") as folder:
            yield with_steps({FileScan.STEP: self._rows(Path(folder, "part"))}, sql)

    def _rows(self, copy: Path) -> str:
        if not self.span:
            return self.files.select(self.first)
        start, end = self.span
        if self.files.function == "read_parquet":
            among = f"file_row_number >= {start} AND file_row_number < {end}"
            return f"{self.files.select(self.first)} WHERE {among}"
        # The engine reads text only from a file's start.
        with self.files.paths[0].open("rb") as whole, copy.open("wb") as part:
            whole.seek(start)
            part.write(self.lead)
            for at in range(start, end, _BLOCK):
                part.write(whole.read(min(_BLOCK, end - at)))
        return replace(self.files, paths=(copy,)).select(self.first)


def shares(files: FileScan) -> list[Share]:
    """What each task reads, in the order of the rows."""
    # A worker has a working folder of its own.
    files = replace(files, paths=tuple(path.absolute() for path in files.paths))
    found: list[Share] = []
    room = 0
    for place, path in enumerate(files.paths):
        whole, size = Share(replace(files, paths=(path,)), place), path.stat().st_size
        if size > TASK_BYTES and (parts := list(_parts(whole))):
            found, room = [*found, *parts], 0
        elif room > 0:
            first = found.pop().first
            found.append(Share(replace(files, paths=files.paths[first : place + 1]), first))
            room -= size
        else:
            found.append(whole)
            room = TASK_BYTES - size
    return found


def _parts(whole: Share) -> Iterator[Share]:
    """Nothing for a file that can be read only from its start."""
    files, (path,) = whole.files, whole.files.paths
    if files.function == "read_parquet":
        yield from (replace(whole, span=span) for span in pairwise(_row_cuts(path)))
    elif files.has_row_per_line:
        line_end, cuts = _line_cuts(path, files.lines_above)
        yield replace(whole, span=(0, cuts[0]))
        later = replace(files, lines_above=0)
        yield from (Share(later, whole.first, span, line_end) for span in pairwise(cuts))


def _row_cuts(file: Path) -> list[int]:
    """The row at which each part of a Parquet file starts, and the number of its rows."""
    metadata = pyarrow.parquet.read_metadata(file)
    if any("file_row_number" in column.path.lower() for column in metadata.schema):
        return []  # it hides the engine's own
    cuts, rows, size = [0], 0, 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if size >= TASK_BYTES:
            cuts.append(rows)
            size = 0
        rows, size = rows + group.num_rows, size + group.total_byte_size
    return [*cuts, rows]


def _line_cuts(file: Path, lines_above: int) -> tuple[bytes, list[int]]:
    """How a text file's lines end, and the byte at which each part of it does."""
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as text:
        size, start = len(text), 0
        for _ in range(lines_above):
            start = text.find(b"\n", start) + 1 or size
        step, cuts = size // math.ceil(size / TASK_BYTES) + 1, {size}
        for near in range(start + step, size, step):
            window = text[near : near + _LOOK_AHEAD]
            if end := _LINE_END.search(window):
                cuts.add(near + end.end())
        first = _LINE_END.search(text[:_LOOK_AHEAD])
        return first[0] if first else b"\n", sorted(cuts)
