"""What a change of manifest would do."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import onefold
from onefold.cli import options, output
from onefold.errors import OnefoldError, counted, printable

if TYPE_CHECKING:
    from onefold.graph.planning import MigrationPlan


@click.command()
@click.argument("manifests", metavar="[OLD] NEW", type=options.FILE, nargs=-1, required=True)
@click.option("--allow-high-risk", is_flag=True, help="Exit with 0 whatever the risks.")
@options.inputs
@options.connections
@options.allow_modules
@options.skip_bad_rows
@options.as_json
@options.graph
def plan(
    graph: onefold.Graph,
    manifests: tuple[Path, ...],
    allow_high_risk: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """List what a manifest change would do, with its risks. Writes nothing.

    Without OLD, it compares with the store's manifest, and measures the effect on the stored data.
    """
    if len(manifests) > 2:
        raise click.UsageError("give one manifest or two")
    found = onefold.plan(*manifests) if manifests[1:] else graph.plan(manifests[0], **settings)
    if as_json:
        output.print_json({**vars(found), "blocked": found.blocked})
    else:
        click.echo("\n".join(map(printable, _lines(found))))
    if found.blocked and not allow_high_risk:
        blocked = counted(len(found.blocked), "operation is", "operations are")
        raise OnefoldError(
            f"{blocked} blocked for more than low risk; --allow-high-risk accepts that"
        )


def _lines(found: MigrationPlan) -> Iterator[str]:
    if not found.operations:
        yield "No change to the schema or the keys."
    for operation in found.operations:
        yield f"- {operation}"
        if operation.detail:
            yield f"    {operation.detail}"
    for name, effect in found.effects.items():
        yield ""
        yield (
            f"{name}: {counted(effect.before, 'vertex', 'vertices')} now, {effect.after:,}"
            " afterwards"
        )
        yield f"  {effect.keep:,} keep their id"
        for fate in ("move", "split", "fuse", "drop"):
            yield f"  {getattr(effect, fate):,} {fate}"
            for example in effect.examples:
                if example.fate == fate:
                    yield f"      {example.old_key} -> {'; '.join(example.new_keys) or 'no key'}"


COMMANDS = [plan]
