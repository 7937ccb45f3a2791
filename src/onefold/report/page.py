"""The page as a whole: its totals, the schema, each type, edges, decisions and origins."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from onefold.decisions import listed
from onefold.engine.sql import with_steps
from onefold.errors import counted
from onefold.explain.selecting import StoredGraph
from onefold.files import Output, writing_to
from onefold.report.diagram import diagram, relation_of
from onefold.report.figures import dropped_count, lost_count, measure
from onefold.report.losses import lost_edges
from onefold.report.markup import Content, Html, clipped, data, tag
from onefold.report.type_section import type_section
from onefold.report.widgets import MOST_ROWS, card, example_list, note, rest, table, tallies
from onefold.store import Commit, Origin, StoredTable
from onefold.targets import view_of

# The page has no script and loads nothing, and tells the browser to hold it to that.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def write_report(graph: StoredGraph, output: Output) -> None:
    """Write one self-contained HTML page to a file or a binary stream."""
    if isinstance(output, str | os.PathLike):
        view_of(graph.engine, graph.snapshot, log=list).refuse_to_replace(Path(output))
    with writing_to(output) as out:
        out.write(f"<!doctype html>\n{_page(graph).source}\n".encode())


def _page(graph: StoredGraph) -> Html:
    commit, name = graph.snapshot.commit, graph.manifest.name or "graph"
    types = list(graph.tables.values())
    edges = [each for each in commit.tables if each.is_edge]
    anchors = {type: f"type-{number}" for number, type in enumerate(graph.tables)}
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", f"{clipped(name)} · onefold report"),
        tag("style", Html(files("onefold.report").joinpath("page.css").read_text("utf-8"))),
    )
    body = tag(
        "body",
        tag("header", tag("h1", data(name), " ", tag("small", "onefold report")), _totals(commit)),
        tag("div", diagram(types, edges, anchors), class_="card schema") if types else None,
        (
            type_section(measure(graph.resolutions[type], each.counts), anchors[type])
            for type, each in graph.tables.items()
        ),
        _edges(graph, edges) if edges else None,
        _decisions(graph) if commit.decisions else None,
        _origins(commit.origins) if commit.origins else None,
    )
    return tag("html", head, body, lang="en")


def _totals(commit: Commit) -> Html:
    def total(name: str) -> int:
        return sum(each.counts.get(name, 0) for each in commit.tables)

    made = {
        "Rows read": sum(origin.content.rows for origin in commit.origins),
        "Vertices": total("vertices"),
        "Edges": total("edges"),
    }
    troubles = {
        "Contested values": total("contested"),
        "Dropped records": sum(dropped_count(each.counts) for each in commit.tables),
        "Unresolved records": total("unresolved"),
        "Ambiguous lookups": total("ambiguous"),
    }
    return tag(
        "dl",
        (
            tag("div", tag("dt", name), tag("dd", n), class_="warn" if troubles.get(name) else None)
            for name, n in (made | troubles).items()
        ),
    )


def _edges(graph: StoredGraph, tables: Sequence[StoredTable]) -> Html:
    declared = {edge.key: edge for edge in graph.manifest.edges}
    rows: list[list[Content]] = []
    cards = []
    for each in tables:
        edge, counts = declared[each.type, each.target_type or "", each.relation], each.counts
        names = [data(name) for name in (edge.source, relation_of(each), edge.target)]
        fates = {name: counts.get(name, 0) for name in ("dropped", "unresolved", "ambiguous")}
        rows.append([*names, counts["records"], counts["edges"], *fates.values()])
        if lost_count(counts):
            lost = tallies(**fates)
            cards.append(
                card(
                    ["Records without an edge: ", data(edge.label)],
                    note(", ".join(lost), ". The commonest causes:"),
                    example_list(lost_edges(edge, graph.resolutions).examples),
                    kind="losses",
                )
            )
    header = ["From", "Relation", "To", "Records", "Edges", "Dropped", "Unresolved", "Ambiguous"]
    return _section("Edges", tag("div", table(header, rows), class_="card"), cards)


def _decisions(graph: StoredGraph) -> Html:
    engine, steps = graph.engine, {"listed": listed(graph.snapshot)}
    by_verdict = "SELECT verdict, count(*) FROM listed GROUP BY verdict ORDER BY verdict DESC"
    counts = dict(engine.rows(with_steps(steps, by_verdict)))
    overruled = sum(each.counts.get("overruled", 0) for each in graph.tables.values())
    latest = f"""
        SELECT number, verdict, type, "left", "right", who, time, note
        FROM listed ORDER BY number DESC LIMIT {MOST_ROWS}"""
    rows: list[list[Content]] = [
        [number, *(data(text or "") for text in texts)]
        for number, *texts in engine.rows(with_steps(steps, latest))
    ]
    total = sum(counts.values())
    summary = note(
        f"{counted(total, 'decision')}: {', '.join(tallies(**counts))}.",
        f" Of those, {overruled:,} overruled by an apart." if overruled else None,
    )
    shown = table(["Number", "Verdict", "Type", "Left", "Right", "Who", "Time", "Note"], rows)
    more = rest(total - len(rows), "earlier decision")
    return _section("Decisions", tag("div", summary, shown, more, class_="card decisions"))


def _origins(origins: Sequence[Origin]) -> Html:
    ranked = sorted(origins, key=lambda o: (-o.content.skipped, -o.content.rows, o.name))
    rows: list[list[Content]] = [
        [data(o.resource), data(o.source), o.content.rows, o.content.skipped]
        for o in ranked[:MOST_ROWS]
    ]
    shown = table(["Source", "File or table", "Rows", "Bad rows set aside"], rows)
    more = rest(len(origins) - len(rows), "origin")
    return _section("Origins", tag("div", shown, more, class_="card"))


def _section(title: str, *cards: Content) -> Html:
    return tag("section", tag("h2", title), tag("div", cards, class_="cards"), id=title.lower())
