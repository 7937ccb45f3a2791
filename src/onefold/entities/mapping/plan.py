"""What a checked mapping asks for, as plain data that a worker process loads quickly."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class PropertyPlan:
    name: str
    type: str
    required: bool = False
    target: str | None = None
    """The entity of the same row that it refers to."""
    literals: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    template: tuple[str, ...] | None = None
    """The texts before, between and after the columns."""
    join: str | None = None
    split: str | None = None
    format: str | None = None
    fuzzy: bool = False


@dataclass(frozen=True)
class EntityPlan:
    name: str
    schema: str
    keys: tuple[str, ...]
    seed: str | None
    """What is hashed before the keys; None where the one key is the id itself."""
    properties: tuple[PropertyPlan, ...]


@dataclass(frozen=True)
class FilterPlan:
    column: str
    values: frozenset[str | None]
    keep: bool


@dataclass(frozen=True)
class QueryPlan:
    dataset: str
    filters: tuple[FilterPlan, ...]
    entities: tuple[EntityPlan, ...]
    """Each after those that it refers to."""

    @property
    def columns(self) -> list[str]:
        names = [condition.column for condition in self.filters]
        for entity in self.entities:
            names += entity.keys
            names += (column for prop in entity.properties for column in prop.columns)
        return list(dict.fromkeys(names))
