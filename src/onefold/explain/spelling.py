"""From the values that someone asks for to identifiers, spelt as the store spells them."""

from __future__ import annotations

import datetime
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, case
from onefold.errors import OnefoldError
from onefold.manifest import Branch, Manifest, Vertex
from onefold.mapping.asking import as_pipelines_spell
from onefold.resolve import Records, keys
from onefold.resolve.records import Carried


@dataclass(frozen=True)
class WayIn:
    """One way to find a vertex: a branch, the key of a type without any, or a secondary key."""

    vertex: Vertex
    name: str
    fields: tuple[str, ...]
    branch: Branch | None = None
    match: tuple[str, ...] = ()
    """The fields again, if it is a secondary identity."""

    def value(self, texts: keys.Texts) -> str:
        """SQL for the `_value` that some key texts make; NULL if they do not suffice."""
        if self.match:
            return keys.natural_key(self.match, texts)
        if self.branch is None:
            return case([keys.sole_key(self.vertex, texts)])
        is_complete = keys.is_complete(self.branch.required, texts)
        return case([(is_complete, keys.branch_key(self.vertex, self.branch, texts))])

    def carried(self, records: Records) -> Carried:
        if self.match:
            return records.secondary(self.match)
        return records.identifiers()[self.vertex.branches.index(self.branch) if self.branch else 0]


def ways_in(vertex: Vertex) -> list[WayIn]:
    """In order of trust."""
    ways = [WayIn(vertex, branch.id, branch.fields, branch) for branch in vertex.branches]
    ways = ways or [WayIn(vertex, "identity", vertex.primary_fields)]
    return ways + [
        WayIn(vertex, each.name, each.fields, match=each.fields)
        for each in vertex.secondary_identities
    ]


def way_within(vertex: Vertex, fields: Collection[str]) -> WayIn | None:
    """The identifier that takes the most of some fields, and needs no other."""
    complete = [way for way in ways_in(vertex) if set(way.fields) <= set(fields)]
    return max(complete, key=lambda way: len(way.fields), default=None)


def spellings(
    manifest: Manifest, vertex: Vertex, layers: Layers, given: Mapping[str, str]
) -> list[dict[str, str]]:
    """SQL for each field's key text: as it was given, then as the pipelines would spell it."""
    piped, plain = {}, {}
    for field, raw in given.items():
        is_key = field in vertex.key_fields
        placeholders = vertex.placeholders_of(field) if is_key else ()
        piped[field] = plain[field] = keys.key_text(layers, raw, placeholders)
        if raw == NO_TEXT or not is_key:
            continue
        if called := as_pipelines_spell(manifest, vertex.name, field, layers, raw):
            piped[field] = keys.key_text(layers, layers.let(called), placeholders)
    return [plain] if piped == plain else [plain, piped]


def asked_text(field: str, value: object) -> str | None:
    """A Python value as a source's text."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, Collection):
        raise OnefoldError(
            f"{field!r} takes one text or number, not a {type(value).__name__}; "
            "to ask for many, use lookup"
        )
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
