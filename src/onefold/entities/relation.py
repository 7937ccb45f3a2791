"""A file of merged entities, as the engine reads it."""

from __future__ import annotations

from pathlib import Path

from onefold.engine.sql import coalesce, literal, paths
from onefold.entities.lattice import EntitySchema

_COLUMNS = {
    "id": "VARCHAR",
    "schema": "VARCHAR",
    "caption": "VARCHAR",
    "properties": "MAP(VARCHAR, VARCHAR[])",
}


def entity_relation(lines: Path, **context: str) -> str:
    """The `id`, `schema`, `caption` and `properties` of each line, and `context` of these types."""
    with lines.open("rb") as file:
        longest = max(map(len, file), default=0)
    columns = ", ".join(f"{name}: {literal(type)}" for name, type in (_COLUMNS | context).items())
    return (
        f"read_json({paths([lines])}, format = 'newline_delimited', columns = {{{columns}}},"
        f" maximum_object_size = {max(longest, 2**20)}, hive_partitioning = false)"
    )


def label_of(schema: EntitySchema) -> str:
    """What to call an entity: its caption, else the first value that can name it, else its kind."""
    texts = ["caption", *(f"properties[{literal(name)}][1]" for name in schema.caption)]
    return coalesce([*(f"nullif({text}, '')" for text in texts), literal(schema.name)])
