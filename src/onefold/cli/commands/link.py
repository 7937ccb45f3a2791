"""Link FollowTheMoney entities across their ids."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from onefold.cli import options
from onefold.cli.commands import entities
from onefold.cli.output import print_json, say
from onefold.errors import counted, printable


@click.command()
@entities.infiles
@entities.outfile
@click.option("--rules", type=options.FILE, help="A funnel in place of the default one.")
@click.option("--print-rules", is_flag=True, help="Print the default funnel, and do nothing else.")
@click.option("--resolver", type=options.FILE, help="Follow a nomenklatura resolver file.")
@click.option(
    "--write-resolver", type=options.FILE, help="Write the joins and decisions as such a file."
)
@click.option(
    "--store",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the result as a graph in this folder, and follow the decisions made on it.",
)
@click.option("--accept-losses", is_flag=True, help="Let the store lose most of its entities.")
@entities.on_conflict
@options.memory
@options.as_json
def link(
    infiles: list[entities.File],
    outfile: entities.File,
    print_rules: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Merge FollowTheMoney entities that share an identifier, and make references follow."""
    from onefold.linking import default_rules, link_entities

    if print_rules:
        click.echo(default_rules(), nl=False)
        return
    if as_json and not isinstance(outfile, str | Path):
        raise click.UsageError("--json prints the counts; add -o for the entities")
    summary = link_entities(infiles, outfile, **settings)
    if as_json:
        print_json(summary)
        return
    say(f"{counted(summary.ids, 'id')} -> {counted(summary.entities, 'entity', 'entities')}")
    for notice in summary.notices:
        say(printable(notice))


COMMANDS = [link]
