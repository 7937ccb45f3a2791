"""From what a user names to the records that they mean."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, all_of, column, literal, literals, with_steps
from onefold.errors import AmbiguousError, OnefoldError, listing, unknown
from onefold.explain.lineage import last_heirs, retired_ids
from onefold.explain.spelling import WayIn, asked_text, spellings, way_within
from onefold.explain.stored import Relations
from onefold.found import Found
from onefold.manifest import Vertex
from onefold.resolve import Resolution
from onefold.resolve.keys import readable_key
from onefold.store import Origin, origins_named

Selector = str | Mapping[str, object]
"""An id or a digest's prefix, a record as `FILE:ROW`, or fields with their values."""

MOST_VERTICES = 10
_RECORD = re.compile(r"(.+):(\d{1,18})")


@dataclass(frozen=True)
class Hit:
    """A vertex, reached through one of its records. Both keys are None for a dropped record."""

    resolution: Resolution
    """It has all records of the vertex and all carriers of what was asked for; perhaps no more."""
    key: str | None
    own_key: str | None
    record: str
    id: str | None
    seq: int
    is_by_row: bool = False

    @property
    def type(self) -> str:
        return self.resolution.vertex.name


class StoredGraph(Relations):
    """One commit, opened for questions."""

    def find(
        self,
        type: str | None,
        selector: Selector,
        is_whole: bool = False,
        most: int = MOST_VERTICES,
    ) -> list[Hit]:
        """The first few vertices that a selector reaches, and a dropped record if it has one.

        A text that `is_whole` is no prefix of an id.
        """
        types = self.types(type)
        check_selector(selector)
        if isinstance(selector, str):
            return self._by_text(types, selector, is_whole, most)
        fitting = [vertex for vertex in types if selector.keys() <= vertex.fields.keys()]
        return [
            hit
            for vertex in fitting or types
            for hit in self._by_values(vertex, selector, is_whole, most)
        ]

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
        shared = {hit.type for hit in a} & {hit.type for hit in b}
        a, b = ([hit for hit in hits if hit.type in shared] or hits for hits in (a, b))
        return self.only(a, first), self.only(b, second)

    def only(self, hits: Sequence[Hit], selector: Selector) -> Hit:
        keyed = [hit for hit in hits if hit.key]
        if len(keyed) > 1:
            choices = "; ".join(
                f"{hit.type} {readable_key(hit.resolution.vertex, hit.key or '')}" for hit in keyed
            )
            message = f"{_described(selector)} names several vertices: {choices}"
            raise AmbiguousError(message, self.vertices_of(keyed))
        return (keyed or hits)[0]

    def vertices_of(self, hits: Sequence[Hit]) -> list[Found]:
        return [
            vertex
            for name in dict.fromkeys(hit.type for hit in hits)
            for vertex in self.found(name, [h.id for h in hits if h.id and h.type == name])
        ]

    def living(self, name: str, id: str) -> list[Found]:
        """The vertex that has an id, or else its heirs."""
        return self.found(name, [id]) or self.found(name, self._heirs(name, id))

    def ids_starting(self, vertex: Vertex, prefix: str, most: int) -> list[str]:
        """Only a digest has a prefix. Retired ones count if none that lives has it."""
        if vertex.mode == "natural" or not re.fullmatch("[0-9a-f]{1,63}", prefix):
            return []
        rows = self.rows(self.tables[vertex.name], [prefix], by="_prefix")
        relations = [f"SELECT _id FROM {rows}"]
        if self.snapshot.commit.retired:
            relations.append(retired_ids(self.snapshot, vertex.name))
        query = f"""
            SELECT DISTINCT _id FROM known WHERE starts_with(_id, {literal(prefix)})
            ORDER BY _id LIMIT {most}"""
        for relation in relations:
            if found := self.engine.rows(with_steps({"known": relation}, query)):
                return [id for (id,) in found]
        return []

    def _heirs(self, name: str, id: str) -> list[str]:
        if not self.snapshot.commit.retired:
            return []
        heirs = last_heirs(self.engine, self.snapshot, name, f"SELECT {literal(id)} AS id")
        query = f"SELECT DISTINCT id FROM {heirs} WHERE id IS NOT NULL ORDER BY id"
        return [heir for (heir,) in self.engine.rows(query)]

    def _by_text(self, types: Sequence[Vertex], text: str, is_whole: bool, most: int) -> list[Hit]:
        if hits := [hit for vertex in types for hit in self._by_id(vertex.name, text, most)]:
            return hits
        if place := row_named(self.snapshot.commit.origins, text, is_whole):
            return self._by_row(types, *place, most)
        if is_whole:
            return []
        found = [(v.name, id) for v in types for id in self.ids_starting(v, text, 3)]
        if len({id for _, id in found}) > 1:
            vertices = [vertex for name, id in found for vertex in self.living(name, id)]
            ids = listing(id for _, id in found)
            raise AmbiguousError(f"several ids start with {text!r}: {ids}", vertices)
        return [hit for name, id in found for hit in self._by_id(name, id, most)]

    def _by_id(self, name: str, id: str, most: int) -> list[Hit]:
        ids = [vertex.id for vertex in self.living(name, id)][:most]
        if not ids:
            return []
        return _hits(self.around(name, ids=ids), f"_id IN ({literals(ids)})", most)

    def _by_row(self, types: Sequence[Vertex], origin: Origin, row: int, most: int) -> list[Hit]:
        if row > origin.content.rows:
            return []
        condition = f"_origin = {origin.id} AND _row = {row}"
        resolutions = (self.around(vertex.name, place=(origin.id, row)) for vertex in types)
        return [hit for each in resolutions for hit in _hits(each, condition, most, True)]

    def _by_values(
        self, vertex: Vertex, values: Mapping[str, object], is_whole: bool, most: int
    ) -> list[Hit]:
        given = {name: asked_text(name, value) for name, value in values.items()}
        if list(given) == [vertex.digest_field]:
            return self._by_text([vertex], next(iter(given.values())) or "", is_whole, most)
        for name in given.keys() - vertex.fields.keys():
            raise OnefoldError(unknown(f"property of {vertex.name!r}", str(name), vertex.fields))
        way = way_within(vertex, given)
        for value, texts in self._spelt(vertex, way, given):
            if None in texts.values():
                continue
            if way and value:
                resolution = self.around(vertex.name, {way.match: [value]})
            else:
                resolution = self.of_type(vertex.name)
            fits = _fits(resolution, way, value, texts)
            if (way or _has_record(resolution, fits)) and (hits := _hits(resolution, fits, most)):
                return hits
        return []

    def _spelt(
        self, vertex: Vertex, way: WayIn | None, given: Mapping[str, str | None]
    ) -> list[tuple[str | None, dict[str, str | None]]]:
        """For each distinct spelling, the identifier's value and each field's text."""
        layers = Layers("SELECT 1")
        raws = {name: layers.let(literal(text)) for name, text in given.items()}
        cells = [
            f"[{', '.join([way.value(texts) if way else NO_TEXT, *texts.values()])}]"
            for texts in spellings(self.manifest, vertex, layers, raws)
        ]
        found = self.engine.row(layers.query({f"spelling_{i}": c for i, c in enumerate(cells)}))
        return [
            (value, dict(zip(given, texts, strict=True)))
            for value, *texts in dict.fromkeys(map(tuple, found))
        ]


