"""A mapping file as validated models."""

# Models are frozen, so they can share a default.
# ruff: noqa: RUF012

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import msgspec

from onefold.errors import Fault, ManifestError, nearest
from onefold.manifest.document import Located, Spelt, read_yaml
from onefold.manifest.model import Model
from onefold.manifest.values import LISTED, NOT_EMPTY, Before, Name, Names, listed

MAX_INCLUDES = 1000


def _as_ftm_spells_it(value: Any) -> Any:
    if isinstance(value, Spelt) and str(value.value) != value:
        raise ValueError(f"ftm would not hash {value} as it is written; put it in quotes")
    return value


Literals = Annotated[tuple[str, ...], LISTED]
Filter = Annotated[tuple[Any, ...], Before(lambda value: listed(value) or [None])]


class PropertyMapping(Model):
    column: Names = ()
    columns: Names = ()
    literal: Literals = ()
    literals: Literals = ()
    template: str | None = None
    entity: Name | None = None
    join: str | None = None
    split: Name | None = None
    format: Name | None = None
    fuzzy: bool = False
    required: bool = False


class EntityMapping(Model):
    schema_name: Name = msgspec.field(name="schema")
    key: Names = ()
    keys: Names = ()
    key_literal: Annotated[str, Before(_as_ftm_spells_it)] = ""
    id_column: Name | None = None
    properties: dict[str, PropertyMapping] = {}


class TableMapping(Model):
    table: Name
    alias: Name | None = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"table": data} if isinstance(data, str) else data


class Join(Model):
    left: Name
    right: Name


Tables = Annotated[tuple[TableMapping, ...], LISTED]


class Query(Model):
    entities: Annotated[dict[str, EntityMapping], NOT_EMPTY]
    filters: dict[str, Filter] = {}
    filters_not: dict[str, Filter] = {}
    csv_url: Names = ()
    csv_urls: Names = ()
    database: Name | None = None
    table: Tables = ()
    tables: Tables = ()
    joins: Annotated[tuple[Join, ...], LISTED] = ()


Queries = Annotated[tuple[Query, ...], LISTED]


class DatasetMapping(Model):
    query: Queries = ()
    queries: Queries = ()

    @classmethod
    def expand(cls, data: Any) -> Any:
        # Other tools keep a title and the like here. A misspelt `queries` is still refused.
        if not isinstance(data, Located):
            return data
        return data.like({key: data[key] for key in data if nearest(key, ["query", "queries"])})


def read_with_includes(path: Path) -> tuple[Any, list[Path]]:
    """A file's data, and all the files read. An `include` is laid over the mapping that has it."""
    files: list[Path] = []

    def read(file: Path, parents: tuple[Path, ...]) -> Any:
        files.append(file)
        if file.resolve() in parents:
            raise ManifestError([Fault("includes itself", str(file))])
        if len(files) > MAX_INCLUDES:
            raise ManifestError([Fault(f"is past the limit of {MAX_INCLUDES} includes", str(file))])
        return resolve(read_yaml(file), file.parent, (*parents, file.resolve()))

    def resolve(data: Any, folder: Path, parents: tuple[Path, ...]) -> Any:
        if isinstance(data, list):
            return [resolve(item, folder, parents) for item in data]
        if not isinstance(data, Located):
            return data
        own = {key: resolve(data[key], folder, parents) for key in data if key != "include"}
        for name in listed(data.get("include")) or ():
            is_path = isinstance(name, str) and "\0" not in name
            included = read(folder / name, parents) if is_path else None
            if not isinstance(included, dict):
                problem = "'include' must name a YAML file that holds a mapping"
                raise ManifestError([data.fault(problem, "include")])
            own |= included
        return data.like(own)

    try:
        return read(path, ()), files
    except RecursionError:
        raise ManifestError([Fault("its includes are nested too deeply", str(path))]) from None
