"""From connectors and inputs to the sources that they name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from onefold.errors import Fault, SourceError, listing
from onefold.manifest import Connector, Manifest, Resource
from onefold.passwords import shown_uri
from onefold.sources.database import TableSource
from onefold.sources.files import FileSource
from onefold.sources.folders import files_in, fits, has_data_name, relative_name
from onefold.sources.frames import FrameSource
from onefold.sources.reader import Source, refusal
from onefold.sources.remote import could_list, is_remote, name_of, remote_files

Input = Any
"""A file, a folder, an address, a data frame or a list of dicts; a list of the first three; or a
dict of frames by name."""
Connections = Mapping[str, str]
"""Database URIs by `conn_proxy` name. The name "" serves tables that have no other."""


class FoundSources(msgspec.Struct):
    sources: dict[str, Source] = msgspec.field(default_factory=dict)
    unmatched: list[tuple[Connector, str]] = msgspec.field(default_factory=list)
    """Connectors that found no file, each with a message that says what is there instead."""

    def add(self, name: str, source: Source) -> None:
        """A file that is found twice is read once."""
        first = self.sources.setdefault(name, source)
        if getattr(first, "address", None) != getattr(source, "address", None):
            problem = "two addresses of one resource differ only in their query or their user"
            raise refusal(source, f"{problem}; give each a resource of its own")


def as_source(data: Any, name: str, options: Connector | None = None) -> Source:
    """A file, its address, a data frame or a list of dicts as a source."""
    options = options or Connector()
    if not isinstance(data, str | os.PathLike):
        return FrameSource(name, options, data)
    if is_remote(data):
        if len(files := remote_files(str(data), options)) != 1:
            raise SourceError([Fault("there is no such file", shown_uri(str(data)))])
        return files[0]
    if not Path(data).is_file():
        problem = "is not a regular file" if Path(data).exists() else "there is no such file"
        raise SourceError([Fault(problem, str(data))])
    return FileSource(name, options, Path(data))


def find_sources(
    manifest: Manifest, resource: Resource, given: Input | None, connections: Connections
) -> FoundSources:
    """A resource's sources by name: those that are given, else those of its connectors."""
    connectors = [
        connector.but(encoding=connector.encoding or resource.encoding)
        for connector in manifest.bindings.connectors_of(resource.name)
    ]
    found = FoundSources()
    if given is not None:
        usual = Connector(encoding=resource.encoding)
        for name, source in _given(given, manifest.folder, connectors):
            found.add(name, replace(source, options=_options_for(name, connectors) or usual))
        return found
    for connector in connectors:
        if connector.table_name:
            name = ".".join(filter(None, (connector.schema_name, connector.table_name)))
            proxy = manifest.bindings.connection_of(connector)
            uri = connection_for(name, proxy, connections)
            name = f"{proxy}/{name}" if proxy else name
            found.sources[name] = TableSource(name, connector, uri)
            continue
        present = _files_of(connector, manifest.folder)
        matched = [source for source in present if _takes(connector, source.name)]
        for source in matched:
            found.add(source.name, source)
        if not matched:
            message = _no_match(connector, manifest.folder, present)
            found.unmatched.append((connector, f"resource {resource.name!r}: {message}"))
    return found


def would_find(connector: Connector, name: str, folder: Path) -> bool:
    """Whether a connector would find the source of this name, if it were there."""
    if is_remote(connector.sub_path):
        return could_list(connector.sub_path, name) and _takes(connector, name)
    pattern = Path(relative_name(folder / connector.sub_path, folder)).parts
    return fits(Path(name).parent.parts, pattern) and _takes(connector, name)


def connection_for(table: str, proxy: str | None, connections: Connections) -> str:
    variable = "ONEFOLD_CONNECTION"
    own = f"{variable}_{re.sub(r'[^A-Z0-9]', '_', proxy.upper())}" if proxy else variable
    choices = (
        connections.get(proxy or ""),
        os.environ.get(own),
        connections.get(""),
        os.environ.get(variable),
    )
    if uri := next(filter(None, choices), None):
        return uri
    option = f"--connection {proxy}=URI" if proxy else "--connection URI"
    raise SourceError([Fault(f"this table needs a connection; pass {option} or set ${own}", table)])


def _no_match(connector: Connector, base: Path, present: Sequence[Source]) -> str:
    place = connector.sub_path
    folder = shown_uri(place) if is_remote(place) else base / place
    if present:
        there = f"it holds {listing((source.name.rpartition('/')[2] for source in present), 5)}"
    elif isinstance(folder, Path) and folder.is_file():
        there = "that is a file, and 'sub_path' names the folder that holds it"
    elif isinstance(folder, Path) and files_in(folder, "**"):
        there = f"it holds only folders, which 'sub_path: {Path(place, '**').as_posix()}' reads"
    else:
        there = "it is empty or missing"
    return f"no file in the folder '{folder}' matches '{connector.regex}'; {there}"


def _takes(connector: Connector, name: str) -> bool:
    return bool(re.search(connector.regex or "", name.rpartition("/")[2]))


def _files_of(connector: Connector, folder: Path) -> Sequence[Source]:
    if is_remote(connector.sub_path):
        return remote_files(connector.sub_path, connector)
    return _local(files_in(folder, connector.sub_path), connector, folder)


def _local(files: Sequence[Path], options: Connector, folder: Path) -> list[FileSource]:
    prefix_of = cache(lambda parent: relative_name(parent, folder) + "/")
    names = ((prefix_of(file.parent) + file.name).removeprefix("./") for file in files)
    return [FileSource(name, options, file) for name, file in zip(names, files, strict=True)]


def _given(
    given: Input, folder: Path, connectors: Sequence[Connector]
) -> Iterator[tuple[str, Source]]:
    if isinstance(given, Mapping):
        yield from ((str(name), as_source(data, str(name))) for name, data in given.items())
        return
    places = given if isinstance(given, list | tuple) and given else [given]
    if not all(isinstance(place, str | os.PathLike) for place in places):
        yield "frame", as_source(given, "frame")
        return
    for place in places:
        yield from ((source.name, source) for source in _at(place, folder, connectors))


def _at(place: Any, folder: Path, connectors: Sequence[Connector]) -> Sequence[Source]:
    """A file; or those below a folder that a connector would take, else all its data files."""
    files: Sequence[Source]
    if is_remote(place):
        files = remote_files(place, Connector(), is_deep=True)
        if [file.name for file in files] == [name_of(place)]:
            return files
    elif Path(place).is_dir():
        files = _local(files_in(Path(place), "**"), Connector(), folder)
    else:
        return [as_source(place, relative_name(Path(place), folder))]
    patterns = [connector for connector in connectors if connector.regex]
    taken = [file for file in files if any(_takes(each, file.name) for each in patterns)]
    if chosen := taken or [file for file in files if has_data_name(file.name)]:
        return chosen
    shown = shown_uri(place) if is_remote(place) else str(place)
    raise SourceError([Fault("there is no file here whose name tells its format", shown)])


def _options_for(name: str, connectors: list[Connector]) -> Connector | None:
    """An input is read like the files that it stands in for."""
    files = [connector for connector in connectors if connector.regex is not None]
    matching = [connector for connector in files if _takes(connector, name)]
    return matching[0] if matching else files[0] if len(files) == 1 else None
