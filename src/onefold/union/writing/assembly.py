"""The result as one manifest: its name and version, its policies and its bindings."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from onefold.manifest import Bindings, Manifest
from onefold.manifest.bindings import ConnectorConnection
from onefold.manifest.schema import Metadata, Schema
from onefold.sources.folders import relative_name
from onefold.sources.remote import is_remote
from onefold.union.before.reading import graph_schema
from onefold.union.draft import MergeDraft, Side, unused
from onefold.union.writing.pipelines import named_transforms
from onefold.union.writing.schema import remarks


def assemble(draft: MergeDraft) -> Manifest:
    manifests = [side.manifest for side in draft.sides]
    schemas = [manifest.schema_ for manifest in manifests]
    schema = Schema(
        metadata=_metadata(draft),
        graph=graph_schema((group.vertex for group in draft.groups), draft.edges),
        db_profile=_db_profile(draft),
    )
    ingestion = draft.left.manifest.ingestion_model.but(
        endpoints_on_ambiguous=draft.on_ambiguous,
        transforms=named_transforms(draft),
        resources=tuple(draft.resources),
        **remarks([manifest.ingestion_model for manifest in manifests]),
    )
    left, right = map(_bindings, draft.sides)
    if left.conn_proxy != right.conn_proxy:
        taken = {c.name for c in left.connectors + right.connectors if c.name}
        left, right = (_with_listed_connections(each, taken) for each in (left, right))
    bindings = left.but(
        connectors=left.connectors + right.connectors,
        resource_connector=left.resource_connector + right.resource_connector,
        connector_connection=left.connector_connection + right.connector_connection,
        **remarks([left, right]),
    )
    schema = schema.but(**remarks(schemas))
    whole = Manifest(schema_=schema, ingestion_model=ingestion, bindings=bindings)
    metadata = next((manifest.metadata for manifest in manifests if manifest.metadata), None)
    return whole.but(metadata=metadata, **remarks(manifests))


def _metadata(draft: MergeDraft) -> Metadata | None:
    known = [m for side in draft.sides if (m := side.manifest.schema_.metadata)]
    parts = dict.fromkeys(part for metadata in known for part in metadata.name.split("+"))
    if not (name := draft.op.name or "+".join(parts)):
        return None
    numbers = (
        re.match(r"v?(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?", m.version or "") for m in known
    )
    versions = [[int(part) for part in found.groups("0")] for found in numbers if found]
    version = None
    if versions:
        major, minor, patch = max(versions)
        version = f"{major}.{minor + 1}.{patch}"
    return Metadata(name=name, version=version).but(**remarks(known))


def _db_profile(draft: MergeDraft) -> Any:
    def united(left: Any, right: Any, path: str) -> Any:
        if isinstance(left, dict) and isinstance(right, dict):
            return {k: united(left.get(k), right.get(k), f"{path}.{k}") for k in left | right}
        if isinstance(left, list) and isinstance(right, list):
            return left + [item for item in right if item not in left]
        if left is not None and right is not None and left != right:
            message = f"{path} is {left!r} on the left and {right!r} on the right"
            draft.refuse("db-profile-conflict", message, "make the manifests agree on it")
        return right if left is None else left

    left, right = (side.manifest.schema_.db_profile for side in draft.sides)
    if namespace := draft.op.target_namespace:
        left, right = (
            (profile if isinstance(profile, dict) else {}) | {"target_namespace": namespace}
            for profile in (left, right)
        )
    return united(left, right, "db_profile")


def _bindings(side: Side) -> Bindings:
    bindings = relocated(side.manifest, Path()).bindings

    def resource(name: str | None) -> str | None:
        return name and side.resources.get(name, name)

    return bindings.but(
        connectors=tuple(
            c.but(name=c.name and side.connectors[c.name], resource_name=resource(c.resource_name))
            for c in bindings.connectors
        ),
        resource_connector=tuple(
            pair.but(resource=resource(pair.resource), connector=side.connectors[pair.connector])
            for pair in bindings.resource_connector
        ),
        connector_connection=tuple(
            pair.but(connector=side.connectors[pair.connector])
            for pair in bindings.connector_connection
        ),
    )


def _with_listed_connections(bindings: Bindings, taken: set[str]) -> Bindings:
    """List each table's connection, so that one side's default cannot reach the other's tables."""
    if not (default := bindings.conn_proxy):
        return bindings
    listed = {pair.connector for pair in bindings.connector_connection}
    connectors, pairs = [], list(bindings.connector_connection)
    for connector in bindings.connectors:
        name = connector.name
        if connector.table_name and name not in listed:
            name = name or unused(connector.table_name, taken)
            pairs.append(ConnectorConnection(connector=name, conn_proxy=default))
        connectors.append(connector.but(name=name))
    return bindings.but(
        connectors=tuple(connectors), connector_connection=tuple(pairs), conn_proxy=None
    )


def relocated(manifest: Manifest, folder: Path) -> Manifest:
    """The manifest as it must read in another folder to find the same files."""
    # Resolved, since `..` leaves a linked folder by way of its real place.
    start = folder.resolve()

    def moved(sub_path: str) -> str:
        if Path(sub_path).is_absolute() or is_remote(sub_path):
            return sub_path
        path = manifest.folder.resolve() / sub_path
        return relative_name(path.resolve() if ".." in path.parts else path, start)

    connectors = tuple(
        c if c.table_name else c.but(sub_path=moved(c.sub_path))
        for c in manifest.bindings.connectors
    )
    return manifest.but(bindings=manifest.bindings.but(connectors=connectors)).in_folder(folder)
