"""From what a user names to the records that they mean."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import all_of, column, literal, parquet
from onefold.errors import OnefoldError, listing, unknown
from onefold.fold.graph import records_of
from onefold.identity.keys import id_of, key_text, readable_key
from onefold.identity.records import Records
from onefold.manifest import Manifest
from onefold.store import Snapshot
from onefold.store.origins import origins_named

Selector = str | Mapping[str, object]
"""An id or its prefix, a record as `FILE:ROW`, or fields with their values."""

MOST_VERTICES = 10


@dataclass(frozen=True)
class Hit:
    """A vertex, reached through one of its records. Both keys are None for a dropped record."""

    records: Records
    key: str | None
    own_key: str | None
    record: str


class StoredGraph:
    """One commit, opened for questions."""

    def __init__(self, engine: Engine, snapshot: Snapshot) -> None:
        self.engine = engine
        self.snapshot = snapshot
        self.manifest = Manifest.model_validate(snapshot.commit.manifest)
        self.records = records_of(engine, self.manifest, snapshot.commit, snapshot.path)
        self.tables = {t.source: t for t in snapshot.commit.tables if t.target is None}

    def of_type(self, name: str) -> Records:
        if name not in self.records:
            raise OnefoldError(unknown("vertex type", name, self.records))
        return self.records[name]

    def vertices(self, name: str) -> str:
        return parquet([self.snapshot.path(self.tables[name].file)])

    def find(self, type: str | None, selector: Selector) -> list[Hit]:
        """The first few vertices that a selector reaches, and a dropped record if it has one."""
        candidates = [self.of_type(type)] if type else list(self.records.values())
        if not isinstance(selector, str):
            fitting = [r for r in candidates if type or selector.keys() <= r.vertex.fields.keys()]
            return [
                hit
                for records in fitting or candidates
                for hit in self._by_values(records, selector)
            ]
        if hits := self._by_id(candidates, "_id = {}", selector):
            return hits
        if place := re.fullmatch(r"(.+):(\d{1,18})", selector):
            origins = origins_named(self.snapshot.commit.origins, place[1])
            if len(origins) > 1:
                raise OnefoldError(f"name one of {listing(origin.name for origin in origins)}")
            condition = f"_origin = {origins[0].id} AND _row = {int(place[2])}"
            return [hit for records in candidates for hit in self._where(records, condition)]
        return self._by_id(candidates, "starts_with(_id, {})", selector) if selector else []

    def require(self, type: str | None, selector: Selector) -> list[Hit]:
        if hits := self.find(type, selector):
            return hits
        subject = f"no {type!r}" if type else "no vertex"
        if isinstance(selector, str):
            raise OnefoldError(f"{subject} has the id or record {selector!r}")
        hint = "; to compare two, put 'vs' between them" if len(selector) > 1 else ""
        raise OnefoldError(f"{subject} has a record with {_described(selector)}{hint}")

    def only(self, hits: Sequence[Hit], selector: Selector) -> Hit:
        keyed = [hit for hit in hits if hit.key]
        if len(keyed) > 1:
            choices = "; ".join(
                f"{hit.records.vertex.name} {readable_key(hit.records.vertex, hit.key or '')}"
                for hit in keyed
            )
            raise OnefoldError(f"{_described(selector)} names several vertices: {choices}")
        return (keyed or hits)[0]

    def _by_values(self, records: Records, values: Mapping[str, object]) -> list[Hit]:
        vertex = records.vertex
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
        return self._where(records, condition)

    def _by_id(self, candidates: Sequence[Records], test: str, text: str) -> list[Hit]:
        found = [
            (records, id)
            for records in candidates
            for (id,) in self.engine.rows(
                f"SELECT _id FROM {self.vertices(records.vertex.name)}"
                f" WHERE {test.replace('{}', literal(text))} ORDER BY _id LIMIT 3"
            )
        ]
        if len({id for _, id in found}) > 1:
            raise OnefoldError(f"several ids start with {text!r}: {listing(id for _, id in found)}")
        return [
            hit
            for records, id in found
            for hit in self._where(records, f"{id_of(records.vertex, '_key')} = {literal(id)}")
        ]

    def _where(self, records: Records, condition: str) -> list[Hit]:
        rows = records.folding(with_dropped=True)
        found = self.engine.rows(
            "SELECT _key, arg_min(_own_key, _seq), arg_min(concat(_name, ', row ', _row), _seq)"
            f" FROM ({rows}) WHERE {condition} GROUP BY _key"
            f" ORDER BY min(_seq) LIMIT {MOST_VERTICES}"
        )
        return [Hit(records, key, own_key or key, record) for key, own_key, record in found]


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
