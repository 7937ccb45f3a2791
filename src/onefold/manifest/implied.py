"""Declare the edge properties that only a pipeline names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from onefold.manifest.manifest import Manifest
from onefold.manifest.pipeline import EdgeStep, Resource, RouterStep, VertexStep, Weight, walk
from onefold.manifest.schema import Edge, Property


def with_implied_properties(manifest: Manifest) -> Manifest:
    """Each edge gains its steps' `properties` and weights, and an inverse what it mirrors."""
    implied: dict[object, dict[str, Property]] = defaultdict(dict)
    for resource in manifest.ingestion_model.resources:
        for edge, prop in _implied(manifest, resource):
            if prop.name not in edge.fields:
                implied[edge.key].setdefault(prop.name, prop)
    if not implied:
        return manifest
    edges = tuple(
        e.but(properties=(*e.properties, *implied[e.key].values())) for e in manifest.edges
    )
    graph = manifest.schema_.graph
    graph = graph.but(edge_config=graph.edge_config.but(edges=edges))
    return manifest.but(schema_=manifest.schema_.but(graph=graph))


def _implied(manifest: Manifest, resource: Resource) -> Iterator[tuple[Edge, Property]]:
    for edge in manifest.edges if resource.extra_weights else ():
        yield from ((edge, prop) for prop in _weights(manifest, resource.weights_of(edge)))
    written = (each for each in walk(resource.pipeline) if isinstance(each, EdgeStep))
    for step in (link for each in written for link in each.each()):
        own = [*step.properties, *_weights(manifest, step.vertex_weights)]
        for edge in _edges_of(manifest, resource, step) if own or step.emit_inverse else ():
            yield from ((edge, prop) for prop in own)
            for _, inverse in manifest.edge_config.mirrors(edge) if step.emit_inverse else ():
                yield from ((inverse, prop) for prop in (*edge.fields.values(), *own))


def _weights(manifest: Manifest, weights: tuple[Weight, ...]) -> Iterator[Property]:
    for weight in weights:
        vertex = manifest.vertices[weight.name]
        for name, field in weight.properties.items():
            is_converted = field not in vertex.key_fields
            like = vertex.fields[field] if is_converted else Property(name=name)
            yield like.but(name=name, keep=None)


def _edges_of(manifest: Manifest, resource: Resource, step: EdgeStep) -> list[Edge]:
    def types(name: str | None, role: str | None) -> set[str]:
        if name:
            return {name}
        found: set[str] = set()
        for each in walk(resource.pipeline):
            if isinstance(each, VertexStep) and each.role == role:
                found.add(each.vertex)
            elif isinstance(each, RouterStep) and (each.role or each.type_field) == role:
                found.update(each.routes(manifest.vertices))
        return found

    sources, targets = types(step.source, step.source_role), types(step.target, step.target_role)
    between = [e for e in manifest.edges if e.source in sources and e.target in targets]
    return [
        edge
        for edge in between
        if edge in step.among([other for other in between if other.key[:2] == edge.key[:2]])
    ]
