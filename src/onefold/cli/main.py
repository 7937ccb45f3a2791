"""The `onefold` command, and how failures reach its user."""

from __future__ import annotations

import errno
import gc
import importlib
import io
import pkgutil
import sys
from typing import Any

import click

from onefold.cli import commands
from onefold.errors import OnefoldError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except OnefoldError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly on a closed pipe
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="onefold")
def cli() -> None:
    """Turn records from many sources into a graph with one vertex per real thing."""


for _module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    for _command in importlib.import_module(_module.name).COMMANDS:
        cli.add_command(_command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Imports make most of a short run's objects, and none of those is garbage.
    gc.set_threshold(200_000)
    try:
        cli(prog_name="onefold")
    finally:
        gc.freeze()
