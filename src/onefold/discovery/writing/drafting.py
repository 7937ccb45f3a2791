"""A complete manifest for what was discovered."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onefold.discovery.modelling.grouping import Blueprint
from onefold.discovery.modelling.references import Pointer
from onefold.discovery.modelling.things import NamePool, ProposedIdentity, Thing
from onefold.discovery.proving.normalisation import Derived
from onefold.discovery.reading.extracts import Extract
from onefold.discovery.reading.folders import FilePattern, escaped
from onefold.manifest import Manifest, load_manifest
from onefold.sources import FileSource, TableSource, is_remote

Data = dict[str, Any]
_LONGEST_NAME = 40


def draft_manifest(
    blueprint: Blueprint, vertex: str | None, folder: Path, replaced: Manifest | None = None
) -> Manifest:
    draft, things = _NewManifest(folder), blueprint.things
    for thing in things:
        draft.add_thing(thing.extracts[0].name if len(things) > 1 else vertex or "entity", thing)
    for extract, repeats in blueprint.link_tables.items():
        draft.add_link_table([p for p in blueprint.pointers if p.source is extract], repeats)
    for pointer in blueprint.pointers:
        if pointer.source not in blueprint.link_tables:
            draft.add_reference(pointer)
    name = _schema_name(list(draft.pipelines))
    if replaced and replaced.name and not draft.pipelines.keys().isdisjoint(replaced.resources):
        name = replaced.name  # its store and its targets know the graph by that
    return load_manifest(draft.data(name)).in_folder(folder)


def _schema_name(resources: Sequence[str]) -> str:
    """Targets tell graphs apart by this name, so other sources must give another."""
    name = "_".join(sorted(resources))
    plain = re.sub("[^a-z0-9]+", "_", name.lower()).strip("_")
    if name.isascii() and 0 < len(plain) <= _LONGEST_NAME:
        return plain
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{plain[: _LONGEST_NAME - 9]}_{digest}".strip("_")


def key_steps(identity: ProposedIdentity, extract: Extract) -> tuple[list[Data], dict[str, str]]:
    """The steps that compute an identity's fields in a resource, and what fills each field."""
    steps, filled = [], {}
    for field, part in identity.fields.items():
        if derived := part.get(extract):
            steps += _derivation(field, derived)
            filled[field] = field if derived.calls else derived.column.name
    return steps, filled


def _derivation(field: str, derived: Derived) -> list[Data]:
    """The steps that compute a field, and leave its column as it is."""
    calls = [
        {"foo": call.function}
        | ({"params": call.params} if call.params else {})
        | {"input": [field if place else derived.column.name], "output": [field]}
        for place, call in enumerate(derived.calls)
    ]
    return [{"transform": {"call": call}} for call in calls]


