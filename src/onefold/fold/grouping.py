"""What a type's records are grouped by, and which of their values that settles."""

from __future__ import annotations

from dataclasses import dataclass

from onefold.engine.sql import NO_TEXT, case, column
from onefold.fold.types import Typing
from onefold.manifest import Vertex
from onefold.resolve import Resolution, keys


@dataclass(frozen=True)
class Grouping:
    columns: dict[str, str]
    """What the records of one vertex have in common."""
    key: str
    """The vertex's key, from those columns."""
    settled: dict[str, str]
    """By field, the values that follow from those columns, so that there is none to choose."""


def grouping_of(resolution: Resolution, typing: Typing) -> Grouping:
    vertex, records = resolution.vertex, resolution.records
    as_text = [name for name, its_type in typing.columns.items() if its_type == "VARCHAR"]
    are_own_keys = not ("joins" in resolution.relations or resolution.finders or records.listed)
    if vertex.branches and are_own_keys and not records.taken_out:
        return _by_branch(vertex, as_text)
    settled = {}
    if vertex.mode == "natural" and len(vertex.primary_fields) == 1 and not records.taken_out:
        settled = {name: "_key" for name in vertex.primary_fields if name in as_text}
    return Grouping({"_key": "_key"}, "_key", settled)


def _by_branch(vertex: Vertex, as_text: list[str]) -> Grouping:
    """A branch and its values are shorter than the key, which is then spelt once for a vertex."""
    parts: dict[str, list[tuple[str, str]]] = {}
    spelt, known = [], {name: dict[str, str]() for name in as_text}
    lacking: list[str] = []
    for number, branch in enumerate(vertex.branches):
        is_its = f"_branch = {number}"
        texts = {name: f"_part_{place}" for place, name in enumerate(branch.fields, 1)}
        for name, part in texts.items():
            parts.setdefault(part, []).append((is_its, column(name)))
        spelt.append((is_its, keys.branch_key(vertex, branch, texts)))
        for name, text in (dict.fromkeys(lacking, NO_TEXT) | texts).items():
            if name in known:
                known[name][is_its] = text
        if len(branch.required) == 1:  # a record that has this field comes no further
            lacking += branch.required
    return Grouping(
        {"_branch": "_branch"} | {part: case(fields) for part, fields in parts.items()},
        case(spelt),
        {name: case(by.items()) for name, by in known.items() if len(by) == len(vertex.branches)},
    )
