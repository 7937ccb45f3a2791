"""Follow each record through a manifest."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import onefold
from onefold.cli import options, output
from onefold.cli.summary import show_summary


@click.command()
@click.argument("manifest", type=options.FILE)
@options.inputs
@options.connections
@options.allow_modules
@options.skip_bad_rows
@options.limit(100, "Show this many records and edges, and as many that were lost")
@click.option("--sql", is_flag=True, help="Print the queries instead.")
@options.as_json
@options.memory
def inspect(manifest: Path, sql: bool, as_json: bool, **settings: Any) -> None:
    """Show each record's branch, key and id, and where each edge lands. Writes nothing."""
    found = onefold.inspect(manifest, **settings)
    records, edges = found.records.to_pylist(), found.edges.to_pylist()
    if sql:
        click.echo("\n\n".join(f"{statement};" for statement in found.sql))
    elif as_json:
        output.print_json({"records": records, "edges": edges, "summary": found.summary})
    else:
        rows = ([*{**record, "id": output.short_id(record["id"])}.values()] for record in records)
        click.echo(output.table(found.records.column_names, rows))
        if edges:
            header = ["origin", "row", "source", "relation", "target", "note"]
            click.echo("\n" + output.table(header, map(_edge_row, edges)))
        click.echo()
        if 0 < settings["limit"] <= max(len(records), len(edges)):
            output.say("These are the first rows; --limit 0 shows all.")
        show_summary(found.summary, as_json=False)


def _edge_row(edge: dict[str, Any]) -> list[output.Cell]:
    source, target = (
        f"{edge[f'{side}_type']} {output.short_id(edge[side]) or '?'}"
        for side in ("source", "target")
    )
    return [edge["origin"], edge["row"], source, edge["relation"], target, edge["note"]]


COMMANDS = [inspect]
