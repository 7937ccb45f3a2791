"""The graph as files."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import onefold
from onefold.cli import options
from onefold.cli.commands import entities
from onefold.cli.output import say
from onefold.errors import printable

if TYPE_CHECKING:
    from onefold.entities import OnConflict
    from onefold.targets import Deliverable


def graph_or_dataset(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the store's graph, or that of some entities, as its first argument."""

    @click.option(
        "-d",
        "--dataset",
        help="A FollowTheMoney dataset, in place of the store's graph; with -i, the graph's name.",
    )
    @click.option(
        "-i",
        "--infile",
        "infiles",
        multiple=True,
        type=click.Path(dir_okay=False, allow_dash=True),
        help="A file of FollowTheMoney entities, in place of the store's graph; - for stdin.",
    )
    @entities.db
    @entities.on_conflict
    @options.store
    @options.memory
    @functools.wraps(command)
    def with_graph(
        dataset: str | None,
        infiles: tuple[str, ...],
        db: str | None,
        on_conflict: OnConflict,
        store: Path | None,
        memory: str | None,
        **rest: Any,
    ) -> None:
        if dataset is None and not infiles:
            if db or on_conflict != "refuse":
                raise click.UsageError("--db and --on-conflict need --dataset")
            command(onefold.Graph(store, memory=memory), **rest)
            return
        if store or (db and infiles):
            raise click.UsageError("choose one of --store, --infile and a dataset")
        from onefold.entities import Store
        from onefold.entities.graph_view import DatasetGraph

        graph_of = functools.partial(
            DatasetGraph,
            on_conflict=on_conflict,
            memory=memory,
            notify=lambda notice: say(printable(notice)),
        )
        if infiles:
            files = [sys.stdin.buffer if name == "-" else name for name in infiles]
            command(graph_of(files, name=dataset), **rest)
        elif dataset is not None:
            with Store(db, memory=memory) as datasets:
                command(graph_of(datasets.existing(dataset)), **rest)

    return with_graph


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="A file, or a folder for formats of several files.  [default: stdout]",
)
@click.option(
    "--format",
    type=click.Choice(["jsonl", "parquet", "csv", "graphml", "neo4j-admin"]),
    help="[default: by the output's suffix, else jsonl]",
)
@click.option(
    "--type", "types", metavar="NAME", multiple=True, help="Only this vertex type or relation."
)
@click.option("--raw", is_flag=True, help="In csv, leave text that looks like a formula as it is.")
@click.option("--records", is_flag=True, help="Write the vertex id of each source record.")
@click.option("--id-map", is_flag=True, help="Write the ids that were retired, with their heirs.")
@click.option("--changes", is_flag=True, help="Write what was added, updated and removed.")
@click.option(
    "--since",
    type=click.IntRange(min=0),
    metavar="COMMIT",
    help="Start --changes or --id-map after this commit of 'onefold log'.",
)
@graph_or_dataset
def export(
    graph: Deliverable,
    output: Path | None,
    format: str | None,
    types: tuple[str, ...],
    raw: bool,
    records: bool,
    id_map: bool,
    changes: bool,
    since: int | None,
) -> None:
    """Write the graph, as JSON Lines on stdout by default."""
    destination = sys.stdout.buffer if output is None or output == Path("-") else output
    if since is not None and not (changes or id_map):
        raise click.UsageError("--since needs --changes or --id-map")
    if not (records or id_map or changes):
        graph.export(destination, format, types=types, raw=raw)
    elif records + id_map + changes > 1:
        raise click.UsageError("choose one of --records, --id-map and --changes")
    elif not isinstance(graph, onefold.Graph):
        raise click.UsageError("--records, --id-map and --changes need a store's graph")
    elif records:
        graph.export_records(destination, format, types=types, raw=raw)
    elif id_map:
        graph.export_id_map(destination, format, since=since, types=types, raw=raw)
    elif since is None or format not in (None, "jsonl") or raw:
        raise click.UsageError("--changes needs --since, and writes JSON Lines")
    else:
        reached = graph.export_changes(destination, since, types=types)
        say(f"These are the changes up to commit {reached}; next time, use --since {reached}.")


COMMANDS = [export]
