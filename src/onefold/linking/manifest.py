"""Entities and rules as an ordinary manifest, so that they link as any graph's records do.

The funnel starts with the entity's id, which keys every record. So all other branches can only
join, or forbid a join. The next branches forbid those that would leave no valid schema.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from onefold.entities import schemata
from onefold.linking.rules import NAME_KEY, REFERENTS, number_fields, property_types
from onefold.manifest import Branch
from onefold.manifest.schema import FUNNEL_PLACEHOLDERS

TYPE = "entity"
ENTITIES = "entities"
REFERENCES = "references"
_NO_LIMIT = 2**62


@cache
def descent(name: str) -> tuple[str, ...]:
    """One line of ancestors that ends in a schema, such as Thing, LegalEntity, Person.

    Schemata that agree wherever both lines have a name are kinds of one another.
    """
    ancestors = [schemata()[other] for other in sorted(schemata()[name].lineage - {name})]
    if not ancestors:
        return (name,)
    parent = max(ancestors, key=lambda schema: (len(schema.lineage), len(schema.properties)))
    return (*descent(parent.name), name)


def schema_fields() -> list[str]:
    """A field for each place in the longest line of ancestors."""
    return [f"schema_{depth + 1}" for depth in range(max(map(len, map(descent, schemata()))))]


def funnel(rules: Sequence[Branch]) -> list[Branch]:
    return [
        Branch(id="id", fields=("id",), limit=_NO_LIMIT),
        *(Branch(id=field, fields=(field,)) for field in schema_fields()),
        *map(_with_placeholders, rules),
    ]


def _with_placeholders(rule: Branch) -> Branch:
    """The vertex has none, for an entity may well have the id `none`."""
    ignored = rule.ignore
    if not number_fields().union([NAME_KEY, REFERENTS]).issuperset(rule.fields):
        ignored += FUNNEL_PLACEHOLDERS  # the others need none, which is quicker
    if any(property_types().get(field) == "identifier" for field in rule.fields):
        as_compared = (re.sub(r"[\s.-]", "", text) for text in ignored)
        ignored += tuple(text for text in as_compared if text.strip("*"))
    return rule.but(ignore=tuple(dict.fromkeys(ignored)))


def _declared(branches: Sequence[Branch], properties: Sequence[str]) -> list[dict[str, Any]]:
    """What we derive says nothing of its own about who is who, so `match` must not compare it."""
    fields = dict.fromkeys(field for branch in branches for field in branch.fields)
    derived = {"label": "first", "schema": "all"}
    derived |= {field: "all" for field in fields if field not in property_types()}
    return [
        *({"name": n, "keep": keep, "semantics": {"match": False}} for n, keep in derived.items()),
        *({"name": name, "keep": "all"} for name in properties),
    ]


def manifest_for(branches: Sequence[Branch], properties: Sequence[str] | None) -> dict[str, Any]:
    """With `properties`, a graph to keep: it has those, and an edge for each reference."""
    vertex: dict[str, Any] = {
        "name": TYPE,
        "identity": ["vertex"],
        "identity_funnel": {"branches": [branch.to_data() for branch in branches]},
        "placeholders": [],
    }
    resources: list[dict[str, Any]] = [
        {"name": ENTITIES, "primary_key": ["record"], "pipeline": [{"vertex": TYPE}]}
    ]
    edges = []
    if properties is not None:
        vertex["properties"] = _declared(branches, properties)
        edges.append({"source": TYPE, "target": TYPE})
        ends = [
            {"vertex": TYPE, "role": end, "from": {"id": f"{end}_key"}, "lookup_only": True}
            for end in ("source", "target")
        ]
        edge = {"source_role": "source", "target_role": "target", "relation_field": "property"}
        resources.append({"name": REFERENCES, "pipeline": [*ends, {"edge": edge}]})
    graph = {"vertex_config": {"vertices": [vertex]}, "edge_config": {"edges": edges}}
    return {
        "schema": {"metadata": {"name": "followthemoney"}, "graph": graph},
        "ingestion_model": {"resources": resources},
    }
