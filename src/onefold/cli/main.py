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
    "Load": {
        "discover": "Find the keys in files or tables, and write a manifest.",
        "inspect": "Try a manifest, and show where each record would go.",
        "ingest": "Load what changed, fold it into the graph, and commit.",
    },
    "Look": {
        "explain": "Show why records are one vertex, or why they are not.",
        "report": "Write an HTML page on what the identity rules did.",
        "serve": "Explore and review in a browser; answer lookups over HTTP.",
    },
    "Correct": {
        "match": "Find vertices that are probably one thing.",
        "decide": "Join or part two records by hand; list and undo that.",
        "forget": "Erase a vertex, and keep its records out.",
        "drop": "Take a file, table or resource out of the graph.",
    },
    "Deliver": {
        "export": "Write the graph, or its changes, as files.",
        "push": "Keep a database in step with the graph.",
    },
    "Run daily": {
        "log": "List the commits.",
        "origins": "List the files, tables and frames that are loaded.",
        "verify": "Check that the store is whole and its graph is right.",
    },
    "Change manifests": {
        "plan": "Show what a changed manifest would do, with its risks.",
        "merge": "Combine two manifests into one.",
        "merge3": "Combine two people's changes to one manifest.",
    },
    "FollowTheMoney": {
        "map": "Make fragments of the sources that a mapping names.",
        "map-csv": "Make fragments of CSV rows.",
        "aggregate": "Merge fragments into one entity for each id.",
        "sorted-aggregate": "Merge adjacent fragments that have one id.",
        "link": "Merge entities that share an identifier.",
        "store": "Keep fragments in SQLite or PostgreSQL.",
    },
}
"""What `--help` lists. A command is in the `COMMANDS` of a module of `commands`."""
_SOON_QUERY = {"ingest", "inspect", "plan", "explain", "decide", "drop", "forget", "verify"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in JOBS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import no more modules than it takes, starting with the one of that name."""
        modules = [module.name for module in pkgutil.iter_modules(commands.__path__)]
        for module in sorted(modules, key=lambda module: module != cmd_name):
            if cmd_name not in self.commands:
                for command in importlib.import_module(f"{commands.__name__}.{module}").COMMANDS:
                    self.add_command(command)
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for job, purposes in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), text) for name, text in purposes.items()])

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
    """Turn records from many sources into a graph with one vertex per real thing.

    'onefold COMMAND --help' says more about each command.
    """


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
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's would spin, and have no work
    if _SOON_QUERY.intersection(sys.argv[1:2]) and {"-h", "--help"}.isdisjoint(sys.argv):
        from onefold.engine import connect_ahead

        connect_ahead()
    try:
        cli(prog_name="onefold")
    finally:
        gc.freeze()
