"""The command that checks a whole store."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from onefold.cli import options, output
from onefold.errors import StoreError, counted, printable

if TYPE_CHECKING:
    from onefold import Graph


@click.command()
@options.as_json
@options.graph
def verify(graph: Graph, as_json: bool) -> None:
    """Check every file of the store, and the graph against a fresh fold.

    Each damaged file is named, with what repairs it. Any fault gives the exit code 1.
    """
    found = graph.verify()
    if as_json:
        output.print_json(found)
    faults = [
        f"{each.path} is damaged. It holds {each.holds}: {each.remedy}" for each in found.damaged
    ]
    if found.differences:
        faults += [*found.differences, "'onefold ingest --fresh' folds the graph again"]
    if faults:
        raise StoreError("\n  ".join(["the store is not sound:", *map(printable, faults)]))
    if not as_json:
        fold = "the graph is that of a fresh fold"
        if found.differences is None:
            fold = "the graph is of an earlier format, so it was not compared with a fresh fold"
        click.echo(f"Commit {found.commit} is whole ({counted(found.files, 'file')}); {fold}.")


COMMANDS = [verify]
