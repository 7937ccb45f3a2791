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
    from onefold.targets.delivery import Deliverable


def graph_or_dataset(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the store's graph, or with --dataset that dataset's, as its first argument."""

    @click.option(
        "-d", "--dataset", help="A FollowTheMoney dataset, in place of the store's graph."
    )
    @entities.db
    @entities.on_conflict
    @options.store
    @options.memory
    @functools.wraps(command)
    def with_graph(
        dataset: str | None,
        db: str | None,
        on_conflict: OnConflict,
        store: Path | None,
        memory: str | None,
        **rest: Any,
    ) -> None:
        if dataset is None:
            if db or on_conflict != "refuse":
                raise click.UsageError("--db and --on-conflict need --dataset")
            command(onefold.Graph(store, memory=memory), **rest)
            return
        if store:
            raise click.UsageError("choose one of --store and --dataset")
        from onefold.entities import Store
        from onefold.entities.graph_view import DatasetGraph

        with Store(db, memory=memory) as datasets:
            graph = DatasetGraph(
                datasets.existing(dataset),
                on_conflict=on_conflict,
                memory=memory,
                notify=lambda notice: say(printable(notice)),
            )
            command(graph, **rest)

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
    default="jsonl",
    show_default=True,
)
@click.option(
    "--type", "types", metavar="NAME", multiple=True, help="Only this vertex type or relation."
)
@click.option("--raw", is_flag=True, help="In csv, leave text that looks like a formula as it is.")
@click.option(
    "--id-map", is_flag=True, help="Write old and new ids for the last commit that moved any."
)
@graph_or_dataset
def export(
    graph: Deliverable,
    output: Path | None,
    format: str,
    types: tuple[str, ...],
    raw: bool,
    id_map: bool,
) -> None:
    """Write the graph, as JSON Lines on stdout by default."""
    destination = sys.stdout.buffer if output in (None, Path("-")) else output
    assert destination is not None
    if not id_map:
        graph.export(destination, format, types=types, raw=raw)
    elif format != "jsonl" or types or raw or not isinstance(graph, onefold.Graph):
        raise click.UsageError("--id-map writes JSON Lines for all types of a store")
    else:
        graph.export_id_map(destination)


COMMANDS = [export]
