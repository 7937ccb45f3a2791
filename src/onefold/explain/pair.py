"""Why two records or vertices are one, or exactly why not."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from onefold.engine.sql import column, with_steps
from onefold.errors import counted, listing
from onefold.explain.citing import CitedDecision, holds_on
from onefold.explain.refusals import carried_values, linking_values, refusals
from onefold.explain.selecting import Hit, StoredGraph
from onefold.explain.vertex import rows_of
from onefold.resolve.keys import readable_key

_MOST_REASONS = 20

_Tie = str | CitedDecision
"""What joins groups: a linking value, or a decision."""


@dataclass(frozen=True)
class PairExplanation:
    same: bool
    ids: tuple[str | None, str | None]
    """None stands for a dropped record."""
    reasons: list[str]
    decisions: list[CitedDecision] = field(default_factory=list)
    """Those that join or part them, which the reasons cite too."""


def compare(graph: StoredGraph, a: Hit, b: Hit) -> PairExplanation:
    ids = (a.id, b.id)
    if a.key is None or b.key is None:
        return PairExplanation(False, ids, [why_dropped(hit) for hit in (a, b) if hit.key is None])
    if a.type != b.type:
        return PairExplanation(False, ids, [f"one is a {a.type!r} and the other a {b.type!r}"])
    found = _joined(graph, a, b) if a.key == b.key else _parted(graph, a, b)
    if (more := len(found.reasons) - _MOST_REASONS) > 0:
        reasons = [*found.reasons[:_MOST_REASONS], f"and {counted(more, 'more step')}"]
        return replace(found, reasons=reasons)
    return found


def why_dropped(hit: Hit) -> str:
    vertex = hit.resolution.vertex
    lack = "completes no branch of" if vertex.branches else "lacks the key of"
    return f"{hit.record} was dropped: it {lack} {vertex.name!r}"


def _joined(graph: StoredGraph, a: Hit, b: Hit) -> PairExplanation:
    vertex, ids = a.resolution.vertex, (a.id, b.id)
    start, goal = a.own_key or "", b.own_key or ""
    if start == goal:
        return PairExplanation(True, ids, [f"both are keyed by {readable_key(vertex, start)}"])
    reasons, decisions = [], []
    for here, tie, there in _shortest_chain(_ties(graph, a), start, goal):
        groups = (
            f"the records keyed by {readable_key(vertex, here)}"
            f" and by {readable_key(vertex, there)}"
        )
        if isinstance(tie, str):
            reasons.append(f"{groups} share {readable_key(vertex, tie)}, which links")
        else:
            reasons.append(f"{groups} are joined by {tie.citation}")
            decisions.append(tie)
    return PairExplanation(True, ids, reasons, decisions)


def _ties(graph: StoredGraph, hit: Hit) -> list[tuple[str, _Tie]]:
    """Each group of a vertex, with each thing that ties it to others."""
    resolution, rows = hit.resolution, rows_of(hit)
    linking = linking_values(resolution, carried_values(resolution, rows))
    holds = holds_on(resolution, graph.rules(hit.type).decisions, rows)
    ties: list[tuple[str, _Tie]] = [
        (hold.own_key, hold.decision)
        for hold in holds
        if hold.decision.verdict == "same" and not hold.decision.is_overruled
    ]
    return ties + graph.engine.rows(f"SELECT _own_key, _value FROM {linking} ORDER BY 1, 2")


def _shortest_chain(
    ties: Sequence[tuple[str, _Tie]], start: str, goal: str
) -> list[tuple[str, _Tie, str]]:
    ties_at: dict[str, list[_Tie]] = defaultdict(list)
    groups: dict[_Tie, list[str]] = defaultdict(list)
    for key, tie in ties:
        ties_at[key].append(tie)
        groups[tie].append(key)
    onward: dict[str, tuple[_Tie, str]] = {goal: ("", "")}
    queue = deque([goal])
    while queue and start not in onward:
        key = queue.popleft()
        for tie in ties_at[key]:
            for other in groups.pop(tie, ()):
                if other not in onward:
                    onward[other] = (tie, key)
                    queue.append(other)
    chain = []
    while start != goal and start in onward:
        tie, following = onward[start]
        chain.append((start, tie, following))
        start = following
    return chain


def _parted(graph: StoredGraph, a: Hit, b: Hit) -> PairExplanation:
    vertex, rows = a.resolution.vertex, (rows_of(a), rows_of(b))
    ours, theirs = (
        holds_on(hit.resolution, graph.rules(a.type).decisions, table)
        for hit, table in zip((a, b), rows, strict=True)
    )
    opposite = {(hold.decision, "left" if hold.side == "right" else "right") for hold in theirs}
    decisions = list(dict.fromkeys(h.decision for h in ours if (h.decision, h.side) in opposite))
    reasons = [
        f"they are kept apart by {each.citation}"
        if each.verdict == "apart"
        else f"they are not joined by {each.citation}"
        for each in decisions
    ]
    told: set[str] = set()
    if vertex.branches:
        shared, told = _shared_values(graph, (a, b), rows)
        reasons += shared
    alike = [
        name for name in vertex.key_fields if name not in told and _agree(graph, rows, column(name))
    ]
    if alike and not decisions:
        reasons.append(
            f"they agree in {listing(alike)}, but only a whole branch with 'link: true' joins"
        )
    first, second = (readable_key(vertex, hit.key or "") for hit in (a, b))
    keyed = f"one is keyed by {first}, and the other by {second}"
    reasons = reasons or ["they have no identifier in common"]
    return PairExplanation(False, (a.id, b.id), [keyed, *reasons], decisions)


def _shared_values(
    graph: StoredGraph, hits: Sequence[Hit], rows: Sequence[str]
) -> tuple[list[str], set[str]]:
    """Why the values that both carry do not join them, and the fields of those values."""
    resolution, vertex = hits[0].resolution, hits[0].resolution.vertex
    ours, theirs = (
        graph.engine.table("carried", f"SELECT * FROM {carried_values(hit.resolution, table)}")
        for hit, table in zip(hits, rows, strict=True)
    )
    shared = f"SELECT _branch, _value FROM {ours} INTERSECT SELECT _branch, _value FROM {theirs}"
    reasons: list[str] = []
    fields: set[str] = set()
    for number, value in graph.engine.rows(f"{shared} ORDER BY 1, 2"):
        branch = vertex.branches[number]
        fields.update(branch.fields)
        if not branch.link:
            reasons.append(
                f"both carry {readable_key(vertex, value)}, but the branch {branch.id!r} does"
                " not have 'link: true'"
            )
    if resolution.refusals:
        steps = {
            "shared": shared,
            "our_sets": f"SELECT _set FROM {resolution.refusals} SEMI JOIN {ours} USING (_value)",
            "shared_sets": f"""
                SELECT _set FROM {resolution.refusals} SEMI JOIN {theirs} USING (_value)
                WHERE _set IN (SELECT _set FROM our_sets)""",
        }
        between = f"""
            SELECT _value FROM {resolution.refusals}
            WHERE _value IN (SELECT _value FROM shared)
              OR _set IN (SELECT _set FROM shared_sets)"""
        condition = f"_value IN ({with_steps(steps, between)})"
        refused = refusals(graph, vertex.name, condition, 2 * _MOST_REASONS, with_vertices=False)
        reasons += [each.reason for each in refused]
    return reasons, fields


def _agree(graph: StoredGraph, rows: Sequence[str], name: str) -> bool:
    query = f"SELECT 1 FROM {rows[0]} SEMI JOIN {rows[1]} USING ({name}) LIMIT 1"
    return bool(graph.engine.rows(query))
