"""Choose a format, and put its output in place."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

from onefold.errors import OnefoldError, unknown
from onefold.files import Output, writing_to
from onefold.targets.csv import write_csv
from onefold.targets.folders import replacing_folder
from onefold.targets.graphml import write_graphml
from onefold.targets.jsonl import write_jsonl
from onefold.targets.neo4j_admin import write_neo4j_admin
from onefold.targets.parquet import write_parquet
from onefold.targets.view import GraphView

STREAMS: dict[str, Callable[[GraphView, BinaryIO], None]] = {
    "jsonl": write_jsonl,
    "graphml": write_graphml,
}
FOLDERS: dict[str, Callable[[GraphView, Path], None]] = {
    "parquet": write_parquet,
    "csv": write_csv,
    "neo4j-admin": write_neo4j_admin,
}


def export(view: GraphView, output: Output, format: str = "jsonl", raw: bool = False) -> None:
    if raw and format != "csv":
        raise OnefoldError("--raw applies only to the format 'csv'")
    if format in STREAMS:
        with writing_to(output) as out:
            STREAMS[format](view, out)
    elif format not in FOLDERS:
        raise OnefoldError(unknown("format", format, [*STREAMS, *FOLDERS]))
    elif not isinstance(output, str | os.PathLike):
        raise OnefoldError(f"the format {format!r} writes a folder; name it with --output")
    else:
        with replacing_folder(Path(output)) as folder:
            write = partial(write_csv, raw=True) if raw else FOLDERS[format]
            write(view, folder)
