"""A manifest from a file or from data, and back to text."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onefold.files import StrPath
from onefold.manifest.check_ingestion import check_ingestion
from onefold.manifest.check_schema import check_schema
from onefold.manifest.document import dump_yaml, read_yaml
from onefold.manifest.findings import Findings
from onefold.manifest.implied import with_implied_properties
from onefold.manifest.manifest import Manifest

ManifestLike = Manifest | StrPath | Mapping[str, Any]


def load_manifest(source: ManifestLike) -> Manifest:
    """Read and validate a manifest; a `ManifestError` lists all its faults."""
    if isinstance(source, Manifest):
        manifest, findings = source, Findings()
    elif isinstance(source, Mapping):
        findings = Findings(getattr(source, "file", None))
        manifest = findings.read(Manifest, source)
    else:
        findings = Findings(str(source))
        manifest = findings.read(Manifest, read_yaml(source)).in_folder(Path(source).parent)
    check_schema(manifest, findings)
    check_ingestion(manifest, findings)
    findings.refuse_if_any()
    return with_implied_properties(manifest)


def dump_manifest(manifest: Manifest) -> str:
    """The manifest as YAML, the same on every run."""
    return dump_yaml(manifest.to_data())
