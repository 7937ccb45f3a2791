"""YAML to validated, frozen models and back.

Besides these names, others may use `changes` to compare two manifests, `json_schema`, and
`document`, `findings`, `model` and `values` to read and write YAML files of their own.
"""

from onefold.manifest.bindings import Bindings, Connector, text_encoding
from onefold.manifest.filters import Filter
from onefold.manifest.manifest import IngestionModel, Manifest
from onefold.manifest.patterns import case_folded, exact_pattern
from onefold.manifest.pipeline import (
    NO_FIELD,
    Call,
    Condition,
    DescendStep,
    EdgeSelector,
    EdgeStep,
    NamedTransform,
    OnAmbiguous,
    Resource,
    RouterStep,
    Step,
    TransformStep,
    VertexStep,
    Weight,
    When,
    walk,
)
from onefold.manifest.reading import ManifestLike, dump_manifest, load_manifest
from onefold.manifest.schema import (
    FUNNEL_PLACEHOLDERS,
    GENERAL_PLACEHOLDERS,
    Branch,
    Edge,
    EdgeConfig,
    Funnel,
    GraphSchema,
    Keep,
    Metadata,
    Property,
    PropertyType,
    Schema,
    SecondaryIdentity,
    Vertex,
    VertexConfig,
)

__all__ = [
    "FUNNEL_PLACEHOLDERS",
    "GENERAL_PLACEHOLDERS",
    "NO_FIELD",
    "Bindings",
    "Branch",
    "Call",
    "Condition",
    "Connector",
    "DescendStep",
    "Edge",
    "EdgeConfig",
    "EdgeSelector",
    "EdgeStep",
    "Filter",
    "Funnel",
    "GraphSchema",
    "IngestionModel",
    "Keep",
    "Manifest",
    "ManifestLike",
    "Metadata",
    "NamedTransform",
    "OnAmbiguous",
    "Property",
    "PropertyType",
    "Resource",
    "RouterStep",
    "Schema",
    "SecondaryIdentity",
    "Step",
    "TransformStep",
    "Vertex",
    "VertexConfig",
    "VertexStep",
    "Weight",
    "When",
    "case_folded",
    "dump_manifest",
    "exact_pattern",
    "load_manifest",
    "text_encoding",
    "walk",
]
