"""The commands by which people correct the graph."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from onefold.cli import options, output
from onefold.cli.selectors import type_and_selectors
from onefold.cli.summary import show_counts
from onefold.errors import counted

if TYPE_CHECKING:
    from onefold import Graph
    from onefold.graph.deciding import Decided


@click.group()
def decide() -> None:
    """Say that two records are one, or are not; list and undo such decisions."""


def _verdict(verdict: Literal["same", "apart"], description: str) -> None:
    @decide.command(verdict, help=f"{description}\n\nWHAT is as in 'onefold explain'.")
    @click.argument("words", metavar="[TYPE] WHAT vs WHAT", nargs=-1)
    @click.option("--note", default="", metavar="TEXT", help="Why, for those who read it later.")
    @click.option("--who", metavar="NAME", help="Who decides.  [default: your login name]")
    @options.as_json
    @options.graph
    def command(graph: Graph, words: list[str], note: str, who: str | None, as_json: bool) -> None:
        type, selectors = type_and_selectors(graph, words)
        if len(selectors) != 2:
            raise click.UsageError("name two vertices or records, with 'vs' between them")
        first, second = selectors
        _show(graph.decide(verdict, type, first, second, note=note, who=who), "Recorded", as_json)


_verdict("same", "Join two vertices, past any limit.")
_verdict("apart", "Keep two apart. If they share their key, the first record is taken out.")


@decide.command("list")
@options.graph
def list_decisions(graph: Graph) -> None:
    """Print the decisions as CSV, which 'decide load' takes again."""
    graph.export_decisions(sys.stdout.buffer)


@decide.command()
@click.argument("number", type=int, required=False)
@click.option("--batch", type=int, metavar="NUMBER", help="Take back all of this batch.")
@options.as_json
@options.graph
def undo(graph: Graph, number: int | None, batch: int | None, as_json: bool) -> None:
    """Take back a decision, or a batch."""
    if (number is None) == (batch is None):
        raise click.UsageError("give a decision's NUMBER, or --batch")
    _show(graph.undo(number, batch=batch), "Undid", as_json)


@decide.command()
@click.argument("file", type=options.FILE)
@options.as_json
@options.graph
def load(graph: Graph, file: Path, as_json: bool) -> None:
    """Record the decisions that 'decide list' wrote, in one commit."""
    _show(graph.load_decisions(file), "Recorded", as_json)


def _show(decided: Decided, verb: str, as_json: bool) -> None:
    numbers = decided.numbers
    if as_json:
        output.print_json(decided._asdict())
    elif not numbers:
        output.say("Nothing new to record.")
    else:
        what = f"decision {numbers[0]}" if len(numbers) == 1 else counted(len(numbers), "decision")
        is_batch = len(numbers) > 1 and verb == "Recorded"
        show_counts(
            decided.summary, f"{verb} {what}{f' as batch {decided.batch}' if is_batch else ''}."
        )


COMMANDS = [decide]
