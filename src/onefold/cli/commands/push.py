"""The graph in a database."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from onefold.cli import options, output
from onefold.cli.commands.export import graph_or_dataset
from onefold.errors import printable

if TYPE_CHECKING:
    from onefold.targets import Deliverable


@click.command()
@click.argument("uri", envvar="ONEFOLD_TARGET")
@click.option("--dry-run", is_flag=True, help="Count what would change, and change nothing.")
@click.option("--verify", is_flag=True, help="Compare every value, and repair what others changed.")
@click.option(
    "--accept-losses", is_flag=True, help="Allow removing most of what another store pushed."
)
@click.option(
    "--records/--no-records",
    default=None,
    help="In PostgreSQL, start or stop keeping the tables _records and _retired_ids.",
)
@options.as_json
@graph_or_dataset
def push(graph: Deliverable, uri: str, dry_run: bool, as_json: bool, **choices: Any) -> None:
    """Make a database match the graph, by sending what has changed.

    \b
    URI, or $ONEFOLD_TARGET, is one of:
      ladybug:///FILE
      postgresql://USER:PASSWORD@HOST:PORT/DATABASE
      falkordb://USER:PASSWORD@HOST:PORT/GRAPH
      neo4j://USER:PASSWORD@HOST:PORT/DATABASE
    """
    with output.progress() as progress:
        summary = graph.push(uri, dry_run=dry_run, progress=progress, **choices)
    if as_json:
        output.print_json(summary)
        return
    rows = ((t.name, t.added, t.updated, t.removed, t.unchanged) for t in summary.tables)
    output.say(output.table(["", "added", "updated", "removed", "unchanged"], rows))
    if dry_run:
        outcome = f"Dry run: nothing was sent to {summary.target}."
    elif any(table.by_feed for table in summary.tables):
        outcome = f"{summary.target} has all changes since its last push."
    else:
        outcome = f"{summary.target} matches the graph."
    output.say(printable(outcome))


COMMANDS = [push]
