"""The manifest as a whole."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar, Literal

import msgspec

from onefold.manifest.bindings import Bindings
from onefold.manifest.findings import Findings
from onefold.manifest.model import Model
from onefold.manifest.pipeline import Call, NamedTransform, OnAmbiguous, Resource
from onefold.manifest.schema import Edge, EdgeConfig, Schema, Vertex
from onefold.manifest.values import Free


class IngestionModel(Model):
    edges_on_duplicate: Literal["ignore", "upsert"] = "ignore"
    endpoints_on_ambiguous: OnAmbiguous = "skip"
    transforms: tuple[NamedTransform, ...] = ()
    resources: tuple[Resource, ...] = ()

    def resolved(self, call: Call) -> Call:
        """A call, completed from the named transform that it uses."""
        named = next((entry for entry in self.transforms if entry.name == call.use), None)
        if named is None:
            return call
        unset = [key for key in Call.by_key() if getattr(call, key) in (None, (), {})]
        if call.input or call.input_groups:  # either replaces the other
            unset = [key for key in unset if key not in ("input", "input_groups")]
        return call.but(**{key: getattr(named, key) for key in unset})


class Manifest(Model):
    """A graph's schema, how records map onto it, and where they come from."""

    spellings: ClassVar = {"graph_schema": "schema"}

    metadata: Free = None
    schema_: Schema = msgspec.field(default=Schema(), name="schema")
    ingestion_model: IngestionModel = IngestionModel()
    bindings: Bindings = Bindings()

    _folder: Path = Path()

    @classmethod
    def from_data(cls, data: Any) -> Manifest:
        """What `to_data` gave, as a store keeps it. `load_manifest` checks more."""
        findings = Findings()
        manifest = findings.read(cls, data)
        findings.refuse_if_any()
        return manifest

    @property
    def folder(self) -> Path:
        """What connectors' paths are relative to: the folder that the manifest was read from."""
        return self._folder

    def in_folder(self, folder: Path) -> Manifest:
        return self.but(_folder=folder)

    @property
    def name(self) -> str | None:
        return self.schema_.metadata.name if self.schema_.metadata else None

    @property
    def vertices(self) -> dict[str, Vertex]:
        """Vertex types by name. Each use builds the dict, so keep it across a loop."""
        return {vertex.name: vertex for vertex in self.schema_.graph.vertex_config.vertices}

    @property
    def edge_config(self) -> EdgeConfig:
        return self.schema_.graph.edge_config

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self.edge_config.edges

    @property
    def resources(self) -> dict[str, Resource]:
        """Resources by name, in the order that they fold in."""
        return {resource.name: resource for resource in self.ingestion_model.resources}
