"""The command that proposes a shared identity."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from onefold.cli import options, output
from onefold.errors import counted, printable
from onefold.files import refuse_to_replace

if TYPE_CHECKING:
    from onefold.discovery import KeyEvidence, Proposal


@click.command()
@click.argument("sources", nargs=-1)
@click.option("--write", type=options.FILE, help="Write a complete manifest to this file.")
@click.option("--force", is_flag=True, help="Let --write replace a file.")
@click.option(
    "--apply", metavar="MANIFEST", type=options.FILE, help="Patch this manifest's --vertex."
)
@click.option("--vertex", metavar="NAME", help="The vertex type to write or patch.")
@click.option("--linked", is_flag=True, help="Take the linked funnel, where one is offered.")
@click.option(
    "--resource",
    "resources",
    metavar="NAME",
    multiple=True,
    help="Compare this resource of the manifest.  [default: all]",
)
@click.option("--accept-doubtful", is_flag=True, help="Take a key that is offered as doubtful.")
@click.option(
    "--encoding",
    "encodings",
    metavar="[FILE=]NAME",
    multiple=True,
    help="The encoding of one file or folder, or of all others.  [default: utf-8]",
)
@options.connections
@options.memory
@options.as_json
def discover(
    sources: Sequence[str],
    write: Path | None,
    force: bool,
    apply: Path | None,
    vertex: str | None,
    linked: bool,
    encodings: Sequence[str],
    as_json: bool,
    **settings: Any,
) -> None:
    """Find the columns that identify the things in one or more SOURCES.

    A source is a file, a folder, BOOK.xlsx#SHEET, table:[SCHEMA.]NAME, or a manifest. With --apply
    and no source, the manifest's own resources that make the vertex are compared.
    """
    if apply and (write or not vertex):
        raise click.UsageError("--apply needs --vertex, and excludes --write")
    if not sources and not apply:
        raise click.UsageError("name the sources to compare")
    from onefold import discovery

    given = list(map(_source, sources)) or [apply]
    refuse_to_replace(write, [s.path if isinstance(s, discovery.Sheet) else s for s in given])
    if apply and vertex and not sources and not settings["resources"]:
        settings["resources"] = discovery.resources_making(apply, vertex)
    settings["encoding"] = {file: name for file, _, name in (e.rpartition("=") for e in encodings)}
    with output.progress() as progress:
        proposal = discovery.discover(*given, progress=progress, **settings)
    if as_json:
        output.print_json(proposal.to_data())
    else:
        click.echo("\n\n".join(_sections(proposal)))
    for warning in proposal.warnings:
        output.say(f"Warning: {printable(warning)}")
    if write:
        proposal.write(write, vertex, linked=linked, force=force)
        output.say(f"Wrote {write}. Load it with: onefold ingest {write}")
    elif apply and vertex:
        difference = proposal.apply(apply, vertex, linked=linked)
        if difference:
            click.echo(f"\n{difference}", nl=False, err=as_json)
        output.say(f"Patched {apply}." if difference else f"{apply} has this identity already.")


def _source(text: str) -> object:
    from onefold.discovery import Sheet, Table
    from onefold.sources import is_remote

    if is_remote(text):
        return text
    if "://" in text:  # it may hold a password, so it is not repeated
        raise click.UsageError("give a database as --connection URI, and a table as table:NAME")
    if Path(text).exists():
        return text
    if text.startswith("table:"):
        schema, _, name = text.removeprefix("table:").rpartition(".")
        return Table(name, schema or None)
    places = (place for place, character in enumerate(text) if character == "#")
    place = next((place for place in places if Path(text[:place]).is_file()), None)
    return text if place is None else Sheet(text[:place], text[place + 1 :])


def _columns(*parts: dict[str, str]) -> str:
    """`crm.email = billing.mail`, or `(crm.a, crm.b) = (billing.a, billing.b)`."""
    sides = [", ".join(f"{resource}.{part[resource]}" for part in parts) for resource in parts[0]]
    return " = ".join(f"({side})" if len(parts) > 1 else side for side in sides)


def _lines(*lines: str) -> str:
    return "\n".join(map(printable, lines))


def _sections(proposal: Proposal) -> Iterator[str]:
    evidence = proposal.evidence
    yield _lines(
        f"Strategy    {proposal.strategy}",
        f"Identity    {', '.join(proposal.identity) or 'none'}",
        f"Confidence  {proposal.confidence:.2f}",
        f"Because     {evidence.reason}",
    )
    yield from map(_key_section, evidence.keys)
    for key in evidence.doubtful:
        yield _key_section(key, "Doubtful key")
        yield _lines(f"It is doubtful since {key.reason}. If it is right, add --accept-doubtful.")
    if proposal.linked_funnel:
        listed = proposal.linked_funnel["branches"]
        branches = [b["id"] for b in listed if b.get("link")] or [listed[0]["id"]]
        yield _lines(
            f"A linked funnel on {', '.join(branches)} joins more rows; take it with --linked."
        )
    if evidence.references:
        edges = (
            f"  {r.resource}({', '.join(r.columns)}) -> {r.target}({', '.join(r.target_columns)})"
            for r in evidence.references
        )
        links = (f"  each row of {name} is one edge" for name in evidence.link_tables)
        yield _lines("Edges", *edges, *links)
    if proposal.alignments:
        yield output.table(
            ["Aligned columns", "name", "values", "declared"],
            (
                (
                    f"  {_columns(a.columns)}",
                    f"{a.name:.2f}",
                    f"{a.values:.2f}",
                    "yes" if a.declared else "no",
                )
                for a in proposal.alignments
            ),
        )
    if proposal.field_maps:
        maps = (
            f"  {resource}: " + ", ".join(c if c == p else f"{c} -> {p}" for c, p in fields.items())
            for resource, fields in proposal.field_maps.items()
        )
        yield _lines("Field maps", *maps)
    shown = [
        [{r.resource: r.columns[0], r.target: r.target_columns[0]}] for r in evidence.references
    ]
    if rejected := [each for each in evidence.rejected if each.key not in shown]:
        yield _lines("Rejected", *(f"  {_columns(*r.key)}: {r.reason}" for r in rejected))


def _key_section(key: KeyEvidence, title: str = "Key") -> str:
    rows, notes = [], []
    for resource, found in key.uniqueness.items():
        steps = "; ".join(", ".join(part[resource]) or "none" for part in key.normalisation)
        rows.append((resource, found.rows, found.distinct, found.blanks, found.duplicates, steps))
        if found.blank_rows:
            notes.append(f"  blank in {resource}: {_rows(found.blank_rows, found.blanks)}")
        notes += [
            f"  repeated in {resource}: {duplicate.value} in {_rows(duplicate.rows)}"
            for duplicate in found.duplicate_values
        ]
    notes += [
        f"  {_columns(a.columns)} in {a.agree:,} of {counted(a.compared, 'matched row')}"
        for a in key.agreement
    ]
    header = ["resource", "rows", "distinct", "blank", "duplicate", "normalisation"]
    title += f" {_columns(*key.key)}"
    if len(key.uniqueness) > 1:
        title += f": {counted(key.shared, 'shared value')}"
    return "\n".join([_lines(title), output.table(header, rows, "  "), _lines(*notes)]).rstrip()


def _rows(numbers: Sequence[int], total: int = 0) -> str:
    rest = f" and {total - len(numbers):,} more" if total > len(numbers) else ""
    noun = "rows" if len(numbers) > 1 else "row"
    return f"{noun} {', '.join(map(str, numbers))}{rest}"


COMMANDS = [discover]
