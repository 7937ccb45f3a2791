"""The command that erases vertices."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from onefold.cli import options
from onefold.cli.selectors import type_and_selectors
from onefold.cli.summary import show_counts, show_summary
from onefold.errors import counted

if TYPE_CHECKING:
    from onefold import Graph


@click.command()
@click.argument("words", metavar="[TYPE] WHAT", nargs=-1)
@click.option("--file", type=options.FILE, help="Take a WHAT from each line, for one commit.")
@click.option("--dry-run", is_flag=True, help="Show the result, and change nothing.")
@options.as_json
@options.graph
def forget(graph: Graph, words: list[str], file: Path | None, dry_run: bool, as_json: bool) -> None:
    """Erase a vertex, and keep its records out.

    WHAT is as in 'onefold explain'.
    """
    if file is None:
        type, selectors = type_and_selectors(graph, words, most=1)
        if len(selectors) > 1:
            raise click.UsageError("name one vertex, or list several in a --file")
    elif len(words) > 1:
        raise click.UsageError("with --file, give at most a TYPE")
    else:
        type = words[0] if words else None
        try:
            lines = [line.strip() for line in file.read_text("utf-8-sig").splitlines()]
        except UnicodeDecodeError as error:
            raise click.ClickException(f"{file} is not UTF-8 text") from error
        selectors = [type_and_selectors(graph, [line])[1][0] for line in lines if line]
    summary = graph.forget(type, *selectors, dry_run=dry_run)
    if as_json:
        show_summary(summary, as_json)
    else:
        verb = "Would carry out" if dry_run else "Carried out"
        show_counts(summary, f"{verb} {counted(len(selectors), 'request')} to forget.")


COMMANDS = [forget]
