"""A complete manifest for what was discovered."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from onefold.discovery.datasets import Dataset
from onefold.discovery.findings import Reference
from onefold.discovery.normalisation import Derived
from onefold.discovery.things import Names, Thing
from onefold.manifest import Manifest, load_manifest
from onefold.sources.database import TableSource
from onefold.sources.files import FileSource
from onefold.sources.finding import relative_name

Data = dict[str, Any]


def draft_manifest(
    things: Sequence[Thing],
    references: Sequence[Reference],
    vertex: str | None,
    folder: Path,
    linked: bool,
) -> Manifest:
    names = [thing.datasets[0].name for thing in things] if things[1:] else [vertex or "entity"]
    draft = _Draft(folder)
    for name, thing in zip(names, things, strict=True):
        draft.add_thing(name, thing, linked)
    for reference in references:
        draft.add_reference(reference)
    return load_manifest(draft.data("_".join(names))).in_folder(folder)


def derivation(field: str, derived: Derived) -> list[Data]:
    """The steps that compute a key's field, and leave its column as it is."""
    calls = [
        {"foo": step.function}
        | ({"params": step.params} if step.params else {})
        | {"input": [field if place else derived.column.name], "output": [field]}
        for place, step in enumerate(derived.steps)
    ]
    return [{"transform": {"call": call}} for call in calls]


class _Draft:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.vertices: dict[str, Data] = {}
        self.edges: list[Data] = []
        self.pipelines: dict[str, list[Data]] = {}
        self.bindings: dict[str, list[Data]] = {"connectors": [], "connector_connection": []}
        self.steps: dict[str, Data] = {}
        """The step that writes each resource's own vertex."""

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

    def add_thing(self, name: str, thing: Thing, linked: bool) -> None:
        identity, properties = (
            thing.identity(linked),
            list(dict.fromkeys(thing.properties.values())),
        )
        declared = identity.declaration(properties)
        self.vertices[name] = {"name": name, "properties": properties, **declared}
        for dataset in thing.datasets:
            filled = {thing.properties[column]: column.name for column in dataset.columns.values()}
            pipeline = self.pipelines[dataset.name] = []
            for field, part in identity.fields.items():
                if derived := part.get(dataset):
                    pipeline += derivation(field, derived)
                    filled[field] = field if derived.steps else derived.column.name
            # Nothing goes by name: two resources may use one name for different things.
            step = {"vertex": name, "from": filled, "extraction_scope": "mapped_only"}
            self.steps[dataset.name] = step
            pipeline.append(step)
            self._bind(dataset)

    def add_reference(self, reference: Reference) -> None:
        own, target = self.steps[reference.resource], self.steps[reference.target]
        vertex, pipeline = self.vertices[target["vertex"]], self.pipelines[reference.resource]
        fields = [_field_of(column, target["from"]) for column in reference.target_columns]
        roles = Names([reference.resource, *(step.get("role", "") for step in pipeline)])
        own["role"], role = reference.resource, roles.free(_relation(reference))
        edge: Data = {"source_role": own["role"], "target_role": role, "relation": role}
        if vertex.get("identity") != fields:
            secondaries = vertex.setdefault("secondary_identities", [])
            secondary = {"name": "by_" + "_".join(fields), "fields": fields}
            secondaries += [] if secondary in secondaries else [secondary]
            edge["target_match"] = secondary["name"]
        lookup = {
            "vertex": target["vertex"],
            "role": role,
            "lookup_only": True,
            "from": dict(zip(fields, reference.columns, strict=True)),
            "extraction_scope": "mapped_only",
        }
        pipeline += [lookup, {"edge": edge}]
        declared = {"source": own["vertex"], "target": target["vertex"], "relation": role}
        self.edges += [] if declared in self.edges else [declared]

    def _bind(self, dataset: Dataset) -> None:
        for source in dataset.sources:
            connector = source.options.but(name=None, resource_name=dataset.name).to_data()
            if isinstance(source, FileSource):
                # Only what is special is escaped, so that the pattern stays readable.
                exact = re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", source.path.name)
                folder = relative_name(source.path.parent.resolve(), self.folder.resolve())
                self.bindings["connectors"].append(
                    connector | {"regex": f"^{exact}$", "sub_path": folder}
                )
            elif isinstance(source, TableSource):
                if source.proxy:
                    connector["name"] = f"connector_{len(self.bindings['connectors']) + 1}"
                    pair = {"connector": connector["name"], "conn_proxy": source.proxy}
                    self.bindings["connector_connection"].append(pair)
                self.bindings["connectors"].append(connector)


def _field_of(column: str, filled: Mapping[str, str]) -> str:
    return next(field for field, source in filled.items() if source == column)


def _relation(reference: Reference) -> str:
    """`manager_id` gives `manager`; several columns give the name of their target."""
    if len(reference.columns) > 1:
        return reference.target
    return re.sub(r"(?<=.)(_(id|ID)|Id)$", "", reference.columns[0])
