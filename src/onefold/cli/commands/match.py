"""Proposals of duplicates, as CSV or as a batch of decisions."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from onefold.cli import options, output
from onefold.cli.summary import show_counts
from onefold.errors import counted
from onefold.files import writing_to

if TYPE_CHECKING:
    import pyarrow as pa

    from onefold import Graph


@click.command()
@click.argument("type", required=False)
@click.option(
    "--field",
    "fields",
    metavar="NAME",
    multiple=True,
    help="Compare this field; repeat it for several.  [default: all]",
)
@click.option(
    "--distinct", metavar="RESOURCE", multiple=True, help="This resource lists no thing twice."
)
@click.option(
    "--accept",
    type=click.FloatRange(0, 1),
    metavar="SCORE",
    help="Record the proposals from this score up as one batch of decisions.",
)
@options.as_json
@options.graph
def match(
    graph: Graph,
    type: str | None,
    fields: tuple[str, ...],
    distinct: tuple[str, ...],
    accept: float | None,
    as_json: bool,
) -> None:
    """Find vertices that are probably one thing, and print them as CSV, best first.

    It needs no labels, and changes nothing without --accept.
    """
    from onefold.graph.matching import chosen_type

    type = chosen_type(type, graph.summary().vertices)
    with output.progress() as progress:
        proposals = graph.match(type, fields=fields, distinct=distinct, progress=progress)
    if accept is not None:
        _accept(graph, type, proposals, accept, as_json)
    elif as_json:
        output.print_json(proposals.to_pylist())
    else:
        from onefold.match import write_proposals

        with writing_to(sys.stdout.buffer) as out:
            write_proposals(proposals, out)


def _accept(graph: Graph, type: str, proposals: pa.Table, least: float, as_json: bool) -> None:
    import pyarrow.compute as pc

    pairs = proposals.filter(pc.field("score") >= least).select(["left", "right"])
    decided = graph.accept(type, pairs, note=f"match --accept {least:g}")
    if as_json:
        output.print_json(decided._asdict())
    elif decided.numbers:
        accepted = f"Accepted {counted(len(decided.numbers), 'proposal')}"
        undo = f"onefold decide undo --batch {decided.batch}"
        show_counts(decided.summary, f"{accepted}; '{undo}' takes that back.")
    else:
        output.say(f"No proposal has a score of {least:g} or more; nothing was changed.")


COMMANDS = [match]
