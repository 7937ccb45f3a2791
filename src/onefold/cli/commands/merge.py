"""`merge` and `merge3`: combine manifests."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from onefold.cli import options
from onefold.cli.output import print_json, say, table
from onefold.errors import counted, printable
from onefold.files import refuse_to_replace, writing_to

if TYPE_CHECKING:
    from onefold.union import Preview

_output = click.option(
    "-o", "--output", type=options.FILE, help="Write the manifest here.  [default: stdout]"
)


@click.command()
@click.argument("left", type=options.FILE)
@click.argument("right", type=options.FILE)
@click.option("--op", type=options.FILE, help="The merge file, which says what is one thing.")
@_output
@click.option("--preview", is_flag=True, help="Print where each type goes, and the notes.")
@click.option(
    "--suggest",
    type=options.FILE,
    help="Write a merge file with the declarations that need no guess, and no manifest.",
)
@click.option("--plot", type=options.FILE, help="Draw the merge as an SVG file, also if refused.")
@options.as_json
def merge(
    left: Path,
    right: Path,
    op: Path | None,
    output: Path | None,
    preview: bool,
    suggest: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Combine two manifests into one."""
    from onefold import union
    from onefold.manifest import dump_manifest

    if plot and plot.suffix.lower() != ".svg":
        raise click.BadParameter("name an .svg file", param_hint="--plot")
    if as_json and not (preview or output):
        raise click.UsageError("--json prints the preview; add --preview or --output")
    refuse_to_replace(output, [op])
    refuse_to_replace(suggest, [left, right])
    found = union.preview_merge(left, right, op)
    if plot:
        _write(plot, union.plot_merge(found))
    if as_json:
        print_json(_summary(found))
    elif preview or found.conflicts:
        click.echo(_tables(found) + "\n", err=not preview)
    if not as_json:
        for note in found.notes:
            click.echo(f"note: {printable(str(note))}", err=not preview)
    if suggest:
        _write(suggest, union.suggest_merge_file(left, right, op))
        say(f"Wrote {suggest}; read its comments before you use it.")
        return
    manifest = found.manifest()
    if preview:
        return
    if output is None:
        _write(None, dump_manifest(manifest))
        return
    union.save_manifest(manifest, output)
    parts = (
        counted(len(manifest.vertices), "vertex type"),
        counted(len(manifest.edges), "edge type"),
        counted(len(manifest.resources), "resource"),
    )
    say(f"Wrote {output}: {', '.join(parts)}.")


def _tables(found: Preview) -> str:
    return "\n\n".join(
        table(
            (title, "left", "right", "via"),
            [(row.name, ", ".join(row.left), ", ".join(row.right), row.via) for row in rows],
        )
        for title, rows in (("type", found.types), ("relation", found.relations))
        if rows
    )


def _summary(found: Preview) -> dict[str, object]:
    conflicts = [
        {"kind": c.kind, **vars(c.fault), "remedy": c.remedy, "types": c.types}
        for c in found.conflicts
    ]
    return {
        "types": found.types,
        "relations": found.relations,
        "notes": found.notes,
        "conflicts": conflicts,
    }


@click.command()
@click.argument("base", type=options.FILE)
@click.argument("left", type=options.FILE)
@click.argument("right", type=options.FILE)
@_output
@click.option(
    "--take", type=click.Choice(["left", "right"]), help="Settle all rival edits for one side."
)
def merge3(
    base: Path, left: Path, right: Path, output: Path | None, take: Literal["left", "right"] | None
) -> None:
    """Combine two people's changes to one manifest.

    As a git merge driver: onefold merge3 %O %A %B -o %A
    """
    from onefold.union import merge3_text

    merged = merge3_text(base, left, right, take)
    _write(output, merged.text)
    if not merged.keeps_layout:
        say("The edits did not combine as text, so the layout is new and any comments stand last.")


def _write(path: Path | None, text: str) -> None:
    with writing_to(path or sys.stdout.buffer) as file:
        file.write(text.encode())


COMMANDS = [merge, merge3]
