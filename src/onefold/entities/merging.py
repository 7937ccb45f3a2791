"""The rules that make one entity of its fragments, for every command and for the Python API."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, get_args

import orjson

from onefold.entities.fragments import Entity, to_json
from onefold.entities.ids import unsigned
from onefold.entities.lattice import Schema, common_ancestor, narrowest, schemata
from onefold.entities.summary import Summary
from onefold.errors import OnefoldError, unknown

OnConflict = Literal["refuse", "ancestor", "skip"]

_CORE = frozenset(["id", "schema", "properties"])
_schema_name = itemgetter("schema")
_SETS = ("referents", "datasets")
_MOMENTS = {"first_seen": min, "last_seen": max, "last_change": max}


@dataclass(frozen=True)
class Merger:
    on_conflict: OnConflict = "refuse"
    unsign: bool = False
    """Take the signatures off ids and references."""
    provenance: bool = False
    """Give `datasets`, `referents` and the dates their meaning; a store has them as context."""

    adjacent: bool = False
    """Merge only the fragments that follow each other."""

    def __post_init__(self) -> None:
        if self.on_conflict not in get_args(OnConflict):
            raise OnefoldError(unknown("on_conflict", self.on_conflict, get_args(OnConflict)))

    def merge(self, fragments: list[Entity], summary: Summary) -> dict[int, Entity]:
        """Make entities, using the fragments up. Each one's key is where its group starts."""
        if self.unsign:
            for fragment in fragments:
                if "." in fragment["id"]:
                    fragment["id"] = unsigned(fragment["id"])
        known = schemata()
        entities, start = {}, 0
        for group in self._groups(fragments):
            entity = group[0]
            schema: Schema | None = known[entity["schema"]]
            if len(group) > 1:
                schema = self._fold(group, summary)
            if schema:
                self._finish(entity, schema, summary)
                is_id_first = next(iter(entity)) == "id"  # so that lines sort by id
                entities[start] = entity if is_id_first else {"id": entity["id"], **entity}
            start += len(group)
        summary.read += len(fragments)
        summary.written += len(entities)
        return entities

    def _groups(self, fragments: list[Entity]) -> list[list[Entity]]:
        runs = [list(run) for _, run in groupby(fragments, itemgetter("id"))]
        if self.adjacent or len({run[0]["id"] for run in runs}) == len(runs):
            return runs
        groups: dict[str, list[Entity]] = {}
        for run in runs:
            groups.setdefault(run[0]["id"], []).extend(run)
        return list(groups.values())

    def _fold(self, group: list[Entity], summary: Summary) -> Schema | None:
        """Gather a group's values and context in its first fragment, and find its schema."""
        entity, *others = group
        properties = entity.pop("properties")
        for other in others:
            for name, values in other.pop("properties").items():
                if name in properties:
                    properties[name] += values
                else:
                    properties[name] = values
        # What is left of the fragments is mostly the same, and then one speaks for all.
        if group.count(entity) == len(group):
            group, schema = [entity], schemata().get(entity["schema"])
        else:
            schema = self._schema(group, summary)
        for key in _context_keys(group):
            values = [fragment.get(key) for fragment in group]
            entity[key] = _commonest(values) if key == "caption" else _union(values)
        entity["properties"] = properties
        return schema

    def _schema(self, group: list[Entity], summary: Summary) -> Schema | None:
        names = frozenset(map(_schema_name, group))
        if schema := narrowest(names):
            return schema
        entity_id, kinds = group[0]["id"], " and ".join(sorted(names))
        if self.on_conflict == "skip":
            summary.note("entity", f"skipped {{}} given as {kinds}", entity_id)
        elif self.on_conflict == "ancestor" and (schema := common_ancestor(names)):
            summary.note("entity", f"wrote {{}} given as {kinds} as {schema.name}", entity_id)
        else:
            summary.note_conflict(f"the entity {entity_id!r} is given as {kinds}")
        return schema

    def _finish(self, entity: Entity, schema: Schema, summary: Summary) -> None:
        entity["schema"] = schema.name
        properties = entity["properties"]
        if not properties.keys() <= schema.properties.keys():
            for name in [name for name in properties if name not in schema.properties]:
                if count := len(set(properties.pop(name))):
                    what = f"dropped {{}} of {name!r}, which is no property of {schema.name}"
                    summary.note("value", f"{what}, from entities", entity["id"], count=count)
        references = schema.references if self.unsign else ()
        for name, values in properties.items():
            if name in references and "." in "".join(values):
                properties[name] = values = list(map(unsigned, values))
            if len(values) > 1:
                if values.count(values[0]) == len(values):  # the usual case, and no hashing
                    del values[1:]
                else:
                    properties[name] = [*dict.fromkeys(values)]
        if self.provenance:
            _settle_provenance(entity)


def _context_keys(group: list[Entity]) -> Iterable[str]:
    if sum(map(len, group)) == 2 * len(group):  # each has an id and a schema
        return ()
    return {key: None for fragment in group for key in fragment if key not in _CORE}


def _union(values: list[Any]) -> list[Any]:
    """The distinct items of lists and lone values, without nulls."""
    items = [item for value in values for item in (value if type(value) is list else (value,))]
    try:
        distinct = dict.fromkeys(items)
        distinct.pop(None, None)
        return [*distinct]
    except TypeError:  # objects and lists have no hash
        by_text = {to_json({"": item}, orjson.OPT_SORT_KEYS): item for item in items}
        return [item for item in by_text.values() if item is not None]


def _commonest(captions: list[Any]) -> Any:
    """The most frequent caption; among equals the first in text order, however they arrived."""
    counts = Counter(
        text for caption in captions for text in _union([caption]) if type(text) is str
    )
    return min(counts, key=lambda text: (-counts[text], text), default=None)


def _settle_provenance(entity: Entity) -> None:
    if len(entity) == len(_CORE):
        entity["referents"] = entity["datasets"] = ()
        return
    for key in _SETS:
        values = entity.setdefault(key, [])
        if type(values) is not list or len(values) > 1:
            entity[key] = _union([values])
    if len(entity) > len(_CORE) + len(_SETS):
        for key, pick in _MOMENTS.items():
            if key in entity:
                entity[key] = pick(_union([entity[key]]), key=str, default=None)
        for key in ("caption", *_MOMENTS):
            if key in entity and entity[key] is None:
                del entity[key]
