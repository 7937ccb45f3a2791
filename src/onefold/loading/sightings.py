"""Find each resource's sources, and note their state before anything is read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from onefold.errors import Fault, OnefoldError, SourceError, unknown
from onefold.loading.reading import Reading
from onefold.manifest import Connector, Manifest
from onefold.mapping.fields import digest
from onefold.mapping.plan import Plan
from onefold.mapping.user_functions import UserFunctions
from onefold.sources import FrameSource, Input, Source, find_sources, would_find
from onefold.store import Content, Origin

# These keys of a connector have no effect on the fragments that a file gives.
_LOCATING = {"name", "resource_name", "regex", "sub_path", "rotated", "description", "semantics"}


class Sighting(msgspec.Struct, frozen=True, eq=False, dict=True):
    """A source as this run found it. The fields mean what they do in an `Origin`."""

    source: Source
    resource: str
    mapping: str
    stamp: str | None
    size: int | None
    is_frame: bool
    is_input: bool

    @cached_property
    def digest_and_size(self) -> tuple[str | None, int | None]:
        return self.source.digest_and_size()

    @property
    def digest(self) -> str | None:
        return self.digest_and_size[0]

    def holds(self, origin: Origin) -> bool:
        """Whether its content is the origin's. The file is read only if nothing cheaper tells."""
        if self.stamp is None or origin.digest is None:
            return False
        if self.stamp == origin.stamp:
            return True
        if None not in (self.size, origin.size) and self.size != origin.size:
            return False
        return self.digest == origin.digest

    def as_origin(self, number: int, content: Content, same: Origin | None = None) -> Origin:
        """`same` is an origin with its content, which spares reading it."""
        content_digest, size = (same.digest, same.size) if same else self.digest_and_size
        return Origin(
            number,
            self.resource,
            self.source.name,
            self.stamp,
            content_digest,
            self.mapping,
            content,
            is_frame=self.is_frame,
            is_input=self.is_input,
            is_rotated=self.source.options.rotated and not self.is_frame,
            size=size or self.size,
        )


def find_all(
    manifest: Manifest, reading: Reading, stored: Mapping[str, Sequence[Origin]]
) -> dict[str, list[Source]]:
    """Each resource's sources. A connector must find some, unless it did so before."""
    for name in reading.inputs:
        if name not in manifest.resources:
            raise OnefoldError(unknown("resource", name, manifest.resources))
    sources, faults = {}, []
    for name, resource in manifest.resources.items():
        found = find_sources(manifest, resource, reading.inputs.get(name), reading.connections)
        sources[name] = list(found.sources.values())
        faults += [
            Fault(message)
            for connector, message in found.unmatched
            if not any(
                would_find(connector, origin.source, manifest.folder)
                for origin in stored.get(name, ())
            )
        ]
    if faults:
        raise SourceError(faults)
    if not any(sources.values()) and not any(stored.values()):
        raise OnefoldError(
            "there is nothing to read; add 'bindings' to the manifest, "
            "or pass --input RESOURCE=FILE"
        )
    return sources


def files_of(connector: Connector, origins: Iterable[Origin], folder: Path) -> list[Origin]:
    """The stored files of a connector. Inputs that have none are taken to belong together."""
    files = [origin for origin in origins if origin.is_file]
    if connector.regex is None:
        return [origin for origin in files if origin.is_input and not connector.table_name]
    return [origin for origin in files if would_find(connector, origin.source, folder)]


def sight(
    sources: Sequence[Source], plan: Plan, functions: UserFunctions, given: Input | None
) -> list[Sighting]:
    """`given` is what the caller passed in place of the resource's connectors, if anything."""
    code = [functions.fingerprint(module) for module in sorted(plan.modules)]
    mappings = {}
    for key, options in {id(source.options): source.options for source in sources}.items():
        stated = {name: value for name, value in options.stated().items() if name not in _LOCATING}
        mappings[key] = f"{plan.fingerprint}:{digest((code, stated))}"
    return [
        Sighting(
            source,
            plan.resource.name,
            mappings[id(source.options)],
            source.stamp(),
            source.size(),
            is_frame=isinstance(source, FrameSource) or isinstance(given, Mapping),
            is_input=given is not None,
        )
        for source in sources
    ]
