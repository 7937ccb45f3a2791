"""The command that lists a store's commits."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from onefold.cli import options, output
from onefold.errors import counted

if TYPE_CHECKING:
    from onefold import Graph
    from onefold.store import LogEntry

_MOST_NAMES = 2


@click.command()
@options.limit(50, "List this many of the last commits")
@options.as_json
@options.graph
def log(graph: Graph, limit: int, as_json: bool) -> None:
    """List the commits: what each read, and what it did to the vertices."""
    entries = graph.log()[-limit:]
    if as_json:
        output.print_json(entries)
        return
    header = ["commit", "time", "added", "changed", "removed", "moved", "what"]
    rows = ((e.number, e.time, e.added, e.changed, e.removed, e.moved, _what(e)) for e in entries)
    click.echo(output.table(header, rows))


def _what(entry: LogEntry) -> str:
    facts = [entry.command]
    for verb, names in (("read", entry.read), ("removed", entry.removed_origins)):
        if len(names) > _MOST_NAMES:
            facts.append(f"{verb} {counted(len(names), 'origin')}")
        elif names:
            facts.append(f"{verb} {', '.join(names)}")
    return "; ".join(facts)


COMMANDS = [log]
