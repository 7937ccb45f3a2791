"""Choose for each table: keep it, refold a part of it, or fold it afresh."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from onefold.engine.sql import parquet, with_steps
from onefold.manifest import Edge
from onefold.resolve import Fragments, Resolution, rules_of, stored_resolution
from onefold.revision.proposal import Transition
from onefold.revision.refolding import Refolded, refold_edges, refold_vertices, rules_digest
from onefold.store import Part, StoredTable

if TYPE_CHECKING:
    from onefold.revision.increments import Increment

INCREMENTS_FROM = 100_000
"""Fewer fragments are folded afresh in less time than it takes to open their index."""


def next_tables(change: Transition) -> list[Refolded]:
    """Vertices first. A table that stays as it is comes back itself."""
    engine, after = change.engine, change.after
    decisions = _changed_decisions(change)
    stored = _reusable(change)

    def is_changed(name: str) -> bool:
        was, now = (side.of_vertex(name, "write", "find") for side in (change.before, after))
        return name in decisions or _differ(change, was, now)

    kept = {n: t for n, t in stored.items() if isinstance(n, str) and not is_changed(n)}
    edges = {edge.key: edge for edge in after.manifest.edges}
    kept_edges = {
        key: stored[key]
        for key, edge in edges.items()
        if key in stored
        and {edge.source, edge.target} <= kept.keys()
        and not _differ(change, change.before.of_edge(edge), after.of_edge(edge))
    }
    increment = _increment(change) if len(kept) + len(kept_edges) < len(stored) else None

    def vertex_table(name: str) -> Refolded:
        if name in kept:
            return Refolded(kept[name])
        change.progress(f"Folding {name}")
        table, changed = stored.get(name), decisions.get(name, [])
        if increment and table and (partly := increment.vertices(table, changed)):
            return partly
        with engine.expecting(_cells(after, name)):
            return refold_vertices(change, name)

    names = list(after.manifest.vertices)
    found = (
        list(map(vertex_table, names))
        if increment
        else engine.each(vertex_table, names, after.cells)
    )
    vertices = dict(zip(names, found, strict=True))

    @cache
    def resolution(name: str) -> Resolution:
        rules, refolded = rules_of(after, name, change.draft.path), vertices[name]
        return refolded.resolution or stored_resolution(after, rules, change.draft, refolded.table)

    def edge_table(edge: Edge) -> Refolded:
        if edge.key in kept_edges:
            return Refolded(kept_edges[edge.key])
        change.progress(f"Folding {edge.label}")
        ends = {name: vertices[name] for name in (edge.source, edge.target)}
        afresh = [name for name, end in ends.items() if end.resolution]
        is_followed = all(
            name in stored and not ends[name].moves and not _looks_up(change, edge, name)
            for name in afresh
        )
        if increment and edge.key in stored and is_followed:
            tables = {name: end.table for name, end in ends.items()}
            if partly := increment.edges(edge, stored[edge.key], tables):
                return partly
        with engine.expecting(_cells(after, edge.source) + _cells(after, edge.target)):
            return refold_edges(change, edge, {name: resolution(name) for name in ends})

    if increment:
        return [*found, *map(edge_table, edges.values())]
    return [*found, *engine.each(edge_table, edges.values(), after.cells)]


def _reusable(change: Transition) -> dict[object, StoredTable]:
    """The stored tables that were folded by today's rules, by type or by an edge's key."""
    before, after = change.before, change.after
    if change.proposal.afresh or not _is_order_kept(before, after):
        return {}
    rules: dict[object, str] = {e.key: rules_digest(after, e) for e in after.manifest.edges}
    rules |= {name: rules_digest(after, v) for name, v in after.manifest.vertices.items()}
    tables = {t.key if t.is_edge else t.type: t for t in before.commit.tables}
    return {
        name: table
        for name, table in tables.items()
        if table.rules == rules.get(name)
        and all(
            change.draft.is_whole(tier.file) for found in table.tiers.values() for tier in found
        )
    }


def _looks_up(change: Transition, edge: Edge, name: str) -> bool:
    """Whether a new vertex of a type can take an edge that is stored already."""
    shapes = [part.shape for side in (change.before, change.after) for part in side.of_edge(edge)]
    ends = [end for shape in shapes for end in (shape.source, shape.target) if end]
    return any(end.type == name and not end.is_direct for end in ends)


def _is_order_kept(before: Fragments, after: Fragments) -> bool:
    was, now = ([origin.id for origin in side.origins] for side in (before, after))
    common = set(was) & set(now)
    if [each for each in was if each in common] != [each for each in now if each in common]:
        return False
    readings = after.sequence_readings()
    return all(readings.get(name, way) == way for name, way in before.sequence_readings().items())


def _differ(change: Transition, was: list[Part], now: list[Part]) -> bool:
    """Whether other fragments count now. A row may supersede one without giving any itself."""
    return {*was, *change.before.row_keys(was)} != {*now, *change.after.row_keys(now)}


def _changed_decisions(change: Transition) -> Mapping[str, list[int]]:
    """By type, the numbers of the decisions that were made, undone or woken."""
    files = [side.commit.decisions for side in (change.before, change.after)]
    if files[0] == files[1]:
        return {}
    both = "\nUNION ALL\n".join(
        f"SELECT type, number, left_values, right_values FROM {parquet([change.draft.path(file)])}"
        for file in files
        if file
    )
    query = """
        SELECT DISTINCT type, number FROM both_sides
        GROUP BY type, number, left_values, right_values HAVING count(*) = 1"""
    changed: dict[str, list[int]] = {}
    for name, number in change.engine.rows(with_steps({"both_sides": both}, query)):
        changed.setdefault(name, []).append(number)
    return changed


def _increment(change: Transition) -> Increment | None:
    before, after = change.before.commit, change.after.commit
    if not change.engine.is_local or sum(part.rows for part in before.parts) < INCREMENTS_FROM:
        return None
    if before.decisions != after.decisions and change.proposal.decided_keys is None:
        return None
    was, now = change.before.manifest, change.after.manifest
    if was.vertices != now.vertices:  # the index goes by their keys
        return None
    if not all(change.draft.is_whole(part.file) for part in before.parts):
        return None
    from onefold.revision.increments import Increment  # it loads NumPy and Arrow

    change.progress("Finding what changed")
    return Increment.of(change)


def _cells(fragments: Fragments, name: str) -> int:
    return sum(part.cells for part in fragments.of_vertex(name, "write", "find", "lookup"))
