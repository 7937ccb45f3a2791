"""From what a user names to the resources that are compared."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from onefold.discovery.reading.extracts import Extract, load_extract
from onefold.discovery.reading.folders import FilePattern, series_in, stem
from onefold.discovery.reading.headers import open_source
from onefold.engine import Engine
from onefold.errors import Fault, OnefoldError, SourceError, unknown
from onefold.files import StrPath
from onefold.manifest import Connector, Manifest, ManifestLike, VertexStep, load_manifest
from onefold.manifest.findings import Findings
from onefold.sources import (
    Connections,
    Input,
    OptionNeeded,
    Source,
    TableSource,
    as_source,
    connection_for,
    find_sources,
    is_remote,
    matching,
)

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


@dataclass(frozen=True)
class _Unread:
    name: str
    sources: Sequence[Source]
    pattern: FilePattern | None = None


def read_extracts(
    engine: Engine,
    given: Sequence[Input],
    only: Collection[str],
    connections: Connections,
    encodings: Mapping[str, str | None],
    progress: Callable[[str], object],
) -> list[Extract]:
    options = _options(encodings)
    try:
        found: list[_Unread] = []
        for place, item in enumerate(given, 1):
            if isinstance(item, Manifest) or _is_yaml(item):
                found += _bound(load_manifest(item), only, connections)
            elif isinstance(item, Mapping):
                found += [
                    _Unread(n, [_source(d, n, options, connections)]) for n, d in item.items()
                ]
            elif isinstance(item, str | os.PathLike) and Path(item).is_dir():
                found += _in_folder(engine, Path(item), options)
            else:
                name = _name(item, place)
                found.append(_Unread(name, [_source(item, name, options, connections)]))
        found = _told_apart(found)
        for name in set(only).difference(names := [each.name for each in found]):
            raise OnefoldError(unknown("resource", name, names))
        if len(found) > MAX_RESOURCES:
            raise OnefoldError(f"discovery compares at most {MAX_RESOURCES} resources at once")
        extracts = []
        for each in found:
            progress(f"Reading {each.name}")
            extracts.append(load_extract(engine, each.name, each.sources, each.pattern))
    except OptionNeeded as error:
        advice = (
            "discover takes --encoding NAME or --encoding FILE=NAME;"
            " for a connector's other options, give it a manifest."
        )
        raise SourceError(error.faults, advice) from error
    return extracts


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


def _bound(manifest: Manifest, only: Collection[str], connections: Connections) -> list[_Unread]:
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
        bound.append(_Unread(name, list(found.sources.values())))
    return bound


def _options(encodings: Mapping[str, str | None]) -> dict[Path | None, Connector]:
    """How to read each file or folder that has its own encoding, and under None all others."""
    findings, options = Findings(), dict[Path | None, Connector]()
    for place, encoding in {"": None, **encodings}.items():
        if place and not Path(place).exists():
            raise SourceError([Fault("an encoding is given for it, but it is not there", place)])
        path = Path(place).resolve() if place else None
        options[path] = findings.read(Connector, {"encoding": encoding})
    findings.refuse_if_any()
    return options


def _in_folder(
    engine: Engine, folder: Path, options: Mapping[Path | None, Connector]
) -> Iterator[_Unread]:
    """A series of files is one resource, unless they have different columns."""
    for name, pattern, files in series_in(folder):
        sources = [_source(file, str(file), options, {}) for file in files]
        first, *others = (open_source(engine, each).names for each in sources[:MAX_RESOURCES])
        if all(2 * len(matching(first, other)) > max(len(first), len(other)) for other in others):
            yield _Unread(name, sources, pattern)
        else:
            yield from (_Unread(stem(f), [s]) for f, s in zip(files, sources, strict=True))


def _name(item: Input, place: int) -> str:
    if isinstance(item, Table | Sheet):
        return item.name
    if is_remote(item):
        return stem(Path(urlsplit(item).path))
    return stem(Path(item)) if isinstance(item, str | os.PathLike) else f"frame{place}"


def _source(
    data: Input, name: str, options: Mapping[Path | None, Connector], connections: Connections
) -> Source:
    if isinstance(data, Table):
        label = ".".join(filter(None, (data.schema, data.name)))
        connector = Connector().but(table_name=data.name, schema_name=data.schema)
        return TableSource(label, connector, connection_for(label, None, connections))
    if isinstance(data, Sheet):
        return as_source(data.path, name, Connector().but(sheet=data.name))
    places = []
    if isinstance(data, str | os.PathLike):
        places = [Path(data).resolve(), *Path(data).resolve().parents]
    return as_source(data, name, next((options[p] for p in places if p in options), options[None]))


def _told_apart(found: list[_Unread]) -> list[_Unread]:
    """Number the resources that share a name, as `2023/sales.csv` and `2024/sales.csv` do."""
    uses = Counter(each.name for each in found)
    resources: dict[str, _Unread] = {}
    for each in found:
        numbered = (f"{each.name}_{number}" for number in range(1, 2 * len(found) + 1))
        free = (other for other in numbered if other not in uses and other not in resources)
        name = each.name if uses[each.name] == 1 else next(free)
        resources[name] = replace(each, name=name)
    return list(resources.values())
