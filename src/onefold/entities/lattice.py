"""FollowTheMoney's schemata, from a generated table so that merging needs no compiler."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import orjson

from onefold.errors import require

TABLE = Path(__file__).with_name("schemata.json")


@dataclass(frozen=True)
class EntityProperty:
    type: str
    range: str | None = None
    """The schema that a reference points to."""
    format: str | None = None
    stub: bool = False
    """The reverse side of another schema's reference."""


@dataclass(frozen=True, eq=False)
class EntitySchema:
    name: str
    lineage: frozenset[str]
    """Its own name, and those of its ancestors."""
    properties: Mapping[str, EntityProperty]
    references: frozenset[str]
    """The properties that hold ids."""
    plain_properties: frozenset[str]
    """All the others."""
    edge: tuple[str, str] | None
    """For a relationship, the properties that hold its source and its target."""
    directed: bool
    caption: tuple[str, ...]
    """The properties that can name an entity, the best first."""


@cache
def schemata() -> Mapping[str, EntitySchema]:
    """Every schema by name. Under `$FTM_MODEL_PATH` they come from the package itself."""
    custom = os.environ.get("FTM_MODEL_PATH")
    table = describe_model() if custom else orjson.loads(TABLE.read_bytes())

    @cache
    def build(name: str) -> EntitySchema:
        entry = table[name]
        parents = [build(parent) for parent in entry["extends"]]
        properties = {key: value for parent in parents for key, value in parent.properties.items()}
        properties |= {key: EntityProperty(**value) for key, value in entry["properties"].items()}
        edge = entry.get("edge")
        references = frozenset(key for key in properties if properties[key].type == "entity")
        return EntitySchema(
            name,
            lineage=frozenset([name]).union(*(parent.lineage for parent in parents)),
            properties=properties,
            references=references,
            plain_properties=frozenset(properties) - references,
            edge=edge and (edge["source"], edge["target"]),
            directed=bool(edge and edge["directed"]),
            caption=tuple(entry["caption"]),
        )

    return {name: build(name) for name in table}


def describe_model() -> dict[str, Any]:
    """The table's content, read from the followthemoney package."""
    model = require("followthemoney", "ftm").model
    return {schema.name: _describe(schema) for schema in sorted(model, key=lambda s: s.name)}


def _describe(schema: Any) -> dict[str, Any]:
    entry: dict[str, Any] = {"extends": sorted(parent.name for parent in schema.extends)}
    entry["caption"] = list(schema.caption)
    if schema.edge:
        ends = {"source": schema.edge_source, "target": schema.edge_target}
        entry["edge"] = {**ends, "directed": schema.edge_directed}
    entry["properties"] = {}
    for name, prop in sorted(schema.properties.items()):
        if {parent.get(name) for parent in schema.extends} - {None} != {prop}:
            traits = {
                "type": prop.type.name,
                "range": prop.range and prop.range.name,
                "format": prop.format,
                "stub": prop.stub,
            }
            entry["properties"][name] = {key: value for key, value in traits.items() if value}
    return entry


@cache
def narrowest(names: frozenset[str]) -> EntitySchema | None:
    """The one of these schemata that is a kind of all the others."""
    return next((s for s in map(schemata().__getitem__, names) if names <= s.lineage), None)


def common_ancestor(names: Collection[str]) -> EntitySchema | None:
    """The most specific schema that the conflicting ones among `names` all descend from."""
    lineages = [schemata()[name].lineage for name in names]
    leaves = [one for one in lineages if not any(one < other for other in lineages)]
    shared = [schemata()[name] for name in sorted(frozenset.intersection(*leaves))]
    return max(shared, key=lambda schema: len(schema.properties), default=None)
