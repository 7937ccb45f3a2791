"""Copy the rows of many small CSV files into one, because each file costs the engine 0.5 ms."""

from __future__ import annotations

import codecs
from collections.abc import Sequence

from onefold.engine import Engine
from onefold.sources.files import FileSource

FEWEST_FILES = 20
_MEAN_BYTES = 100_000  # copying more takes longer than it saves
_MOST_BYTES = 10_000_000


def bundle(
    engine: Engine, files: Sequence[FileSource], lines_above: int, delimiter: str
) -> FileSource | None:
    """A file whose rows each start with the place of their own; None if that cannot help."""
    if len(files) < FEWEST_FILES or not engine.is_local:
        return None
    if sum(file.path.stat().st_size for file in files) > _MEAN_BYTES * len(files):
        return None
    whole = files[0].empty_copy(engine)
    with whole.path.open("wb") as copy:
        for place, file in enumerate(files):
            with file.binary() as opened:
                content = opened.read(_MOST_BYTES).removeprefix(codecs.BOM_UTF8)
                if opened.read(1):
                    return None
            lines = list(filter(None, content.splitlines()[lines_above:]))
            if b'"' in content and any(line.count(b'"') % 2 for line in lines):
                return None  # a cell may go on in the next line
            start = f"{place}{delimiter}".encode()
            if lines:
                copy.write(start + (b"\n" + start).join(lines) + b"\n")
    return whole
