"""The graph in a database."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from onefold.cli import options, output
from onefold.cli.commands.export import graph_or_dataset
from onefold.errors import printable

if TYPE_CHECKING:
    from onefold.targets.delivery import Deliverable


@click.command()
@click.argument("uri", envvar="ONEFOLD_TARGET")
@click.option("--dry-run", is_flag=True, help="Count what would change, and change nothing.")
@options.as_json
@graph_or_dataset
def push(graph: Deliverable, uri: str, dry_run: bool, as_json: bool) -> None:
    """Make a database match the graph, by sending what differs.

    \b
    URI, or $ONEFOLD_TARGET, is one of:
      ladybug:///FILE
      postgresql://USER:PASSWORD@HOST:PORT/DATABASE
      falkordb://USER:PASSWORD@HOST:PORT/GRAPH
      neo4j://USER:PASSWORD@HOST:PORT/DATABASE
    """
    with output.progress() as progress:
        summary = graph.push(uri, dry_run=dry_run, progress=progress)
    if as_json:
        output.print_json(summary)
        return
    rows = ((t.name, t.added, t.updated, t.removed, t.unchanged) for t in summary.tables)
    output.say(output.table(["", "added", "updated", "removed", "unchanged"], rows))
    outcome = "Dry run: nothing was sent to {}." if dry_run else "{} matches the graph."
    output.say(printable(outcome.format(summary.target)))


COMMANDS = [push]
