"""What a type's records are grouped by, and which of their values that settles."""

from __future__ import annotations

from collections import defaultdict

import msgspec

from onefold.engine.sql import NO_TEXT, case, column
from onefold.fold.types import Typing
from onefold.manifest import Vertex
from onefold.resolve import Resolution, keys


class Grouping(msgspec.Struct, frozen=True):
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
    fields_of_part: dict[str, list[tuple[str, str]]] = defaultdict(list)
    values_of_field: dict[str, list[tuple[str, str]]] = defaultdict(list)
    absent: dict[str, str] = {}
    spelt = []
    for number, branch in enumerate(vertex.branches):
        is_its = f"_branch = {number}"
        parts = {name: f"_part_{place}" for place, name in enumerate(branch.fields, 1)}
        spelt.append((is_its, keys.branch_key(vertex, branch, parts)))
        for name, part in parts.items():
            fields_of_part[part].append((is_its, column(name)))
        for name, value in (absent | parts).items():
            values_of_field[name].append((is_its, value))
        if len(branch.required) == 1:  # a record with this field never comes to a later branch
            absent[branch.required[0]] = NO_TEXT
    columns = {"_branch": "_branch"} | {part: case(its) for part, its in fields_of_part.items()}
    settled = [name for name in as_text if len(values_of_field[name]) == len(vertex.branches)]
    return Grouping(columns, case(spelt), {name: case(values_of_field[name]) for name in settled})
