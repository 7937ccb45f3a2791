"""The graph as files."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onefold.cli import options

if TYPE_CHECKING:
    from onefold import Graph


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="A file, or a folder for formats of several files.  [default: stdout]",
)
@click.option(
    "--format", type=click.Choice(["jsonl", "parquet"]), default="jsonl", show_default=True
)
@click.option(
    "--type", "types", metavar="NAME", multiple=True, help="Only this vertex type or relation."
)
@click.option(
    "--id-map", is_flag=True, help="Write old and new ids for the last commit that moved any."
)
@options.graph
def export(
    graph: Graph, output: Path | None, format: str, types: tuple[str, ...], id_map: bool
) -> None:
    """Write the graph, as JSON Lines on stdout by default."""
    destination = sys.stdout.buffer if output in (None, Path("-")) else output
    assert destination is not None
    if not id_map:
        graph.export(destination, format, types=types)
    elif format != "jsonl" or types:
        raise click.UsageError("--id-map writes JSON Lines for all types")
    else:
        graph.export_id_map(destination)


COMMANDS = [export]
