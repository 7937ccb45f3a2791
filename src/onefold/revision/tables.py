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
from onefold.store.commit import TableKey

if TYPE_CHECKING:
    from onefold.revision.increments import Increment

INCREMENTS_FROM = 100_000
"""An increment has a fixed cost, of its many small queries. Fewer fragments fold afresh sooner."""


def next_tables(change: Transition) -> list[Refolded]:
    """Vertices first. A table that stays as it is comes back itself."""
    before, after = change.before, change.after
    decisions, stored = _changed_decisions(change), _reusable(change)
    vertices = {
        name: Refolded(stored[name])
        for name in after.manifest.vertices
        if name in stored
        and name not in decisions
        and not _differ(change, *(s.of_vertex(name, "write", "find") for s in (before, after)))
    }
    edges: dict[TableKey, Refolded] = {
        edge.key: Refolded(stored[edge.key])
        for edge in after.manifest.edges
        if edge.key in stored
        and {edge.source, edge.target} <= vertices.keys()
        and not _differ(change, before.of_edge(edge), after.of_edge(edge))
    }
    increment = _increment(change) if len(vertices) + len(edges) < len(stored) else None

    if increment:
        changed = [stored[n] for n in after.manifest.vertices if n in stored and n not in vertices]
        vertices |= increment.of_vertices(changed, decisions)
    vertices |= _vertices_afresh(change, [n for n in after.manifest.vertices if n not in vertices])

    def waiting_edges() -> list[Edge]:
        return [edge for edge in after.manifest.edges if edge.key not in edges]

    if increment:
        changed = [
            stored[edge.key]
            for edge in waiting_edges()
            if edge.key in stored and _are_ends_followed(change, edge, stored, vertices)
        ]
        edges |= increment.of_edges(changed, {n: each.table for n, each in vertices.items()})
    edges |= _edges_afresh(change, waiting_edges(), vertices)
    return [
        *map(vertices.__getitem__, after.manifest.vertices),
        *(edges[edge.key] for edge in after.manifest.edges),
    ]


def _vertices_afresh(change: Transition, names: list[str]) -> dict[str, Refolded]:
    def table(name: str) -> Refolded:
        change.progress(f"Folding {name}")
        with change.engine.expecting(_cells(change.after, name)):
            return refold_vertices(change, name)

    return dict(zip(names, change.engine.each(table, names, change.after.cells), strict=True))


def _edges_afresh(
    change: Transition, edges: list[Edge], vertices: Mapping[str, Refolded]
) -> dict[TableKey, Refolded]:
    engine, after = change.engine, change.after

    @cache
    def resolution(name: str) -> Resolution:
        rules, refolded = rules_of(after, name, change.draft.path), vertices[name]
        return refolded.resolution or stored_resolution(after, rules, change.draft, refolded.table)

    def table(edge: Edge) -> Refolded:
        change.progress(f"Folding {edge.label}")
        with engine.expecting(_cells(after, edge.source) + _cells(after, edge.target)):
            return refold_edges(
                change, edge, {n: resolution(n) for n in (edge.source, edge.target)}
            )

    return {each.table.key: each for each in engine.each(table, edges, after.cells)}


def _are_ends_followed(
    change: Transition,
    edge: Edge,
    stored: Mapping[object, StoredTable],
    vertices: Mapping[str, Refolded],
) -> bool:
    """An end that was folded afresh does not say what it stirred, so it must have stirred nothing.

    A vertex that ended with all its records has taken only the edges of those.
    """
    for name in (edge.source, edge.target):
        end = vertices[name]
        if end.resolution is None:
            continue
        if name not in stored or _looks_up(change, edge, name):
            return False
        if end.moves and change.engine.count(f"{end.moves} WHERE heirs > 0 OR records > 0"):
            return False
    return True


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
