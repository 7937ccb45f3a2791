"""YAML to validated, frozen models and back."""

from onefold.manifest.bindings import Bindings, Connector
from onefold.manifest.manifest import IngestionModel, Manifest
from onefold.manifest.pipeline import (
    Call,
    DescendStep,
    EdgeStep,
    Resource,
    RouterStep,
    Step,
    TransformStep,
    VertexStep,
)
from onefold.manifest.reading import ManifestLike, dump_manifest, load_manifest
from onefold.manifest.schema import Branch, Edge, Property, Vertex

__all__ = [
    "Bindings",
    "Branch",
    "Call",
    "Connector",
    "DescendStep",
    "Edge",
    "EdgeStep",
    "IngestionModel",
    "Manifest",
    "ManifestLike",
    "Property",
    "Resource",
    "RouterStep",
    "Step",
    "TransformStep",
    "Vertex",
    "VertexStep",
    "dump_manifest",
    "load_manifest",
]
