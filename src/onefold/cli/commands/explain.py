"""Why a vertex is what it is."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from onefold.cli import options, output
from onefold.cli.selectors import type_and_selectors
from onefold.errors import counted, printable

if TYPE_CHECKING:
    from onefold import Graph
    from onefold.explain.vertex import Claim, Explanation


@click.command()
@click.argument("words", metavar="[TYPE] WHAT [vs WHAT]", nargs=-1)
@click.option("--contested", is_flag=True, help="List the joins that were refused.")
@options.limit(50, "List this many records, links and values")
@options.as_json
@options.graph
def explain(
    graph: Graph, words: tuple[str, ...], contested: bool, limit: int, as_json: bool
) -> None:
    """Show the records behind a vertex, or why two are or are not one.

    WHAT is an id or its prefix, a record as FILE:ROW, or FIELD=VALUE pairs.

    \b
    onefold explain customer email=mira@example.org
    onefold explain customer email=mira@example.org vs phone=555-0101
    onefold explain crm.csv:1 billing.csv:3
    """
    if contested:
        if len(words) > 1:
            raise click.UsageError("--contested takes at most a TYPE")
        refusals = graph.contested(*words, limit=limit and limit + 1)
        if limit and len(refusals) > limit:
            output.say(f"These are the {limit} largest; --limit 0 shows all.")
        found: object = (refusals := refusals[: limit or None])
        lines = [f"{r.type}: {_kind(r.refused_set)}: {r.reason}" for r in refusals]
        lines = lines or ["No join was refused."]
    else:
        type, selectors = type_and_selectors(graph, words)
        if len(selectors) == 2:
            found = comparison = graph.compare(type, *selectors)
            first, second = (output.short_id(id) or "none" for id in comparison.ids)
            verdict = (
                f"One vertex: {first}"
                if comparison.same
                else f"Not one vertex: {first} and {second}"
            )
            lines = [verdict, *(f"  {reason}" for reason in comparison.reasons)]
        else:
            found = explanations = graph.explain(type, selectors[0], limit=limit)
            lines = [line for each in explanations for line in (*_lines(each), "")][:-1]
    if as_json:
        output.print_json(found)
    else:
        click.echo("\n".join(map(printable, lines)))


def _kind(refused_set: int | None) -> str:
    return "contested" if refused_set is None else f"refused set {refused_set}"


def _said(claim: Claim) -> str:
    others = f" and {claim.records - 1:,} more" if claim.records > 1 else ""
    return f"{claim.origin}, row {claim.row}{others}"


def _lines(found: Explanation) -> Iterator[str]:
    yield f"{found.type} {found.id}"
    yield ""
    if len(found.records) < found.record_count:
        yield f"{counted(found.record_count, 'record')}, of which the first {len(found.records):,}"
    else:
        yield counted(found.record_count, "record")
    records = ((r.origin, r.row, r.branch, r.key) for r in found.records)
    yield from output.table(["origin", "row", "branch", "key"], records, "  ").split("\n")
    if found.links:
        yield from ("", "Linked by")
        yield from (f"  {k.value}, shared by {counted(k.groups, 'group')}" for k in found.links)
    if found.refusals:
        yield from ("", "Not linked")
        yield from (f"  {_kind(r.refused_set)}: {r.reason}" for r in found.refusals)
    if found.decisions:
        yield from ("", "Decided")
        yield from (f"  {decision.citation}" for decision in found.decisions)
    if found.history:
        yield from ("", "Heir of")
        yield from (f"  {each.id}, since commit {each.commit}" for each in found.history)
    rows: list[tuple[str, str, str, str]] = []
    for name, choice in found.choices.items():
        won = f"won ({choice.rule})" if choice.lost else ""
        claims = [*((claim, won) for claim in choice.won), *((c, "lost") for c in choice.lost)]
        rows += [("" if i else name, c.value, _said(c), fate) for i, (c, fate) in enumerate(claims)]
    yield from ("", "Properties")
    yield from output.table(["name", "value", "from", ""], rows, "  ").split("\n")


COMMANDS = [explain]
