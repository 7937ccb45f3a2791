"""From what a user names to resources and their sources."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from onefold.errors import Fault, OnefoldError, SourceError, unknown
from onefold.files import StrPath
from onefold.manifest import Connector, Manifest, ManifestLike, VertexStep, load_manifest
from onefold.manifest.model import Findings
from onefold.sources import Connections, Input, Source, as_source, find_sources
from onefold.sources.database import TableSource
from onefold.sources.finding import connection_for

MAX_RESOURCES = 30


@dataclass(frozen=True)
class Table:
    """A table of the database that the connection names."""

    name: str
    schema: str | None = None


@dataclass(frozen=True)
class Sheet:
    """One sheet of a workbook."""

    path: StrPath
    name: str


def resources_of(
    given: Sequence[Input], only: Collection[str], connections: Connections, encoding: str | None
) -> dict[str, list[Source]]:
    """Each resource's sources, by its name."""
    findings = Findings()
    options = findings.read(Connector, {"encoding": encoding})
    findings.refuse_if_any()
    found: list[tuple[str, list[Source]]] = []
    for place, item in enumerate(given, 1):
        if isinstance(item, Manifest) or _is_yaml(item):
            found += _bound(load_manifest(item), only, connections)
            continue
        named = item.items() if isinstance(item, Mapping) else [(_name(item, place), item)]
        found += [(name, [_source(data, name, options, connections)]) for name, data in named]
    resources = _told_apart(found)
    for name in only:
        if name not in resources:
            raise OnefoldError(unknown("resource", name, resources))
    if len(resources) > MAX_RESOURCES:
        raise OnefoldError(f"discovery compares at most {MAX_RESOURCES} resources at once")
    return resources


def resources_making(manifest: ManifestLike, vertex: str) -> list[str]:
    """The resources that have a step which writes a vertex type."""
    loaded = load_manifest(manifest)
    if vertex not in loaded.vertices:
        raise OnefoldError(unknown("vertex type", vertex, loaded.vertices))
    return [
        name
        for name, resource in loaded.resources.items()
        if any(
            step.vertex == vertex and not step.lookup_only and not step.find
            for step in resource.pipeline
            if isinstance(step, VertexStep)
        )
    ]


def _is_yaml(item: Input) -> bool:
    return isinstance(item, str | os.PathLike) and Path(item).suffix.lower() in (".yaml", ".yml")


def _bound(
    manifest: Manifest, only: Collection[str], connections: Connections
) -> list[tuple[str, list[Source]]]:
    bound = []
    for name in only:
        if name not in manifest.resources:
            raise OnefoldError(unknown("resource", name, manifest.resources))
    for name, resource in manifest.resources.items():
        if only and name not in only:
            continue
        found = find_sources(manifest, resource, None, connections)
        if found.unmatched or not found.sources:
            reasons = [message for _, message in found.unmatched]
            raise SourceError(list(map(Fault, reasons or [f"resource {name!r} has no connector"])))
        bound.append((name, list(found.sources.values())))
    return bound


def _name(item: Input, place: int) -> str:
    if isinstance(item, Table | Sheet):
        return item.name
    if isinstance(item, str | os.PathLike):
        path = Path(item)
        return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    return f"frame{place}"


def _source(data: Input, name: str, options: Connector, connections: Connections) -> Source:
    if isinstance(data, Table):
        label = ".".join(filter(None, (data.schema, data.name)))
        connector = Connector().but(table_name=data.name, schema_name=data.schema)
        return TableSource(label, connector, connection_for(label, None, connections))
    if isinstance(data, Sheet):
        return as_source(data.path, name, Connector().but(sheet=data.name))
    return as_source(data, name, options)


def _told_apart(found: list[tuple[str, list[Source]]]) -> dict[str, list[Source]]:
    """Number the resources that share a name, as `2023/sales.csv` and `2024/sales.csv` do."""
    uses = Counter(name for name, _ in found)
    resources: dict[str, list[Source]] = {}
    for name, sources in found:
        numbered = (f"{name}_{number}" for number in range(1, 2 * len(found) + 1))
        free = (other for other in numbered if other not in uses and other not in resources)
        resources[name if uses[name] == 1 else next(free)] = sources
    return resources
