"""What discovery proposes, and the manifests that follow from it."""

from __future__ import annotations

import dataclasses
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onefold.discovery.findings import Alignment, Columns, Evidence, Strategy
from onefold.discovery.modelling.grouping import Blueprint
from onefold.discovery.writing.drafting import draft_manifest
from onefold.discovery.writing.patching import patch_manifest
from onefold.errors import ManifestError, OnefoldError
from onefold.files import StrPath, writing_to
from onefold.manifest import Manifest, dump_manifest, load_manifest


@dataclass(frozen=True)
class Proposal:
    strategy: Strategy
    identity: list[str]
    """The fields of the vertex that identify it."""
    confidence: float
    evidence: Evidence
    key: list[Columns] = field(default_factory=list)
    """For a natural or composite key, each part's column in each resource."""
    alignments: list[Alignment] = field(default_factory=list)
    field_maps: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each resource, the property that each column fills."""
    linked_funnel: dict[str, Any] | None = None
    """Offered where another key covers rows that lack the first, or people recur in the rows."""
    warnings: list[str] = field(default_factory=list)
    _proposed: Blueprint | None = field(default=None, repr=False, compare=False)
    _linked: Blueprint | None = field(default=None, repr=False, compare=False)

    def to_data(self) -> dict[str, Any]:
        """What `--json` prints."""
        data = dataclasses.asdict(dataclasses.replace(self, _proposed=None, _linked=None))
        del data["_proposed"], data["_linked"]
        return data

    def manifest(
        self, vertex: str | None = None, *, folder: StrPath = ".", linked: bool = False
    ) -> Manifest:
        """A complete manifest, with paths relative to `folder`. Frames need `inputs` at ingest."""
        return draft_manifest(self._viable(linked), vertex, Path(folder))

    def write(
        self, path: StrPath, vertex: str | None = None, *, linked: bool = False, force: bool = False
    ) -> None:
        """Write `manifest` to a file. It takes `force` to replace one that says something else."""
        path = Path(path)
        replaced = None
        if path.is_file():
            with suppress(ManifestError):
                replaced = load_manifest(path)
        manifest = draft_manifest(self._viable(linked), vertex, path.parent, replaced)
        content = dump_manifest(manifest).encode()
        if path.is_file() and not force and path.read_bytes() not in (content, b""):
            raise OnefoldError(f"{path} exists; replace it with --force, or patch it with --apply")
        with writing_to(path) as file:
            file.write(content)

    def apply(self, manifest: StrPath, vertex: str, *, linked: bool = False) -> str:
        """Give a vertex of a manifest file this identity, and return the unified difference."""
        things = self._viable(linked).things
        if len(things) > 1:
            raise OnefoldError("these resources describe different things; use --write")
        return patch_manifest(Path(manifest), vertex, things[0])

    def _viable(self, linked: bool) -> Blueprint:
        if not self._proposed:
            raise OnefoldError(f"there is no viable identity to write: {self.evidence.reason}")
        if linked and not self.linked_funnel:
            raise OnefoldError("no linked funnel is offered here; leave out --linked")
        return self._linked if linked and self._linked else self._proposed
