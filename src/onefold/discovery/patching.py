"""Give a vertex of an existing manifest a new identity, and keep the file's comments."""

from __future__ import annotations

import difflib
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from onefold.discovery.datasets import Dataset
from onefold.discovery.drafting import derivation
from onefold.discovery.normalisation import Derived, Step
from onefold.discovery.things import Identity, Names, Thing
from onefold.errors import OnefoldError, listing, unknown
from onefold.files import writing_to
from onefold.manifest import Manifest, RouterStep, TransformStep, Vertex, VertexStep, load_manifest
from onefold.manifest.document import parse_yaml
from onefold.manifest.pipeline import walk

_IDENTITY_KEYS = ("identity", "identity_funnel", "hash_identity_properties")
_COPY = Step("normalized_key", {"casefold": False})


def patch_manifest(path: Path, name: str, thing: Thing, linked: bool) -> str:
    manifest = load_manifest(path)
    if name not in manifest.vertices:
        raise OnefoldError(unknown("vertex type", name, manifest.vertices))
    vertex = manifest.vertices[name]
    places = _steps_to_patch(manifest, name, [dataset.name for dataset in thing.datasets])
    original = path.read_bytes()
    before = path.read_text(encoding="utf-8-sig")
    yaml = _yaml_like(before)
    document = yaml.load(before)
    identity = thing.identity(linked, taken=set(vertex.fields) - set(vertex.primary_fields))
    identity = _without_clashes(identity, manifest, vertex, places)
    graph = _child(_child(document, "schema", "graph_schema"), "graph", "core_schema")
    _set_identity(_entry(graph["vertex_config"]["vertices"], name), vertex, identity)
    for dataset in thing.datasets:
        resource = _entry(document["ingestion_model"]["resources"], dataset.name)
        _map_key(resource, places[dataset.name], identity, dataset)
    text = io.StringIO()
    yaml.dump(document, text)
    after = text.getvalue()
    if load_manifest(parse_yaml(after, f"{path}, as patched")).to_data() == manifest.to_data():
        return ""
    with writing_to(path) as file:
        file.write((after.replace("\n", "\r\n") if b"\r\n" in original else after).encode())
    lines = (each.splitlines(keepends=True) for each in (before, after))
    return "".join(difflib.unified_diff(next(lines), next(lines), str(path), str(path)))


def _steps_to_patch(manifest: Manifest, vertex: str, compared: list[str]) -> dict[str, int]:
    """In each compared resource, the place of the one step that makes the vertex."""
    places = {}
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
            places[name] = top[0]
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
    return places


def _uses_key(step: VertexStep, manifest: Manifest) -> bool:
    """False for a step that finds its vertex by a secondary identity."""
    vertex = manifest.vertices[step.vertex]
    secondaries = (set(identity.fields) for identity in vertex.secondary_identities)
    by_secondary = step.lookup_only and any(fields <= step.from_.keys() for fields in secondaries)
    return not step.find and not by_secondary


def _without_clashes(
    identity: Identity, manifest: Manifest, vertex: Vertex, places: dict[str, int]
) -> Identity:
    """Move a key to a new field where the manifest's steps give its name another meaning."""
    headers = {name for part in identity.fields.values() for d in part for name in d.columns}
    names = Names([*headers, *identity.fields, *(set(vertex.fields) - set(vertex.primary_fields))])
    moved = {}
    for field, part in identity.fields.items():
        if any(_clashes(field, part, d, manifest, places) for d in _datasets(identity)):
            copies = {d: each if each.steps else each.then(_COPY) for d, each in part.items()}
            moved[field] = (names.free(f"{field}_key"), copies)
    return identity.with_fields(moved)


def _datasets(identity: Identity) -> list[Dataset]:
    return list(dict.fromkeys(dataset for part in identity.fields.values() for dataset in part))


