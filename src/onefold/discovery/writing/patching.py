"""Give a vertex of an existing manifest a new identity, and keep the file's comments."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ruamel.yaml.comments import CommentedMap, CommentedSeq

from onefold.discovery.modelling.things import NamePool, ProposedIdentity, Thing
from onefold.discovery.proving.normalisation import Derived, KeyCall
from onefold.discovery.reading.extracts import Extract
from onefold.discovery.writing.drafting import key_steps
from onefold.discovery.writing.editing import YamlEditor
from onefold.errors import OnefoldError, listing, unknown
from onefold.manifest import Manifest, RouterStep, TransformStep, Vertex, VertexStep, load_manifest
from onefold.manifest.document import parse_yaml
from onefold.manifest.pipeline import walk

_IDENTITY_KEYS = ("identity", "identity_funnel", "hash_identity_properties")
_COPY = KeyCall("normalized_key", {"casefold": False})


class _PatchedStep(NamedTuple):
    """A vertex step at the top level of its pipeline."""

    place: int
    step: VertexStep
    written: set[str]
    """The fields that the level's transforms make, change or remove."""


def patch_manifest(path: Path, name: str, thing: Thing) -> str:
    manifest = load_manifest(path)
    if name not in manifest.vertices:
        raise OnefoldError(unknown("vertex type", name, manifest.vertices))
    vertex = manifest.vertices[name]
    targets = _steps_to_patch(manifest, name, [extract.name for extract in thing.extracts])
    identity = thing.identity(taken=set(vertex.fields) - set(vertex.primary_fields))
    identity = _without_clashes(identity, vertex, targets)
    editor = YamlEditor(path)
    child = editor.child
    graph = child(child(editor.root, "schema", "graph_schema"), "graph", "core_schema")
    vertices = child(child(graph, "vertex_config"), "vertices")
    _set_identity(editor, child(vertices, list(manifest.vertices).index(name)), vertex, identity)
    resources = child(child(editor.root, "ingestion_model"), "resources")
    for extract in thing.extracts:
        resource = child(resources, list(manifest.resources).index(extract.name))
        _map_key(editor, resource, targets[extract.name], identity, extract)
    patched = load_manifest(parse_yaml(editor.text(), f"{path}, as patched"))
    return "" if patched.to_data() == manifest.to_data() else editor.save()


def _steps_to_patch(
    manifest: Manifest, vertex: str, compared: list[str]
) -> dict[str, _PatchedStep]:
    """In each compared resource, the one step that makes the vertex."""
    targets = {}
    for name in compared:
        if name not in manifest.resources:
            raise OnefoldError(unknown("resource", name, manifest.resources))
    for name, resource in manifest.resources.items():
        steps = [
            step
            for step in walk(resource.pipeline)
            if (
                isinstance(step, VertexStep) and step.vertex == vertex and _uses_key(step, manifest)
            )
            or (isinstance(step, RouterStep) and step.routes([vertex]))
        ]
        top = [i for i, step in enumerate(resource.pipeline) if any(step is s for s in steps)]
        if name in compared and len(top) == len(steps) == 1 and isinstance(steps[0], VertexStep):
            targets[name] = _PatchedStep(top[0], steps[0], set(_written(manifest, name)))
        elif name in compared:
            raise OnefoldError(
                f"resource {name!r} must make {vertex!r} in exactly one vertex step at its top "
                "level; use --write, and carry the identity over by hand"
            )
        elif steps:
            raise OnefoldError(
                f"resource {name!r} also uses the identity of {vertex!r}; compare it along with "
                f"{listing(compared)}, or let it look the vertex up by a secondary identity"
            )
    return targets


def _uses_key(step: VertexStep, manifest: Manifest) -> bool:
    """False for a step that finds its vertex by a secondary identity."""
    vertex = manifest.vertices[step.vertex]
    secondaries = (set(identity.fields) for identity in vertex.secondary_identities)
    by_secondary = step.lookup_only and any(fields <= step.from_.keys() for fields in secondaries)
    return not step.find and not by_secondary


def _without_clashes(
    identity: ProposedIdentity, vertex: Vertex, targets: dict[str, _PatchedStep]
) -> ProposedIdentity:
    """Move a key to a new field where the manifest's steps give its name another meaning."""
    extracts = {extract for part in identity.fields.values() for extract in part}
    headers = (name for extract in extracts for name in extract.columns)
    names = NamePool(
        [*headers, *identity.fields, *(set(vertex.fields) - set(vertex.primary_fields))]
    )
    moved = {}
    for field, part in identity.fields.items():
        if any(_clashes(field, part.get(d), d, targets[d.name]) for d in extracts):
            copies = {d: each if each.calls else each.then(_COPY) for d, each in part.items()}
            moved[field] = (names.free(f"{field}_key"), copies)
    return identity.with_fields(moved)


def _clashes(field: str, derived: Derived | None, extract: Extract, target: _PatchedStep) -> bool:
    source, written = target.step.from_.get(field, field), target.written
    is_filled = source in extract.columns or source in written
    if derived is None:
        return is_filled
    if derived.calls:
        return source != field
    return derived.column.name in written or (is_filled and source != derived.column.name)


def _written(manifest: Manifest, resource: str) -> Iterator[str]:
    for step in manifest.resources[resource].pipeline:
        if isinstance(step, TransformStep):
            yield from (*step.rename, *step.rename.values())
            if step.call:
                call = manifest.ingestion_model.resolved(step.call)
                yield from call.output or call.input


def _set_identity(
    editor: YamlEditor, node: CommentedMap, vertex: Vertex, identity: ProposedIdentity
) -> None:
    # The old key's fields may have declared themselves, and their values must stay.
    declared = {prop.name for prop in vertex.properties}
    if lost := [f for f in vertex.primary_fields if f not in declared | identity.fields.keys()]:
        if not declared:
            node["properties"] = editor.node([])
        editor.child(node, "properties").extend(editor.node(lost))
    declaration = identity.declaration(vertex.fields)
    for key in _IDENTITY_KEYS:
        if key in declaration:
            node[key] = editor.node(declaration[key])
        elif key in node:
            _remove(node, key)


def _remove(node: CommentedMap, key: str) -> None:
    """Delete a key, and hand its comment to the vertex's name."""
    if (comment := node.ca.items.pop(key, None)) and "name" not in node.ca.items:
        node.ca.items["name"] = comment
    del node[key]


def _map_key(
    editor: YamlEditor,
    resource: CommentedMap,
    target: _PatchedStep,
    identity: ProposedIdentity,
    extract: Extract,
) -> None:
    key = "pipeline" if "pipeline" in resource else "apply"
    if not isinstance(resource[key], list):
        resource[key] = CommentedSeq([resource[key]])
    calls, mapping = key_steps(identity, extract)
    if target.step.keep_fields is None and target.step.extraction_scope == "full":
        mapping = {field: source for field, source in mapping.items() if source != field}
    if mapping:
        step = editor.child(editor.child(resource, key), target.place)
        step = editor.child(step, "vertex") if isinstance(step["vertex"], dict) else step
        if isinstance(mapped := editor.child(step, "from", "from_doc"), dict):
            mapped.update(editor.node(mapping))
        else:
            step["from_doc" if "from_doc" in step else "from"] = editor.node(mapping)
    # First, so that they see the columns as the source has them.
    for call in reversed([node for node in map(editor.node, calls) if node not in resource[key]]):
        editor.child(resource, key).insert(0, call)
