"""The `onefold` command, and how failures reach its user."""

from __future__ import annotations

import errno
import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
from typing import Any

import click

from onefold.cli import commands
from onefold.errors import OnefoldError

JOBS = {
    "Load": ["ingest", "inspect", "plan", "origins", "log"],
    "Look": ["explain", "report", "serve", "verify"],
    "Correct": ["decide", "match", "drop", "forget"],
    "Deliver": ["export", "push"],
    "Manifests": ["discover", "merge", "merge3"],
    "FollowTheMoney": ["aggregate", "sorted-aggregate", "link", "map", "map-csv", "store"],
}
"""The sections of `--help`. A command is in the `COMMANDS` of a module of `commands`."""
_SOON_QUERY = {"ingest", "inspect", "explain", "decide", "drop", "forget"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in JOBS.values() for name in names if self.get_command(ctx, name)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import no more modules than it takes, starting with the one of that name."""
        modules = [module.name for module in pkgutil.iter_modules(commands.__path__)]
        for module in sorted(modules, key=lambda module: module != cmd_name):
            if cmd_name not in self.commands:
                for command in importlib.import_module(f"{commands.__name__}.{module}").COMMANDS:
                    self.add_command(command)
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        present = self.list_commands(ctx)
        width = max(map(len, present))
        for job, names in JOBS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(formatter.width))
                for name in names
                if name in present
            ]
            with formatter.section(job):
                formatter.write_dl(rows)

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


def _unwind_when_stopped() -> None:
    """Have SIGTERM and SIGHUP end a run as Ctrl-C does, which leaves no copy of its data."""
    process, is_stopping = os.getpid(), False

    def stop(number: int, _: object) -> None:
        nonlocal is_stopping
        if os.getpid() != process:  # a forked worker has nothing of its own to clean up
            os._exit(128 + number)
        if not is_stopping:  # `timeout` sends two, and the second would cut the cleaning short
            is_stopping = True
            raise SystemExit(128 + number)

    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, stop)


def main() -> None:
    _unwind_when_stopped()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Imports make most of a short run's objects, and none of those is garbage.
    gc.set_threshold(200_000)
    if _SOON_QUERY.intersection(sys.argv[1:2]) and {"-h", "--help"}.isdisjoint(sys.argv):
        from onefold.engine import connect_ahead

        connect_ahead()
    try:
        cli(prog_name="onefold")
    finally:
        gc.freeze()
