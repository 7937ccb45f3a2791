"""Where each record and each edge went, and why, as queries over a commit."""

from __future__ import annotations

from collections.abc import Mapping

from onefold.engine.sql import NO_TEXT, case, column, literal, select, union_all, with_steps
from onefold.fold import landings
from onefold.manifest import Edge, Vertex
from onefold.resolve import Resolution
from onefold.resolve.keys import spelt, spelt_key

RECORD_COLUMNS = ("origin", "row", "type", "branch", "key", "id", "note")
EDGE_COLUMNS = (
    "origin",
    "row",
    "source_type",
    "source",
    "relation",
    "target_type",
    "target",
    "note",
)


def _why_dropped(vertex: Vertex) -> str:
    empty = (
        case([(f"{column(field)} IS NULL", literal(field))]) for field in vertex.primary_fields
    )
    start = (
        "dropped: no branch is complete; no value in "
        if vertex.branches
        else "dropped: no value in "
    )
    return f"{literal(start)} || concat_ws(', ', {', '.join(empty)})"


def record_trace(resolution: Resolution) -> str:
    """`_seq` and `RECORD_COLUMNS` for each record that makes or finds a vertex."""
    vertex = resolution.vertex
    branches = [(f"_branch = {i}", branch) for i, branch in enumerate(vertex.branches)]
    place = {"_seq": "_seq", "origin": "_name", "row": "_row", "type": literal(vertex.name)}
    made = {
        "branch": case(((test, literal(branch.id)) for test, branch in branches), NO_TEXT),
        "key": spelt_key(vertex),
        "id": "_id",
        "note": case(
            [("_key IS NULL", _why_dropped(vertex)), ("_key <> _own_key", "'linked'")], NO_TEXT
        ),
    }
    steps = {"identified": resolution.with_ids(resolution.members())}
    queries = [f"SELECT {select(place | made)}\nFROM identified"]
    for number, (end, parts) in enumerate(resolution.finders.items()):
        steps[f"finding_{number}"] = resolution.records.keyed(parts, end.match)
        notes = [
            ("_matches IS NULL", "'dropped: nothing to find a vertex by'"),
            ("_matches = 0", "'unresolved: no vertex has this key'"),
            ("_id IS NULL", "'ambiguous: several vertices have this key'"),
        ]
        found = {
            "branch": "'find'",
            "key": spelt(end.match),
            "id": "_id",
            "note": case(notes, NO_TEXT),
        }
        queries.append(
            f"SELECT {select(place | found)}\nFROM finding_{number}"
            f" LEFT JOIN {resolution.matches(end, None)} USING (_seq)"
        )
    return with_steps(steps, union_all(queries))


def edge_trace(edge: Edge, resolutions: Mapping[str, Resolution]) -> str:
    """`_seq` and `EDGE_COLUMNS` for each record of an edge."""
    sides = (("source", edge.source), ("target", edge.target))
    notes = [
        (f"_{side} IS NULL AND _{side}_value IS NULL", literal(f"dropped: the {side} is empty"))
        for side, _ in sides
    ]
    # As in the counts, a record is unresolved if either end is, whatever the other finds.
    for matches, fate in (("= 0", "unresolved: no"), ("> 1", "ambiguous: more than one")):
        for side, name in sides:
            note = f"{literal(f'{fate} {name} has ')} || _{side}_value"
            notes.append((f"_{side} IS NULL AND _{side}_matches {matches}", note))
    columns = {
        "_seq": "_seq",
        "origin": "_name",
        "row": "_row",
        "source_type": literal(edge.source),
        "source": "_source",
        "relation": "_relation",
        "target_type": literal(edge.target),
        "target": "_target",
        "note": case(notes, NO_TEXT),
    }
    steps = {"landings": landings(edge, resolutions, with_empty=True)}
    return with_steps(steps, f"SELECT {select(columns)}\nFROM landings")
