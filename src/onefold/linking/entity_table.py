"""Merged entities in the engine."""

from __future__ import annotations

from pathlib import Path

from onefold.engine import Engine
from onefold.entities import schemata
from onefold.entities.relation import entity_relation
from onefold.linking.entity_keys import key_of
from onefold.linking.rules import property_types

_UNSTORED_TYPES = ("entity", "text", "html", "json")


class EntityTable:
    """The lines of a file, each with its `position` from 0."""

    def __init__(self, engine: Engine, lines: Path) -> None:
        self.engine = engine
        relation = entity_relation(lines, referents="VARCHAR[]")
        table = engine.table("entities", f"SELECT *, {key_of('id')} AS key FROM {relation}")
        self.rows = f"(SELECT rowid AS position, * FROM {table})"
        used = f"SELECT DISTINCT unnest(map_keys(properties)) FROM {table} ORDER BY 1"
        self.used = [name for (name,) in engine.rows(used)]
        kinds = f"SELECT DISTINCT schema FROM {table} ORDER BY 1"
        self.schemata = [schemata()[name] for (name,) in engine.rows(kinds)]
        self.heirs = engine.table("heirs", self._find_heirs())

    @property
    def properties(self) -> list[str]:
        """Those that occur, and that a graph should hold."""
        return [name for name in self.used if property_types().get(name) not in _UNSTORED_TYPES]

    def ids(self) -> str:
        return f"SELECT position, id, key, referents FROM {self.rows}"

    def references(self) -> str:
        """Each `target` that an entity refers to, and the keys of both."""
        pairs = [
            (schema.name, name)
            for schema in self.schemata
            for name in sorted(schema.references.intersection(self.used))
        ]
        known = self.engine.constants("known", [("", ""), *pairs], "schema", "property")
        return f"""
            WITH properties AS (
                SELECT position, key, schema, unnest(map_keys(properties)) AS property,
                    unnest(map_values(properties)) AS ids
                FROM {self.rows}),
            named AS (
                SELECT position, key, property, unnest(ids) AS target
                FROM properties SEMI JOIN {known} USING (schema, property))
            SELECT position, property, target, key AS source_key, {key_of("target")} AS target_key
            FROM named"""

    def _find_heirs(self) -> str:
        """Where an id of `referents` is met again, each entity that has it gets the same value.

        That is the first id of those that list it, so an entity with many referents has few values.
        """
        return f"""
            WITH listed AS (SELECT id, unnest(referents) AS former FROM {self.rows}),
            heirs AS (
                SELECT former, min(id) AS heir FROM listed WHERE former <> '' GROUP BY former),
            holders AS (FROM listed UNION ALL SELECT id, id FROM {self.rows}),
            met AS (SELECT id, heir FROM holders JOIN heirs USING (former) WHERE id <> heir),
            both_sides AS (FROM met UNION SELECT heir, heir FROM met)
            SELECT id, list({key_of("heir")} ORDER BY heir) AS heirs FROM both_sides GROUP BY id"""
