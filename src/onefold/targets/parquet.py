"""The graph as a folder of Parquet files, one for each kind of vertex and edge."""

from __future__ import annotations

from pathlib import Path

from onefold.targets.folders import file_names
from onefold.targets.view import GraphView


def write_parquet(view: GraphView, folder: Path) -> None:
    for elements, path in file_names(view, folder, ".parquet"):
        view.engine.write(elements.named(), path)
