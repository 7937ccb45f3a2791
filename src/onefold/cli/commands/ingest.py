"""The commands that change or list what a store holds."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onefold.cli import options, output
from onefold.cli.summary import show_summary

if TYPE_CHECKING:
    from onefold import Graph


@click.command()
@click.argument("manifest", type=options.FILE)
@options.inputs
@options.connections
@options.allow_modules
@options.skip_bad_rows
@click.option("--prune", is_flag=True, help="Remove origins whose source or resource is gone.")
@click.option("--fresh", is_flag=True, help="Read every source again, and remove all others.")
@click.option("--rekey", is_flag=True, help="Accept a changed identity, and move the ids.")
@click.option(
    "--accept-losses", is_flag=True, help="Go on although a source has lost rows or columns."
)
@click.option("--dry-run", is_flag=True, help="Print the summary, and commit nothing.")
@options.as_json
@options.engine
@options.graph
def ingest(graph: Graph, manifest: Path, as_json: bool, **settings: Any) -> None:
    """Load what changed, fold it into the graph, and commit."""
    with output.progress() as progress:
        summary = graph.ingest(manifest, progress=progress, **settings)
    show_summary(summary, as_json)


@click.command()
@options.as_json
@options.graph
def origins(graph: Graph, as_json: bool) -> None:
    """List the files, tables and frames that are loaded."""
    found = graph.origins()
    if as_json:
        output.print_json(found)
    else:
        click.echo(
            output.table(
                ["origin", "rows", "set aside"], ((o.name, o.rows, o.skipped) for o in found)
            )
        )


@click.command()
@click.argument("names", metavar="ORIGIN...", nargs=-1, required=True)
@options.as_json
@options.engine
@options.graph
def drop(graph: Graph, names: tuple[str, ...], as_json: bool) -> None:
    """Take an origin or a resource out of the graph.

    Name an origin as 'onefold origins' lists it, or by its file. If the manifest still binds the
    file, the next ingest loads it again.
    """
    show_summary(graph.drop(*names), as_json)


COMMANDS = [ingest, origins, drop]
