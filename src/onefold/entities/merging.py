"""The rules that make one entity of its fragments, for every command and for the Python API."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, Literal, get_args

import orjson

from onefold.entities.fragments import Entity
from onefold.entities.ids import unsigned
from onefold.entities.lattice import EntitySchema, common_ancestor, narrowest, schemata
from onefold.entities.summary import Summary
from onefold.errors import OnefoldError, unknown

OnConflict = Literal["refuse", "ancestor", "skip"]

_CORE = frozenset(["id", "schema", "properties"])
_id = itemgetter("id")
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
    scattered: bool = False
    """Also merge the fragments of one id that do not follow each other."""

    def __post_init__(self) -> None:
        if self.on_conflict not in get_args(OnConflict):
            raise OnefoldError(unknown("on_conflict", self.on_conflict, get_args(OnConflict)))

    def merge(self, fragments: list[Entity], summary: Summary) -> list[Entity]:
        """Make entities, using the fragments up. A fragment may be listed several times."""
        if self.unsign and "." in "".join(map(_id, fragments)):
            distinct = {id(fragment): fragment for fragment in fragments}
            for fragment in distinct.values():
                fragment["id"] = unsigned(fragment["id"])
        known, entities = schemata(), []
        for group in self._groups(fragments):
            entity = group[0]
            schema = self._fold(group, summary) if len(group) > 1 else known[entity["schema"]]
            if schema:
                self._finish(entity, schema, summary)
                is_id_first = next(iter(entity)) == "id"  # so that lines sort by id
                entities.append(entity if is_id_first else {"id": entity["id"], **entity})
        summary.read += len(fragments)
        summary.written += len(entities)
        return entities

    def _groups(self, fragments: list[Entity]) -> list[list[Entity]]:
        runs = [list(run) for _, run in groupby(fragments, _id)]
        if not self.scattered or len(set(map(_id, fragments))) == len(runs):
            return runs
        groups: dict[str, list[Entity]] = {}
        for run in runs:
            groups.setdefault(run[0]["id"], []).extend(run)
        return list(groups.values())

    def _fold(self, group: list[Entity], summary: Summary) -> EntitySchema | None:
        """Gather a group's values and context in its first fragment, and find its schema."""
        entity = group[0]
        properties = entity.pop("properties")
        for other in group:
            if "properties" in other:  # or it was listed before
                for name, values in other.pop("properties").items():
                    if (held := properties.setdefault(name, values)) != values:
                        held += values
        if sum(map(len, group)) > 2 * len(group):  # each has an id and a schema
            entity |= _context(group)
        entity["properties"] = properties
        return narrowest(frozenset(map(_schema_name, group))) or self._settle(group, summary)

    def _settle(self, group: list[Entity], summary: Summary) -> EntitySchema | None:
        """What becomes of an entity whose schemata exclude each other."""
        names, schema = set(map(_schema_name, group)), None
        entity_id, kinds = group[0]["id"], " and ".join(sorted(names))
        if self.on_conflict == "skip":
            summary.note("entity", f"skipped {{}} given as {kinds}", entity_id)
        elif self.on_conflict == "ancestor" and (schema := common_ancestor(names)):
            summary.note("entity", f"wrote {{}} given as {kinds} as {schema.name}", entity_id)
        else:
            summary.note_conflict(f"the entity {entity_id!r} is given as {kinds}")
        return schema

    def _finish(self, entity: Entity, schema: EntitySchema, summary: Summary) -> None:
        entity["schema"] = schema.name
        properties = entity["properties"]
        if not properties.keys() <= schema.properties.keys():
            for name in [name for name in properties if name not in schema.properties]:
                if count := len(set(properties.pop(name))):
                    what = f"dropped {{}} of {name!r}, which is no property of {schema.name}"
                    summary.note("value", f"{what}, from entities", entity["id"], count=count)
        if self.unsign:
            for name in filter(schema.references.__contains__, properties):
                properties[name] = list(map(unsigned, properties[name]))
        for values in properties.values():
            if len(values) > 1:
                values[:] = dict.fromkeys(values)
        if self.provenance:
            _settle_provenance(entity)


def _context(group: list[Entity]) -> Entity:
    """The other keys of several fragments."""
    context = {}
    for key in dict.fromkeys(chain.from_iterable(group)):
        if key not in _CORE:
            values = [fragment.get(key) for fragment in group]
            context[key] = _commonest(values) if key == "caption" else _union(values)
    return context


def _union(values: list[Any]) -> list[Any]:
    """The distinct items of lists and lone values, without nulls."""
    distinct = {
        item if type(item) is str else _spelt(item): item  # or `true` would pass for 1
        for value in values
        for item in (value if type(value) is list else (value,))
        if item is not None
    }
    return [*distinct.values()]


def _spelt(item: object) -> bytes:
    try:
        return orjson.dumps(item, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:  # nested too deeply, which writing the entity will report
        return b""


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
