"""Options that several commands share, so that they read the same everywhere."""

from __future__ import annotations

from pathlib import Path

import click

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
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON on stdout.")
