"""Tables of Delta, Hudi and Iceberg, whose folders keep deleted rows beside the live ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import PurePath

from onefold.sources.reader import Source, refusal


def refuse_part_of_a_table(
    source: Source, path: PurePath, holds: Callable[[PurePath, str], bool]
) -> None:
    """`holds` tells whether a folder has a file whose name ends in some text."""
    for kind, log, ending in _possible_logs(path):
        if holds(log, ending):
            raise refusal(
                source,
                f"belongs to a table of {kind}, whose folder also holds deleted rows; export the "
                "table to plain Parquet, or read it with its library and pass it as a data frame",
            )


def _possible_logs(path: PurePath) -> Iterator[tuple[str, PurePath, str]]:
    """Any folder above may be the table's, since partitions need not be named like `year=2026`."""
    for folder in path.parents:
        if "=" not in folder.name:
            yield "Delta", folder / "_delta_log", ""
            yield "Hudi", folder / ".hoodie", ""
        if folder.name == "data":
            yield "Iceberg", folder.parent / "metadata", ".metadata.json"
