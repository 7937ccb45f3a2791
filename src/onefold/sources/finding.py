"""From connectors and inputs to the sources that they name."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onefold.errors import Fault, SourceError, listing
from onefold.manifest import Connector, Manifest, Resource
from onefold.sources.database import TableSource
from onefold.sources.files import FileSource
from onefold.sources.frames import FrameSource
from onefold.sources.reader import Source

Input = Any
"""A path, a data frame or a list of dicts; a list of paths; or a dict of frames by name."""
Connections = Mapping[str, str]
"""Database URIs by `conn_proxy` name. The name "" serves tables that have no other."""


@dataclass
class Found:
    sources: dict[str, Source] = field(default_factory=dict)
    unmatched: list[tuple[Connector, str]] = field(default_factory=list)
    """Connectors that found no file, each with a message that says what is there instead."""


def as_source(data: Any, name: str, options: Connector | None = None) -> Source:
    """A path, a data frame or a list of dicts as a source."""
    options = options or Connector()
    if not isinstance(data, str | os.PathLike):
        return FrameSource(name, options, data)
    if not Path(data).is_file():
        problem = "is not a regular file" if Path(data).exists() else "there is no such file"
        raise SourceError([Fault(problem, str(data))])
    return FileSource(name, options, Path(data))


def find_sources(
    manifest: Manifest, resource: Resource, given: Input | None, connections: Connections
) -> Found:
    """A resource's sources by name: those that are given, else those of its connectors."""
    connectors = [
        connector.but(encoding=connector.encoding or resource.encoding)
        for connector in manifest.bindings.connectors_of(resource.name)
    ]
    found = Found()
    if given is not None:
        for name, data in _named(given, manifest.folder).items():
            options = _options_for(name, connectors) or Connector(encoding=resource.encoding)
            found.sources[name] = as_source(data, name, options)
        return found
    for connector in connectors:
        if connector.table_name:
            name = ".".join(filter(None, (connector.schema_name, connector.table_name)))
            proxy = manifest.bindings.connection_of(connector)
            uri = connection_for(name, proxy, connections)
            name = f"{proxy}/{name}" if proxy else name
            found.sources[name] = TableSource(name, connector, uri)
            continue
        folder = manifest.folder / connector.sub_path
        present = (
            sorted(e.name for e in os.scandir(folder) if e.is_file()) if folder.is_dir() else []
        )
        # Spreadsheets and macOS leave such companions beside a file.
        present = [name for name in present if not name.startswith(("~$", ".~lock.", "._"))]
        matched = [name for name in present if re.search(connector.regex or "", name)]
        prefix = relative_name(folder, manifest.folder)
        for name in matched:
            relative = name if prefix == "." else f"{prefix}/{name}"
            found.sources.setdefault(relative, FileSource(relative, connector, folder / name))
        if not matched:
            there = f"it holds {listing(present, 5)}" if present else "it is empty or missing"
            message = f"no file in the folder '{folder}' matches '{connector.regex}'; {there}"
            found.unmatched.append((connector, f"resource {resource.name!r}: {message}"))
    return found


def would_find(connector: Connector, name: str, folder: Path) -> bool:
    """Whether a connector would find the source of this name, if it were there."""
    parent, _, file = name.rpartition("/")
    same_folder = (parent or ".") == relative_name(folder / connector.sub_path, folder)
    return same_folder and bool(re.search(connector.regex or "", file))


def relative_name(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # another drive
        return path.absolute().as_posix()


def _named(given: Input, folder: Path) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(name): data for name, data in given.items()}
    paths = given if isinstance(given, list | tuple) and given else [given]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        return {relative_name(Path(path), folder): path for path in paths}
    return {"frame": given}


def _options_for(name: str, connectors: list[Connector]) -> Connector | None:
    """An input is read like the files that it stands in for."""
    files = [connector for connector in connectors if connector.regex is not None]
    matching = [c for c in files if re.search(c.regex or "", name.rpartition("/")[2])]
    return matching[0] if matching else files[0] if len(files) == 1 else None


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
