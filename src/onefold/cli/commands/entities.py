"""The commands that stand in for FollowTheMoney's `ftm`, with its flags."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from onefold.cli import options
from onefold.cli.output import print_json, say, table
from onefold.errors import counted, printable

if TYPE_CHECKING:
    from onefold.entities import OnConflict, Summary

File = str | IO[bytes]


def _input(_context: Any, _option: Any, name: str) -> File:
    return sys.stdin.buffer if name == "-" else name


def _inputs(context: Any, option: Any, names: tuple[str, ...]) -> list[File]:
    return [_input(context, option, name) for name in names]


def _output(_context: Any, _option: Any, name: str) -> File:
    return sys.stdout.buffer if name == "-" else name


infiles = click.option(
    "-i",
    "--infile",
    "infiles",
    metavar="FILE",
    multiple=True,
    default=["-"],
    callback=_inputs,
    help="A file of entity lines; repeat it for several.  [default: stdin]",
)
outfile = click.option(
    "-o",
    "--outfile",
    metavar="FILE",
    default="-",
    callback=_output,
    help="The file to write, whole or not at all.  [default: stdout]",
)
on_conflict = click.option(
    "--on-conflict",
    type=click.Choice(["refuse", "ancestor", "skip"]),
    default="refuse",
    show_default=True,
    help="What to do with an entity whose schemata exclude each other.",
)
db = click.option(
    "--db",
    metavar="URI",
    help="A SQLite or PostgreSQL URI.  "
    "[default: $FTM_STORE_URI, else sqlite:///followthemoney.store]",
)
dataset = click.option("-d", "--dataset", required=True, help="The dataset's name.")


def _tell(summary: Summary) -> None:
    for notice in summary.notices:
        say(printable(notice))


@click.command()
@infiles
@outfile
@on_conflict
@options.memory
def aggregate(
    infiles: list[File], outfile: File, on_conflict: OnConflict, memory: str | None
) -> None:
    """Merge FollowTheMoney fragments into one entity for each id."""
    from onefold.entities import aggregate

    _tell(aggregate(infiles, outfile, on_conflict=on_conflict, memory=memory))


@click.command("sorted-aggregate")
@infiles
@outfile
@on_conflict
def sorted_aggregate(infiles: list[File], outfile: File, on_conflict: OnConflict) -> None:
    """Merge adjacent FollowTheMoney fragments that have the same id."""
    from onefold.entities import sorted_aggregate

    _tell(sorted_aggregate(infiles, outfile, on_conflict=on_conflict))


@click.group()
@click.option("-v", "--verbose", is_flag=True, help="Say how many fragments a change touched.")
def store(verbose: bool) -> None:
    """Keep FollowTheMoney fragments in SQLite or PostgreSQL."""


def _say_if_verbose(message: str) -> None:
    group = click.get_current_context().parent
    if group and group.params["verbose"]:
        say(message)


@store.command("write")
@db
@dataset
@infiles
@click.option("-o", "--origin", help="Where these fragments come from.  [default: null]")
@click.option("--replace", is_flag=True, help="Put them in place of all that the origin has.")
@options.memory
def store_write(
    db: str | None,
    dataset: str,
    infiles: list[File],
    origin: str | None,
    replace: bool,
    memory: str | None,
) -> None:
    """Add fragments to a dataset: all of them, or none."""
    from onefold.entities import Store

    with Store(db, memory=memory) as opened:
        summary = opened.get(dataset).write(infiles, origin=origin, replace=replace)
    _say_if_verbose(f"stored {summary.written:,} of {counted(summary.read, 'fragment')}")


@store.command("iterate")
@db
@dataset
@outfile
@on_conflict
@options.memory
def store_iterate(
    db: str | None, dataset: str, outfile: File, on_conflict: OnConflict, memory: str | None
) -> None:
    """Print a dataset's merged entities, ordered by id."""
    from onefold.entities import Store

    with Store(db, memory=memory) as opened:
        _tell(opened.existing(dataset).export(outfile, on_conflict=on_conflict))


@store.command("list")
@db
@click.option("--origins", is_flag=True, help="Count each origin's fragments.")
@options.as_json
def store_list(db: str | None, origins: bool, as_json: bool) -> None:
    """Print the names of the datasets."""
    from onefold.entities import Store

    with Store(db) as opened:
        counts = {found.name: found.origins() if origins else {} for found in opened.all()}
    if as_json:
        print_json(counts if origins else list(counts))
    elif origins:
        rows = [(name, *row) for name in counts for row in counts[name].items() or [("", 0)]]
        click.echo(table(["dataset", "origin", "fragments"], rows))
    else:
        for name in counts:
            click.echo(printable(name))


@store.command("delete")
@db
@dataset
@click.option("-o", "--origin", help="Only this origin's fragments.")
@click.option("-e", "--entity", help="Only this id's fragments.")
def store_delete(db: str | None, dataset: str, origin: str | None, entity: str | None) -> None:
    """Remove fragments from a dataset; with no filter, remove the dataset."""
    from onefold.entities import Store

    with Store(db) as opened:
        found = opened.get(dataset)
        if not found.exists():
            say(f"nothing to delete: there is no dataset {dataset!r}")
        elif origin is None and entity is None:
            found.drop()
        elif count := found.delete(entity_id=entity, origin=origin):
            _say_if_verbose(f"deleted {counted(count, 'fragment')}")
        else:
            say("nothing to delete: no fragment matches")


@store.command("aggregate")
@infiles
@outfile
@on_conflict
@options.memory
def store_aggregate(
    infiles: list[File], outfile: File, on_conflict: OnConflict, memory: str | None
) -> None:
    """Merge fragments as write and iterate would, and keep no dataset."""
    from onefold.entities import aggregate_in_store

    _tell(aggregate_in_store(infiles, outfile, on_conflict=on_conflict, memory=memory))


def _mapping_options(command: Callable[..., None]) -> Callable[..., None]:
    shared = [
        click.argument("mapping", type=options.FILE),
        outfile,
        click.option("-d", "--dataset", help="A name in place of the mapping's own."),
        click.option(
            "--sign/--no-sign",
            default=True,
            show_default=True,
            help="Sign ids with the dataset's name.",
        ),
        click.option(
            "--encoding",
            metavar="NAME",
            help="That of the CSV text, such as windows-1252.  [default: UTF-8]",
        ),
        options.memory,
    ]
    for option in reversed(shared):
        command = option(command)
    return command


@click.command("map")
@_mapping_options
def map_sources(mapping: Path, outfile: File, **settings: Any) -> None:
    """Make FollowTheMoney fragments of the files and tables that a mapping names."""
    from onefold.entities import map_sources

    _tell(map_sources(mapping, outfile, **settings))


@click.command("map-csv")
@click.option(
    "-i",
    "--infile",
    metavar="FILE",
    default="-",
    callback=_input,
    help="The CSV file.  [default: stdin]",
)
@_mapping_options
def map_csv(mapping: Path, infile: File, outfile: File, **settings: Any) -> None:
    """Make FollowTheMoney fragments of CSV rows, with every query of a mapping."""
    from onefold.entities import map_csv

    _tell(map_csv(mapping, infile, outfile, **settings))


COMMANDS = [aggregate, sorted_aggregate, map_sources, map_csv, store]