def _clashes(
    field: str,
    part: dict[Dataset, Derived],
    dataset: Dataset,
    manifest: Manifest,
    places: dict[str, int],
) -> bool:
    pipeline, derived = manifest.resources[dataset.name].pipeline, part.get(dataset)
    step = pipeline[places[dataset.name]]
    assert isinstance(step, VertexStep)
    written = set(_written(manifest, dataset.name))
    source = step.from_.get(field, field)
    is_filled = source in dataset.columns or source in written
    if derived is None:
        return is_filled
    if derived.steps:
        return source != field
    return derived.column.name in written or (is_filled and source != derived.column.name)


def _written(manifest: Manifest, resource: str) -> Iterator[str]:
    """The fields that a resource's transforms make, change or remove."""
    for step in manifest.resources[resource].pipeline:
        if isinstance(step, TransformStep):
            yield from (*step.rename, *step.rename.values())
            if step.call:
                call = manifest.ingestion_model.resolved(step.call)
                yield from call.output or call.input


def _set_identity(node: CommentedMap, vertex: Vertex, identity: Identity) -> None:
    # The old key's fields may have declared themselves, and their values must stay.
    declared = {prop.name for prop in vertex.properties}
    if lost := [f for f in vertex.primary_fields if f not in declared | identity.fields.keys()]:
        node.setdefault("properties", _styled([])).extend(lost)
    declaration = identity.declaration(vertex.fields)
    for key in _IDENTITY_KEYS:
        if key in declaration:
            node[key] = _styled(declaration[key])
        elif key in node:
            _remove(node, key)


def _remove(node: CommentedMap, key: str) -> None:
    """Delete a key, and hand its comment to the vertex's name."""
    if (comment := node.ca.items.pop(key, None)) and "name" not in node.ca.items:
        node.ca.items["name"] = comment
    del node[key]


def _map_key(resource: CommentedMap, place: int, identity: Identity, dataset: Dataset) -> None:
    key = "pipeline" if "pipeline" in resource else "apply"
    if not isinstance(resource[key], list):
        resource[key] = CommentedSeq([resource[key]])
    pipeline = resource[key]
    step = pipeline[place]
    step = step["vertex"] if isinstance(step["vertex"], dict) else step
    calls = []
    for field, part in identity.fields.items():
        if derived := part.get(dataset):
            calls += derivation(field, derived)
            source = field if derived.steps else derived.column.name
            if source != field or step.keys() & {"keep_fields", "extraction_scope"}:
                mapped = "from_doc" if "from_doc" in step else "from"
                step[mapped] = step.get(mapped) or _styled({})
                step[mapped][field] = source
    # First, so that they see the columns as the source has them.
    for call in reversed([call for call in calls if call not in pipeline]):
        pipeline.insert(0, _styled(call))


def _child(node: CommentedMap, *spellings: str) -> Any:
    return next(node[key] for key in spellings if key in node)


def _entry(nodes: CommentedSeq, name: str) -> Any:
    return next(node for node in nodes if str(node["name"]) == name)


def _styled(data: Any) -> Any:
    """New data, with what holds no list of mappings on one line."""
    node: Any
    if isinstance(data, dict):
        node = CommentedMap((key, _styled(value)) for key, value in data.items())
        is_flat = not data.keys() & {"branches", "transform", "call"}
    elif isinstance(data, list):
        node = CommentedSeq(map(_styled, data))
        is_flat = not any(isinstance(item, dict) for item in data)
    else:
        return data
    if is_flat:
        node.fa.set_flow_style()
    return node


def _yaml_like(text: str) -> YAML:
    """A reader and writer that indents as the text does."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.explicit_start = bool(re.search(r"^---", text, re.MULTILINE))
    opening = r"^( *)\w+:(?: +#.*)?\n(?: *(?:#.*)?\n)*\1"
    nested = re.search(opening + r"( +)\w", text, re.MULTILINE)
    listed = re.search(opening + r"( *)(- +)", text, re.MULTILINE)
    offset, dash = (len(listed[2]), len(listed[3])) if listed else (2, 2)
    yaml.indent(mapping=len(nested[2]) if nested else 2, sequence=offset + dash, offset=offset)
    return yaml
