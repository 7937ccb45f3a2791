"""A commit's summary as text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from onefold.cli.output import print_json, say
from onefold.errors import counted, printable

if TYPE_CHECKING:
    from onefold.graph.summary import EdgeSummary, Summary, VertexSummary


def show_summary(summary: Summary, as_json: bool) -> None:
    if as_json:
        print_json(summary)
    else:
        say("\n".join(map(printable, [_what_was_read(summary), *_lines(summary)])))
    for fault in summary.bad_rows:
        say(printable(f"Set aside: {fault}"))
    _warn(summary)


def show_counts(summary: Summary, headline: str) -> None:
    """For a commit that read nothing."""
    say("\n".join(map(printable, [headline, *_lines(summary)])))
    _warn(summary)


def _warn(summary: Summary) -> None:
    for notice in summary.notices:
        say(printable(f"Warning: {notice}"))


def _what_was_read(summary: Summary) -> str:
    names = set(summary.read)
    read = [origin for origin in summary.origins if origin.name in names]
    rows = counted(summary.rows_read, "row")
    facts = [f"Read {rows} from {counted(len(read), 'origin')}"] if read else []
    if summary.removed:
        facts.append(
            f"{'removed' if read else 'Removed'} {counted(len(summary.removed), 'origin')}"
        )
    facts = facts or ["Nothing new to read"]
    facts += _counts(unchanged=len(summary.origins) - len(read))
    if skipped := sum(origin.skipped for origin in summary.origins):
        facts.append(f"{counted(skipped, 'bad row')} set aside")
    if filtered := sum(origin.filtered for origin in summary.origins):
        facts.append(f"{counted(filtered, 'row')} left out by 'where'")
    if summary.kept_out:
        facts.append(f"{counted(summary.kept_out, 'forgotten record')} kept out")
    return "; ".join(facts) + "."


def _lines(summary: Summary) -> Iterator[str]:
    for name, vertex in summary.vertices.items():
        yield from _vertex_lines(name, vertex)
    yield from map(_edge_line, summary.edges)
    if summary.moved:
        yield f"{counted(summary.moved, 'id')} moved; 'onefold export --id-map' lists old and new."
    if summary.is_dry_run:
        yield "This was a dry run; nothing was changed."


def _counts(**numbers: int) -> list[str]:
    return [f"{number:,} {word.replace('_', ' ')}" for word, number in numbers.items() if number]


def _vertex_lines(name: str, vertex: VertexSummary) -> Iterator[str]:
    made = (
        f"{counted(vertex.records, 'record')} -> {counted(vertex.vertices, 'vertex', 'vertices')}"
    )
    yield f"{name}: " + ", ".join([made, *_counts(dropped=vertex.dropped)])
    if vertex.branches:
        yield "  by branch: " + ", ".join(f"{b} {n:,}" for b, n in vertex.branches.items())
    if vertex.joins or vertex.contested or vertex.refused_sets:
        yield (
            f"  links: {counted(vertex.joins, 'join')},"
            f" {counted(vertex.contested, 'contested value')},"
            f" {counted(vertex.refused_sets, 'refused set')}"
        )
    if found := _counts(
        attached=vertex.attached,
        unresolved=vertex.unresolved,
        ambiguous=vertex.ambiguous,
        dropped=vertex.empty_finds,
    ):
        yield "  find: " + ", ".join(found)


def _edge_line(edge: EdgeSummary) -> str:
    made = f"{counted(edge.records, 'record')} -> {counted(edge.edges, 'edge')}"
    lost = _counts(
        dropped_for_an_empty_end=edge.dropped, unresolved=edge.unresolved, ambiguous=edge.ambiguous
    )
    return f"{edge.source} -{edge.relation or ''}-> {edge.target}: " + ", ".join([made, *lost])
