"""The rules that make one entity of its fragments, for every command and for the Python API."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, chain
from operator import itemgetter, ne
from typing import Any, Literal, get_args

from onefold.entities.fragments import CORE_KEYS, SET_KEYS, Entity, context_keys, to_text
from onefold.entities.ids import all_unsigned, unsigned
from onefold.entities.lattice import EntitySchema, common_ancestor, narrowest, schemata
from onefold.entities.summary import Summary
from onefold.errors import OnefoldError, unknown

OnConflict = Literal["refuse", "ancestor", "skip"]

_MOMENTS = {"first_seen": min, "last_seen": max, "last_change": max}


@dataclass(frozen=True)
class Merger:
    on_conflict: OnConflict = "refuse"
    unsign: bool = False
    """Take the signatures off ids and references."""
    provenance: bool = False
    """Give `datasets`, `referents` and the dates their meaning; a store has them as context."""
    scattered: bool = False
    """Also merge the fragments of one id that do not follow each other."""

    def __post_init__(self) -> None:
        if self.on_conflict not in get_args(OnConflict):
            raise OnefoldError(unknown("on_conflict", self.on_conflict, get_args(OnConflict)))

    def merge(self, fragments: list[Entity], summary: Summary) -> list[Entity]:
        """Make entities, using the fragments up. A fragment may be listed several times."""
        ids = list(map(itemgetter("id"), fragments))
        if self.unsign and (plain := all_unsigned(ids)) is not ids:
            ids = plain
            for fragment, entity_id in zip(fragments, ids, strict=True):
                fragment["id"] = entity_id
        keys = ids if self.scattered else accumulate(map(ne, ids, [None, *ids]))
        entities = self._fold(zip(keys, fragments, strict=True), context_keys(fragments), summary)
        self._settle_properties(entities, summary)
        if self.provenance:
            _settle_provenance(entities)
        summary.read += len(fragments)
        summary.written += len(entities)
        # With the id first, lines sort by it.
        return [one if next(iter(one)) == "id" else {"id": one["id"], **one} for one in entities]

    def _fold(
        self, keyed: Iterable[tuple[object, Entity]], context: set[str], summary: Summary
    ) -> list[Entity]:
        """Gather each entity in its first fragment. What later ones only repeat costs little."""
        sets = [name for name in SET_KEYS if name in context] if self.provenance else []
        others = context.difference(sets)
        entities: dict[object, Entity] = {}
        kinds: dict[object, set[str]] = {}
        groups: dict[object, list[Entity]] = {}
        for key, fragment in keyed:
            if key not in entities:
                entities[key] = fragment
                continue
            entity = entities[key]
            if others:
                groups.setdefault(key, [entity]).append(fragment)
            properties = entity["properties"]
            for name, values in fragment["properties"].items():
                if (known := properties.get(name)) is None:
                    properties[name] = values
                elif known != values:
                    known += values
            for name in sets:
                if name in fragment and fragment[name] != entity.get(name):
                    _extend(entity, name, fragment[name])
            if fragment["schema"] != entity["schema"]:
                kinds.setdefault(key, {entity["schema"]}).add(fragment["schema"])
        for group in groups.values():
            _merge_context(group, others)
        for key, names in kinds.items():
            entity = entities[key]
            if schema := narrowest(frozenset(names)) or self._conflict(
                entity["id"], names, summary
            ):
                entity["schema"] = schema.name
            else:
                del entities[key]
        return list(entities.values())

    def _conflict(self, entity_id: str, names: set[str], summary: Summary) -> EntitySchema | None:
        """What becomes of an entity whose schemata exclude each other."""
        schema, kinds = None, " and ".join(sorted(names))
        if self.on_conflict == "skip":
            summary.note("entity", f"skipped {{}} given as {kinds}", entity_id)
        elif self.on_conflict == "ancestor" and (schema := common_ancestor(names)):
            summary.note("entity", f"wrote {{}} given as {kinds} as {schema.name}", entity_id)
        else:
            summary.note_conflict(f"the entity {entity_id!r} is given as {kinds}")
        return schema

    def _settle_properties(self, entities: list[Entity], summary: Summary) -> None:
        """Leave each value once, and only in the properties that the schema has."""
        known, strays = schemata(), []
        for entity in entities:
            schema = known[entity["schema"]]
            plain = schema.plain_properties
            for name, values in entity["properties"].items():
                if name not in plain:
                    if name not in schema.references:
                        strays.append((entity, name))
                    elif self.unsign:
                        values[:] = map(unsigned, values)
                if len(values) > 1 and len(set(values)) < len(values):
                    values[:] = dict.fromkeys(values)
        for entity, name in strays:
            if count := len(entity["properties"].pop(name)):
                what = f"dropped {{}} of {name!r}, which is no property of {entity['schema']}"
                summary.note("value", f"{what}, from entities", entity["id"], count=count)


def _extend(entity: Entity, key: str, value: Any) -> None:
    if type(entity.get(key)) is not list:
        entity[key] = [] if entity.get(key) is None else [entity[key]]
    entity[key] += value if type(value) is list else [value]


def _merge_context(group: list[Entity], keys: set[str]) -> None:
    """Give the first fragment what they all say under these keys."""
    for key in dict.fromkeys(chain.from_iterable(group)):
        if key in keys:
            values = [fragment[key] for fragment in group if key in fragment]
            group[0][key] = _commonest(values) if key == "caption" else _union(values)


def _union(values: list[Any]) -> list[Any]:
    """The distinct items of lists and lone values, without nulls."""
    distinct: dict[str | bytes, Any] = {}
    for value in values:
        for item in value if type(value) is list else (value,):
            if type(item) is str:
                distinct[item] = item
            elif item is not None:
                distinct[to_text([item], sort_keys=True)] = item  # or `true` would pass for 1
    return [*distinct.values()]


def _commonest(captions: list[Any]) -> Any:
    """The most frequent caption; among equals the first in text order, however they arrived."""
    if type(captions[0]) is str and captions.count(captions[0]) == len(captions):
        return captions[0]
    counts = Counter(
        text for caption in captions for text in _union([caption]) if type(text) is str
    )
    return min(counts, key=lambda text: (-counts[text], text), default=None)


def _settle_provenance(entities: list[Entity]) -> None:
    for key in SET_KEYS:
        for entity in entities:
            if key not in entity:
                entity[key] = ()
            elif type(values := entity[key]) is not list or len(values) > 1:
                entity[key] = _union([values])
    for entity in entities:
        if len(entity) > len(CORE_KEYS) + len(SET_KEYS):
            for key, pick in _MOMENTS.items():
                if key in entity and type(entity[key]) is not str:
                    entity[key] = pick(_union([entity[key]]), key=str, default=None)
            for key in ("caption", *_MOMENTS):
                if key in entity and entity[key] is None:
                    del entity[key]
