"""Options that several commands share, so that they read the same everywhere."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import onefold

FILE = click.Path(dir_okay=False, path_type=Path)

store = click.option(
    "--store",
    type=click.Path(file_okay=False, path_type=Path),
    help="The graph store's folder.  [default: $ONEFOLD_STORE, else .onefold]",
)
memory = click.option(
    "--memory",
    metavar="SIZE",
    help="Spill to disk rather than use more than this, such as 700MB.",
)
engine = click.option(
    "--engine",
    metavar="NAME",
    help="duckdb, spark, or the URL of a Spark master or Connect server.  "
    "[default: $ONEFOLD_ENGINE, else duckdb]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON on stdout.")


def graph(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the `Graph` that the shared options name, as its first argument."""

    @functools.wraps(command)
    def with_graph(store: Path | None, memory: str | None, **options: Any) -> None:
        engine = options.pop("engine", None)
        command(onefold.Graph(store, memory=memory, engine=engine), **options)

    return store(memory(with_graph))


def _inputs(
    _context: click.Context, _option: click.Parameter, pairs: Sequence[str]
) -> dict[str, list[str]]:
    inputs: dict[str, list[str]] = {}
    for pair in pairs:
        resource, _, file = pair.partition("=")
        if not resource or not file:
            raise click.BadParameter(f"write {pair!r} as RESOURCE=FILE")
        inputs.setdefault(resource, []).append(file)
    return inputs


def _connections(
    _context: click.Context, _option: click.Parameter, uris: Sequence[str]
) -> dict[str, str]:
    named = (re.fullmatch(r"(?:([^=:/]+)=)?(.*)", uri, re.DOTALL) for uri in uris)
    return {match[1] or "": match[2] for match in named if match}


inputs = click.option(
    "--input",
    "inputs",
    metavar="RESOURCE=FILE",
    multiple=True,
    callback=_inputs,
    help="Read this file in place of the resource's binding.",
)
connections = click.option(
    "--connection",
    "connections",
    metavar="[NAME=]URI",
    multiple=True,
    callback=_connections,
    help="The database of table connectors.  [default: $ONEFOLD_CONNECTION]",
)
allow_modules = click.option(
    "--allow-module",
    "allow_modules",
    metavar="NAME",
    multiple=True,
    help="Let the manifest call functions of this Python module.",
)
skip_bad_rows = click.option(
    "--skip-bad-rows", is_flag=True, help="Set bad rows aside and list them, rather than refuse."
)


def limit(default: int, meaning: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--limit",
        type=click.IntRange(min=0),
        default=default,
        show_default=True,
        help=f"{meaning}; 0 for all.",
    )