def row_named(origins: Sequence[Origin], text: str, may_be_id: bool) -> tuple[Origin, int] | None:
    """The origin and row of `FILE:ROW`. If it `may_be_id`, as `crm:7` may, FILE must be a file."""
    place = _RECORD.fullmatch(text)
    if not place or (may_be_id and any(origin.resource == place[1] for origin in origins)):
        return None
    try:
        named = origins_named(origins, place[1])
    except OnefoldError:
        if may_be_id:
            return None
        raise
    if len(named) > 1:
        raise OnefoldError(f"name one of {listing(origin.name for origin in named)}")
    return named[0], int(place[2])


def check_selector(selector: object) -> None:
    if not isinstance(selector, str | Mapping):
        raise OnefoldError(
            f"name a vertex by its id as text, or by fields and their values; not by {selector!r}"
        )
    if isinstance(selector, Mapping) and not selector:
        raise OnefoldError("name at least one field and its value")


def _fits(
    resolution: Resolution, way: WayIn | None, value: str | None, texts: Mapping[str, str | None]
) -> str:
    """The condition that a record carries an identifier, and has the other fields' texts."""
    tests = []
    if way:
        carried = way.carried(resolution.records)
        tests.append(f"list_contains({carried.values or f'[{carried.value}]'}, {literal(value)})")
    for name, text in texts.items():
        if name in resolution.records.listed:
            tests.append(f"list_contains({column(name, 'items')}, {literal(text)})")
        else:
            tests.append(f"{column(name)} = {literal(text)}")
    return all_of(tests)


def _has_record(resolution: Resolution, condition: str) -> bool:
    """It reads only the condition's fields, and so tells of a miss far sooner than `_hits`."""
    records = resolution.records
    steps = {"keyed": records.keyed(records.parts("write", "find"))}
    query = f"SELECT 1 FROM keyed WHERE {condition} LIMIT 1"
    return bool(resolution.engine.rows(with_steps(steps, query)))


def _hits(resolution: Resolution, condition: str, most: int, is_by_row: bool = False) -> list[Hit]:
    steps = {"identified": resolution.with_ids(resolution.statements(with_dropped=True))}
    query = f"""
        SELECT _key, arg_min(_own_key, _seq), arg_min(concat(_name, ', row ', _row), _seq),
          min(_id), min(_seq)
        FROM identified WHERE {condition}
        GROUP BY _key ORDER BY min(_seq), _key LIMIT {most}"""
    return [
        Hit(resolution, key, own_key or key, record, id, seq, is_by_row)
        for key, own_key, record, id, seq in resolution.engine.rows(with_steps(steps, query))
    ]


def _described(selector: Selector) -> str:
    if isinstance(selector, str):
        return repr(selector)
    return " ".join(f"{name}={value}" for name, value in selector.items())
