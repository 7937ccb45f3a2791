"""How to read some files, as data that an engine can divide among its workers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from onefold.engine import sql


@dataclass(frozen=True)
class FileScan:
    """Files that one of DuckDB's functions reads in one go."""

    STEP: ClassVar[str] = "file_rows"
    """What a query calls the rows: `_file`, a file's place among `paths`, and then its columns."""

    function: Literal["read_csv", "read_json_objects", "read_parquet"]
    paths: tuple[Path, ...]
    options: Mapping[str, str] = field(default_factory=dict)
    """The function's named arguments, as SQL."""
    lines_above: int = 0
    """How many lines of each CSV file come before its rows."""
    has_row_per_line: bool = False
    """Whether the files are plain text that can be cut at any line's end."""

    def select(self, first: int = 0) -> str:
        """The rows, with the files counted from `first`."""
        options = {**self.options, "hive_partitioning": "false"}
        if self.function == "read_csv":
            options["skip"] = str(self.lines_above)
        arguments = [sql.paths(self.paths), *(f"{name} = {it}" for name, it in options.items())]
        place = f"CAST({first} + file_index AS INTEGER)" if len(self.paths) > 1 else first
        return f"SELECT {place} AS _file, *\nFROM {self.function}({', '.join(arguments)})"
