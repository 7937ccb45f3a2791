"""Faults that lie between the models of a schema."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from onefold.errors import listing, unknown
from onefold.manifest.findings import Findings
from onefold.manifest.manifest import Manifest
from onefold.manifest.model import Model
from onefold.manifest.schema import Property, Vertex


def check_schema(manifest: Manifest, findings: Findings) -> None:
    vertices, resources = manifest.vertices, manifest.resources
    declared = manifest.schema_.graph.vertex_config.vertices
    check_unique("vertex type", ((v.name, v) for v in declared), findings)
    check_unique("edge", ((edge.label, edge) for edge in manifest.edges), findings)
    for vertex in declared:
        _check_identity(vertex, findings)
        _check_properties(vertex.properties, vertex.fields, resources, findings)
    for edge in manifest.edges:
        for end, name in (("source", edge.source), ("target", edge.target)):
            if name not in vertices:
                findings.add(edge, end, unknown("vertex type", name, vertices))
        _check_properties(edge.properties, edge.fields, resources, findings)
        if edge.directed and edge.relation in manifest.edge_config.symmetric:
            findings.add(edge, "relation", "a 'symmetric' relation needs 'directed: false'")
        _check_no_list(edge, edge.identity_fields, edge.fields, findings)


def check_unique(what: str, named: Iterable[tuple[str, Model]], findings: Findings) -> None:
    seen: set[str] = set()
    for name, model in named:
        if name in seen:
            findings.add(model, None, f"the {what} {name!r} is declared twice")
        seen.add(name)


def _check_identity(vertex: Vertex, findings: Findings) -> None:
    def fault(key: str | None, message: str) -> None:
        findings.add(vertex, key, f"vertex {vertex.name!r}: {message}")

    if vertex.identity_funnel and vertex.hash_identity_properties:
        fault("identity_funnel", "choose 'identity_funnel' or 'hash_identity_properties'")
    if vertex.assigned and (vertex.mode != "natural" or len(vertex.identity) != 1):
        fault("assigned", "an 'assigned' id is one field, and no digest")
    for field in (name for test in vertex.filters for name in test.fields()):
        if field not in vertex.fields:
            fault("filters", unknown("property", field, vertex.fields))
    if not vertex.primary_fields:
        fault(None, "it needs an identity or properties")
    if digest := vertex.digest_field:
        is_property = any(prop.name == digest for prop in vertex.properties)
        if len(vertex.identity) > 1:
            fault("identity", "beside a digest, 'identity' names the one field that holds it")
        elif digest in vertex.key_fields or (is_property and not vertex.identity):
            fault(
                "properties",
                f"the digest would replace {digest!r}; name another field for the digest with "
                f"'identity: [digest]', or write 'identity: [{digest}]' if that is meant",
            )
    for fields in (vertex.identity, vertex.hash_identity_properties):
        if len(set(fields)) < len(fields):
            fault(None, f"the key {listing(fields)} names a field twice")
    check_unique("branch", ((branch.id, branch) for branch in vertex.branches), findings)
    secondaries = ((identity.name, identity) for identity in vertex.secondary_identities)
    check_unique("secondary identity", secondaries, findings)
    for branch in vertex.branches:
        for field in branch.when_all_present:
            if field not in branch.fields:
                message = unknown("field of this branch", field, branch.fields)
                findings.add(branch, "when_all_present", message)
        if any(set(pattern.strip()) == {"*"} for pattern in branch.ignore):
            message = "'*' stands for any text, so this ignores every value; write '\\*' for a star"
            findings.add(branch, "ignore", message)
        if "_branch" in branch.fields:
            findings.add(branch, "fields", "'_branch' is the digest's name for the branch's id")
    _check_no_list(vertex, vertex.key_fields, vertex.fields, findings)
    for field in vertex.primary_fields if vertex.mode != "funnel" else ():
        if vertex.fields[field].keep:
            fault("properties", f"{field!r} has one value in each vertex, so it takes no 'keep'")


def _check_no_list(
    owner: Model, keys: Iterable[str], fields: Mapping[str, Property], findings: Findings
) -> None:
    for field in keys:
        if fields[field].type == "LIST":
            message = (
                f"{field!r} is a LIST, and a list cannot be a key; "
                "a branch with 'link: true' takes lists without that type"
            )
            findings.add(owner, None, message)


def _check_properties(
    properties: tuple[Property, ...],
    fields: Mapping[str, Property],
    resources: Mapping[str, object],
    findings: Findings,
) -> None:
    check_unique("property", ((prop.name, prop) for prop in properties), findings)
    for prop in properties:
        if (prop.type == "LIST") != (prop.item_type is not None) or prop.item_type == "LIST":
            message = "'type: LIST' goes with an 'item_type' other than LIST"
            findings.add(prop, "type", f"property {prop.name!r}: {message}")
        if not (keep := prop.keep):
            continue
        if sum(map(bool, (keep.rule, keep.latest, keep.prefer))) != 1:
            findings.add(prop, "keep", "'keep' takes one rule")
        if keep.latest and keep.latest not in fields:
            findings.add(prop, "keep", unknown("property", keep.latest, fields))
        for resource in keep.prefer:
            if resources and resource not in resources:
                findings.add(prop, "keep", unknown("resource", resource, resources))
