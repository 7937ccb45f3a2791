"""Choose a format, and put its output in place."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from onefold.errors import OnefoldError, listing, unknown
from onefold.files import Output, writing_to
from onefold.targets.csv import write_csv, write_csv_table
from onefold.targets.folders import replacing_folder
from onefold.targets.graphml import write_graphml
from onefold.targets.jsonl import write_changes, write_jsonl, write_objects
from onefold.targets.neo4j_admin import write_neo4j_admin
from onefold.targets.parquet import write_parquet
from onefold.targets.side_tables import SideTable
from onefold.targets.view import Elements, GraphView

STREAMS: dict[str, Callable[[GraphView, BinaryIO], None]] = {
    "jsonl": write_jsonl,
    "graphml": write_graphml,
}
FOLDERS: dict[str, Callable[[GraphView, Path], None]] = {
    "parquet": write_parquet,
    "csv": write_csv,
    "neo4j-admin": write_neo4j_admin,
}
_SUFFIXES = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".graphml", ".xml"], "graphml"),
    ".csv": "csv",
    ".parquet": "parquet",
}
_OTHER_SUFFIXES = re.compile(r"\.(tsv|xlsx?|ods|gz|bz2|xz|zst|zip|ya?ml|html?|db|sqlite3?|duckdb)")
"""Whoever opens such a file expects what no export writes."""


def export(view: GraphView, output: Output, format: str | None = None, raw: bool = False) -> None:
    chosen = _checked_format(view, output, format, raw)
    if chosen in STREAMS:
        with writing_to(output) as out:
            STREAMS[chosen](view, out)
    elif not isinstance(output, str | os.PathLike):
        raise OnefoldError(f"the format {chosen!r} writes a folder; name it with --output")
    elif format:
        with replacing_folder(Path(output)) as folder:
            write = partial(write_csv, raw=True) if raw else FOLDERS[format]
            write(view, folder)
    elif len(view.elements) == 1:
        _write_table(view, view.elements[0], output, chosen, raw)
    else:
        raise OnefoldError(
            f"{output} would hold one table, but there are {len(view.elements)}; "
            f"choose one with --type, or write them all to a folder with --format {chosen}"
        )


def export_changes(view: GraphView, since: int, types: Collection[str], output: Output) -> None:
    if _checked_format(view, output, None, raw=False) != "jsonl":
        raise OnefoldError("changes are written as JSON Lines; name a .jsonl file")
    changed = replace(view, elements=view.past.changes_since(since)).only(types)
    with writing_to(output) as out:
        write_changes(changed, out)


def export_table(
    view: GraphView, table: SideTable, output: Output, format: str | None, raw: bool
) -> None:
    chosen = _checked_format(view, output, format, raw)
    if chosen == "jsonl":
        with writing_to(output) as out:
            write_objects(view, table, out)
    elif chosen in ("csv", "parquet"):
        _write_table(view, table, output, chosen, raw)
    else:
        raise OnefoldError(f"{chosen} cannot hold a plain table; choose jsonl, csv or parquet")


def _write_table(view: GraphView, table: Elements, output: Output, format: str, raw: bool) -> None:
    """One file of CSV or Parquet."""
    path = view.engine.scratch / view.engine.name("table")
    if format == "csv":
        write_csv_table(view, table, path, raw)
    else:
        view.engine.write(table.named(), path)
    with path.open("rb") as written, writing_to(output) as out:
        shutil.copyfileobj(written, out, 2**20)


def _checked_format(view: GraphView, output: Output, format: str | None, raw: bool) -> str:
    """The format that was asked for, or else the one that the output's name suggests."""
    if format and format not in (*STREAMS, *FOLDERS):
        raise OnefoldError(unknown("format", format, [*STREAMS, *FOLDERS]))
    if isinstance(output, str | os.PathLike):
        view.refuse_to_replace(Path(output))
        format = _format_for(Path(output), format)
    if raw and format != "csv":
        raise OnefoldError("--raw applies only to the format 'csv'")
    return format or "jsonl"


def _format_for(path: Path, format: str | None) -> str | None:
    suffix = path.suffix.lower()
    if _OTHER_SUFFIXES.fullmatch(suffix):
        raise OnefoldError(
            f"no export is a {suffix} file; end its name with one of {listing(_SUFFIXES)}"
        )
    suggested = _SUFFIXES.get(suffix)
    if format and suggested and format != suggested:
        raise OnefoldError(
            f"{path} is named as {suggested}, but --format is {format}; change one of the two"
        )
    return format or suggested