class _NewManifest:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.vertices: dict[str, Data] = {}
        self.edges: list[Data] = []
        self.pipelines: dict[str, list[Data]] = {}
        self.bindings: dict[str, list[Data]] = {"connectors": [], "connector_connection": []}
        self.steps: dict[Extract, Data] = {}
        """The step that writes each resource's own vertex."""
        self.fields: dict[Extract, list[tuple[str, Derived]]] = {}
        """What that step fills each field with; first those of the identity."""

    def data(self, name: str) -> Data:
        graph = {
            "vertex_config": {"vertices": list(self.vertices.values())},
            "edge_config": {"edges": self.edges},
        }
        resources = [
            {"name": resource, "infer_edges": not self.edges, "pipeline": pipeline}
            for resource, pipeline in self.pipelines.items()
        ]
        return {
            "schema": {"metadata": {"name": name}, "graph": graph},
            "ingestion_model": {"resources": resources},
            "bindings": self.bindings,
        }

    def add_thing(self, name: str, thing: Thing) -> None:
        identity, names = thing.identity(), list(dict.fromkeys(thing.properties.values()))
        varying = {thing.properties[column] for column in thing.varying}
        self.vertices[name] = {
            "name": name,
            "properties": [{"name": n, "keep": "all"} if n in varying else n for n in names],
            **identity.declaration(names),
            "stable_ids": True,
        }
        for extract in thing.extracts:
            plain = {p: c for c, p in thing.properties.items() if c.resource == extract.name}
            steps, keyed = key_steps(identity, extract)
            filled = {field: column.name for field, column in plain.items()} | keyed
            # Nothing goes by name: two resources may use one name for different things.
            self.steps[extract] = {
                "vertex": name,
                "from": filled,
                "extraction_scope": "mapped_only",
            }
            self.fields[extract] = [(field, identity.fields[field][extract]) for field in keyed]
            self.fields[extract] += [(field, Derived(column)) for field, column in plain.items()]
            self.pipelines[extract.name] = [*steps, self.steps[extract]]
            self._bind(extract)

    def add_reference(self, pointer: Pointer) -> None:
        own = self.steps[pointer.source]
        own["role"] = pointer.source.name
        end = self._lookup(pointer, "target")
        self._add_edge(pointer.source, {"source_role": own["role"], **end}, own["vertex"], pointer)

    def add_link_table(self, pointers: Sequence[Pointer], repeats: bool) -> None:
        first, second = pointers
        extract = first.source
        self.pipelines[extract.name] = []
        self._bind(extract)
        step = self._lookup(first, "source") | self._lookup(second, "target")
        # A property is read from an end before the row, so the ends' fields cannot be any.
        taken = {field for each in self.pipelines[extract.name] for field in each.get("from", ())}
        taken |= {column.name for column in (*first.columns, *second.columns)}
        properties = [name for name in extract.columns if name not in taken]
        more: Data = {"properties": properties}
        if repeats and properties:
            more["identities"] = [["source", "target", *properties]]
        step["relation"] = extract.name
        self._add_edge(extract, step, self.steps[first.target]["vertex"], second, **more)

    def _add_edge(
        self, extract: Extract, step: Data, source: str, to: Pointer, **more: Any
    ) -> None:
        relation = step.setdefault("relation", step["target_role"])
        self.pipelines[extract.name].append({"edge": step})
        target = self.steps[to.target]["vertex"]
        declared = {"source": source, "target": target, "relation": relation, **more}
        if declared not in self.edges:
            self.edges.append(declared)

    def _lookup(self, pointer: Pointer, end: str) -> Data:
        """Add the steps that find what a pointer names, and give an edge step's keys for it."""
        pipeline = self.pipelines[pointer.source.name]
        vertex = self.vertices[self.steps[pointer.target]["vertex"]]
        roles = NamePool([pointer.source.name, *(step.get("role", "") for step in pipeline)])
        keys = {f"{end}_role": (role := roles.free(_relation(pointer)))}
        filled = {}
        for own, theirs in pointer.parts:
            name = self._derive(pointer.source, own) if own.calls else own.column.name
            filled[self._field_of(pointer.target, theirs)] = name
        if vertex.get("identity") != (fields := list(filled)):
            secondaries = vertex.setdefault("secondary_identities", [])
            secondary = {"name": (name := "by_" + "_".join(fields)), "fields": fields}
            if secondary not in secondaries:
                secondaries.append(secondary)
            keys[f"{end}_match"] = name
        lookup = {"vertex": vertex["name"], "role": role, "lookup_only": True, "from": filled}
        pipeline.append(lookup | {"extraction_scope": "mapped_only"})
        return keys

    def _field_of(self, extract: Extract, derived: Derived) -> str:
        """The field of a resource's vertex that holds this; a new one if none does."""
        if known := [field for field, held in self.fields[extract] if held == derived]:
            return known[0]
        field = self._derive(extract, derived)
        self.steps[extract]["from"][field] = field
        self.fields[extract].append((field, derived))
        return field

    def _derive(self, extract: Extract, derived: Derived) -> str:
        """Compute a value under a new name."""
        taken = [*extract.columns, *(field for each in self.fields.values() for field, _ in each)]
        pipeline = self.pipelines[extract.name]
        taken += [
            step["transform"]["call"]["output"][0] for step in pipeline if "transform" in step
        ]
        name = NamePool(taken).free("_".join([*derived.column.path, "key"]))
        pipeline[:0] = _derivation(name, derived)
        return name

    def _bind(self, extract: Extract) -> None:
        is_series = all(source.options == extract.sources[0].options for source in extract.sources)
        pattern = extract.pattern if is_series else None
        for source in extract.sources[:1] if pattern else extract.sources:
            connector = source.options.but(name=None, resource_name=extract.name).to_data()
            if isinstance(source, FileSource):
                place = (pattern or FilePattern.of_file(source.path)).connector(self.folder)
                self.bindings["connectors"].append(connector | place)
            elif is_remote(source.name):
                regex = f"^{escaped(source.name.rpartition('/')[2])}$"
                self.bindings["connectors"].append(
                    connector | {"regex": regex, "sub_path": source.name}
                )
            elif isinstance(source, TableSource):
                if source.proxy:
                    connector["name"] = f"connector_{len(self.bindings['connectors']) + 1}"
                    pair = {"connector": connector["name"], "conn_proxy": source.proxy}
                    self.bindings["connector_connection"].append(pair)
                self.bindings["connectors"].append(connector)


def _relation(pointer: Pointer) -> str:
    """`manager_id` gives `manager`; several columns give the name of their target."""
    if len(pointer.columns) > 1:
        return pointer.target.name
    return re.sub(r"(?<=.)([_ ](id|Id|ID)|Id)$", "", "_".join(pointer.columns[0].path))
