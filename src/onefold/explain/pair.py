"""Why two records or vertices are one, or exactly why not."""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import dataclass

from onefold.engine.sql import column
from onefold.errors import counted, listing
from onefold.explain.refusals import carried_values, linking_values, refusals
from onefold.explain.selecting import Hit
from onefold.explain.vertex import rows_of
from onefold.resolve.keys import readable_key

_MOST_REASONS = 20


@dataclass(frozen=True)
class Comparison:
    same: bool
    ids: tuple[str | None, str | None]
    """None stands for a dropped record."""
    reasons: list[str]


def compare(a: Hit, b: Hit) -> Comparison:
    same = a.resolution is b.resolution and a.key is not None and a.key == b.key
    if same:
        reasons = _path(a, b)
    elif a.key is None or b.key is None:
        reasons = [why_dropped(hit) for hit in (a, b) if hit.key is None]
    elif a.resolution is not b.resolution:
        reasons = [
            f"one is a {a.resolution.vertex.name!r} and the other a {b.resolution.vertex.name!r}"
        ]
    else:
        reasons = _obstacles(a, b)
    if (more := len(reasons) - _MOST_REASONS) > 0:
        reasons = [*reasons[:_MOST_REASONS], f"and {counted(more, 'more step')}"]
    return Comparison(same, (a.id, b.id), reasons)


def why_dropped(hit: Hit) -> str:
    vertex = hit.resolution.vertex
    lack = "completes no branch of" if vertex.branches else "lacks the key of"
    return f"{hit.record} was dropped: it {lack} {vertex.name!r}"


def _path(a: Hit, b: Hit) -> list[str]:
    """The shortest chain of shared values from one group to the other."""
    resolution, vertex = a.resolution, a.resolution.vertex
    start, goal = a.own_key or "", b.own_key or ""
    if start == goal:
        return [f"both are keyed by {readable_key(vertex, start)}"]
    values: dict[str, list[str]] = defaultdict(list)
    groups: dict[str, list[str]] = defaultdict(list)
    carried = f"SELECT _own_key, _value FROM {linking_values(resolution, rows_of(a))} ORDER BY 1, 2"
    for key, value in resolution.engine.rows(carried):
        values[key].append(value)
        groups[value].append(key)
    reached: dict[str, tuple[str, str]] = {goal: ("", "")}
    queue = deque([goal])
    while start not in reached:
        if not queue:
            return ["a decision joins them"]
        key = queue.popleft()
        for value in values[key]:
            for other in groups.pop(value, ()):
                if other not in reached:
                    reached[other] = (value, key)
                    queue.append(other)
    steps = []
    while start != goal:
        value, following = reached[start]
        here, shared, there = (readable_key(vertex, text) for text in (start, value, following))
        steps.append(f"the records keyed by {here} and by {there} share {shared}, which links")
        start = following
    return steps


def _obstacles(a: Hit, b: Hit) -> list[str]:
    resolution, vertex, engine = a.resolution, a.resolution.vertex, a.resolution.engine
    rows = rows_of(a), rows_of(b)
    first, second = (readable_key(vertex, hit.key or "") for hit in (a, b))
    reasons = [f"one is keyed by {first}, and the other by {second}"]
    told: set[str] = set()
    if vertex.branches:
        ours, theirs = (carried_values(resolution, table) for table in rows)
        shared = (
            f"SELECT _branch, _value FROM {ours} INTERSECT SELECT _branch, _value FROM {theirs}"
        )
        for number, value in engine.rows(f"{shared} ORDER BY 1, 2"):
            branch = vertex.branches[number]
            told.update(branch.fields)
            if not branch.link:
                reasons.append(
                    f"both carry {readable_key(vertex, value)}, but the branch {branch.id!r} does"
                    " not have 'link: true'"
                )
        if resolution.refusals:
            sets = " INTERSECT ".join(
                f"SELECT _set FROM {resolution.refusals} WHERE _value IN (SELECT _value"
                f" FROM {side})"
                for side in (ours, theirs)
            )
            between = f"_value IN (SELECT _value FROM ({shared})) OR _set IN ({sets})"
            reasons += [
                refusal.reason for refusal in refusals(resolution, between, 2 * _MOST_REASONS)
            ]
    alike = [
        field
        for field in vertex.key_fields
        if field not in told
        and engine.rows(
            " INTERSECT ".join(
                f"SELECT {column(field)} FROM {t} WHERE {column(field)} IS NOT NULL" for t in rows
            )
        )
    ]
    if alike:
        reasons.append(
            f"they agree in {listing(alike)}, but only a whole branch with 'link: true' joins"
        )
    return reasons if len(reasons) > 1 else [*reasons, "they have no identifier in common"]
