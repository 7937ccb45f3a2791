"""The graph's picture, as a page."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from onefold.cli import options

if TYPE_CHECKING:
    from onefold import Graph


@click.command()
@click.option("-o", "--output", type=options.FILE, help="The HTML file.  [default: stdout]")
@options.graph
def report(graph: Graph, output: Path | None) -> None:
    """Show what the identity rules did, as one HTML page that needs no network."""
    graph.report(output if output and output != Path("-") else sys.stdout.buffer)


COMMANDS = [report]
