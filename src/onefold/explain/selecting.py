"""From what a user names to the records that they mean."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import all_of, column, literal
from onefold.errors import OnefoldError, listing, unknown
from onefold.manifest import Manifest
from onefold.resolve import Resolution, resolutions_of
from onefold.resolve.keys import key_text, readable_key
from onefold.store import Snapshot, origins_named, tiers

Selector = str | Mapping[str, object]
"""An id or its prefix, a record as `FILE:ROW`, or fields with their values."""

MOST_VERTICES = 10
_RECORD = re.compile(r"(.+):(\d{1,18})")


@dataclass(frozen=True)
class Hit:
    """A vertex, reached through one of its records. Both keys are None for a dropped record."""

    resolution: Resolution
    key: str | None
    own_key: str | None
    record: str
    id: str | None
    seq: int


def names_record(hit: Hit, selector: str) -> bool:
    """Whether the text that found a hit is `FILE:ROW`, and not an id."""
    return bool(_RECORD.fullmatch(selector)) and not (hit.id or "").startswith(selector)


class StoredGraph:
    """One commit, opened for questions."""

    def __init__(self, engine: Engine, snapshot: Snapshot) -> None:
        self.engine = engine
        self.snapshot = snapshot
        self.manifest = Manifest.model_validate(snapshot.commit.manifest)
        self.resolutions = resolutions_of(engine, snapshot)
        self.tables = {t.type: t for t in snapshot.commit.tables if not t.is_edge}

    def of_type(self, name: str) -> Resolution:
        if name not in self.resolutions:
            raise OnefoldError(unknown("vertex type", name, self.resolutions))
        return self.resolutions[name]

    def vertices(self, name: str) -> str:
        return tiers.relation_of(self.snapshot, self.tables[name])

    def find(self, type: str | None, selector: Selector) -> list[Hit]:
        """The first few vertices that a selector reaches, and a dropped record if it has one."""
        candidates = [self.of_type(type)] if type else list(self.resolutions.values())
        if not isinstance(selector, str):
            fitting = [r for r in candidates if type or selector.keys() <= r.vertex.fields.keys()]
            return [
                hit
                for resolution in fitting or candidates
                for hit in self._by_values(resolution, selector)
            ]
        if hits := self._by_id(candidates, "_id = {}", selector):
            return hits
        if place := _RECORD.fullmatch(selector):
            origins = origins_named(self.snapshot.commit.origins, place[1])
            if len(origins) > 1:
                raise OnefoldError(f"name one of {listing(origin.name for origin in origins)}")
            condition = f"_origin = {origins[0].id} AND _row = {int(place[2])}"
            return [hit for resolution in candidates for hit in self._where(resolution, condition)]
        return self._by_id(candidates, "starts_with(_id, {})", selector) if selector else []

    def require(self, type: str | None, selector: Selector) -> list[Hit]:
        if hits := self.find(type, selector):
            return hits
        subject = f"no {type!r}" if type else "no vertex"
        if isinstance(selector, str):
            raise OnefoldError(f"{subject} has the id or record {selector!r}")
        hint = "; to compare two, put 'vs' between them" if len(selector) > 1 else ""
        raise OnefoldError(f"{subject} has a record with {_described(selector)}{hint}")

    def pair(self, type: str | None, first: Selector, second: Selector) -> tuple[Hit, Hit]:
        a, b = self.require(type, first), self.require(type, second)
        # A row may make vertices of several types; compare like with like.
        shared = {hit.resolution for hit in a} & {hit.resolution for hit in b}
        a, b = ([hit for hit in hits if hit.resolution in shared] or hits for hits in (a, b))
        return self.only(a, first), self.only(b, second)

    def only(self, hits: Sequence[Hit], selector: Selector) -> Hit:
        keyed = [hit for hit in hits if hit.key]
        if len(keyed) > 1:
            choices = "; ".join(
                f"{hit.resolution.vertex.name} {readable_key(hit.resolution.vertex, hit.key or '')}"
                for hit in keyed
            )
            raise OnefoldError(f"{_described(selector)} names several vertices: {choices}")
        return (keyed or hits)[0]

    def _by_values(self, resolution: Resolution, values: Mapping[str, object]) -> list[Hit]:
        vertex = resolution.vertex
        if list(values) == [vertex.digest_field]:
            return self.find(vertex.name, str(values[vertex.digest_field or ""]))
        layers, texts = Layers("SELECT 1"), {}
        for name, value in values.items():
            if name not in vertex.fields:
                raise OnefoldError(unknown(f"property of {vertex.name!r}", name, vertex.fields))
            texts[column(name)] = key_text(layers, layers.let(literal(_text(value))), ())
        if not texts:
            raise OnefoldError("name at least one field and its value")
        cleaned = self.engine.row(layers.query(texts))
        condition = all_of(f"{c} = {literal(text)}" for c, text in zip(texts, cleaned, strict=True))
        return self._where(resolution, condition)

    def _by_id(self, candidates: Sequence[Resolution], test: str, text: str) -> list[Hit]:
        found = [
            (resolution, id)
            for resolution in candidates
            for (id,) in self.engine.rows(
                f"SELECT _id FROM {self.vertices(resolution.vertex.name)}"
                f" WHERE {test.replace('{}', literal(text))} ORDER BY _id LIMIT 3"
            )
        ]
        if len({id for _, id in found}) > 1:
            raise OnefoldError(f"several ids start with {text!r}: {listing(id for _, id in found)}")
        return [
            hit
            for resolution, id in found
            for hit in self._where(resolution, f"_id = {literal(id)}")
        ]

    def _where(self, resolution: Resolution, condition: str) -> list[Hit]:
        rows = resolution.with_ids(resolution.statements(with_dropped=True))
        found = self.engine.rows(
            "SELECT _key, arg_min(_own_key, _seq),"
            " arg_min(concat(_name, ', row ', _row), _seq),"
            f" min(_id), min(_seq) FROM ({rows}) WHERE {condition} GROUP BY _key"
            f" ORDER BY min(_seq) LIMIT {MOST_VERTICES}"
        )
        return [Hit(resolution, key, own or key, *rest) for key, own, *rest in found]


def _text(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value is None else str(value)


def _described(selector: Selector) -> str:
    if isinstance(selector, str):
        return repr(selector)
    return " ".join(f"{name}={value}" for name, value in selector.items())
