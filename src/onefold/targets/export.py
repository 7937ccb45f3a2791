"""Choose a format, and put its output in place."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from onefold.errors import OnefoldError, unknown
from onefold.files import Output, writing_to
from onefold.targets.folders import replacing_folder
from onefold.targets.jsonl import write_jsonl
from onefold.targets.parquet import write_parquet
from onefold.targets.view import GraphView

STREAMS: dict[str, Callable[[GraphView, BinaryIO], None]] = {"jsonl": write_jsonl}
FOLDERS: dict[str, Callable[[GraphView, Path], None]] = {"parquet": write_parquet}


def export(view: GraphView, output: Output, format: str = "jsonl") -> None:
    if format in STREAMS:
        with writing_to(output) as out:
            STREAMS[format](view, out)
    elif format not in FOLDERS:
        raise OnefoldError(unknown("format", format, [*STREAMS, *FOLDERS]))
    elif not isinstance(output, str | os.PathLike):
        raise OnefoldError(f"the format {format!r} writes a folder; name it with --output")
    else:
        with replacing_folder(Path(output)) as folder:
            FOLDERS[format](view, folder)
