"""What each side's resources do before the merge, as the mapping compiler sees it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from onefold.manifest import (
    DescendStep,
    Edge,
    EdgeStep,
    IngestionModel,
    Manifest,
    Resource,
    RouterStep,
    Step,
    Vertex,
    VertexStep,
)
from onefold.manifest.pipeline import NamedTransform, walk
from onefold.manifest.schema import EdgeConfig, GraphSchema, Schema, VertexConfig
from onefold.mapping.pairs import edge_pairs
from onefold.mapping.plan import Plan, plan_resource
from onefold.union.draft import Descent, Joint, MergeDraft, OldResource, OldStep, Side


def graph_schema(vertices: Iterable[Vertex], edges: EdgeConfig) -> GraphSchema:
    return GraphSchema(vertex_config=VertexConfig(vertices=tuple(vertices)), edge_config=edges)


class StepPlanner:
    """Plans each resource against only the types that it makes, so that a merge stays linear."""

    def __init__(
        self,
        vertices: Iterable[Vertex],
        edges: EdgeConfig,
        transforms: Iterable[NamedTransform],
    ) -> None:
        self.vertices = {vertex.name: vertex for vertex in vertices}
        self.transforms = {transform.name: transform for transform in transforms}
        self.edges: dict[str, dict[str, list[Edge]]] = defaultdict(lambda: defaultdict(list))
        self.config = edges
        for edge in edges.edges:
            self.edges[edge.source][edge.target].append(edge)

    def between(self, source: str, target: str) -> list[Edge]:
        return self.edges[source].get(target, [])

    def narrowed(self, resource: Resource) -> Manifest:
        types: list[str] = []
        used = []
        for step in walk(resource.pipeline):
            if isinstance(step, VertexStep):
                types.append(step.vertex)
            elif isinstance(step, RouterStep):
                types += step.type_map.values() if step.type_map_only else self.vertices
            elif (call := getattr(step, "call", None)) and call.use:
                used.append(self.transforms[call.use])
        vertices = {name: self.vertices[name] for name in types}
        ends = ((s, t) for s in vertices for t in sorted(self.edges[s].keys() & vertices.keys()))
        edges = self.config.but(edges=tuple(edge for end in ends for edge in self.between(*end)))
        return Manifest(
            schema_=Schema(graph=graph_schema(vertices.values(), edges)),
            ingestion_model=IngestionModel(transforms=tuple(used)),
        )

    def plan(self, resource: Resource) -> Plan:
        return plan_resource(self.narrowed(resource), resource)


def levels(
    pipeline: Sequence[Step], level: Descent = ()
) -> Iterator[tuple[Descent, Sequence[Step]]]:
    """Each level with its own steps, in the order of a plan's scopes."""
    yield level, pipeline
    for position, step in enumerate(pipeline):
        if isinstance(step, DescendStep):
            yield from levels(step.pipeline, (*level, position))


def read_resources(draft: MergeDraft) -> None:
    for side in draft.sides:
        manifest = side.manifest
        planner = StepPlanner(
            manifest.vertices.values(), manifest.edge_config, manifest.ingestion_model.transforms
        )
        for resource in manifest.ingestion_model.resources:
            draft.readings.append(_read(side, resource, planner.narrowed(resource)))


def _read(side: Side, resource: Resource, manifest: Manifest) -> OldResource:
    plan = plan_resource(manifest, resource)
    places = dict(zip(plan.scopes, levels(resource.pipeline), strict=True))
    reading = OldResource(side, resource, plan, {}, [], {})
    by_step: dict[tuple[int, str], OldStep] = {}  # dress steps give one step several slots
    for slot in plan.slots:
        assert isinstance(slot.written, VertexStep | RouterStep)
        member, key = side.members[slot.vertex.name], (id(slot.written), slot.vertex.name)
        if key not in by_step:
            values = slot.guards[0].values if isinstance(slot.written, RouterStep) else ()
            by_step[key] = OldStep(
                member,
                side.resources[resource.name],
                places[slot.scope][0],
                slot.written,
                slot.step,
                values or (),
                {name: slot.step.from_.get(name, name) for name in slot.fields},
            )
            member.group.uses.append(by_step[key])
        reading.uses[slot] = by_step[key]

    pairs_of = partial(
        edge_pairs, resource.but(infer_edges=False), manifest.edge_config, plan.slots
    )
    stepped = 0
    for scope, (level, steps) in places.items():
        reading.outputs[level] = set(scope.outputs)
        for written in (step for step in steps if isinstance(step, EdgeStep)):
            for link in written.each():
                stepped += len(pairs_of([(scope, link)]))
                forward = pairs_of([(scope, link.but(emit_inverse=False))])
                reading.joints.append(Joint(written, link, forward))
    reading.joints.append(Joint(None, None, plan.pairs[stepped:]))  # inferred pairs come last

    for pair in plan.pairs:
        for slot, match in ((pair.source, pair.source_match), (pair.target, pair.target_match)):
            reading.uses[slot].member.is_looked_up |= slot.use == "lookup" and not match
    return reading
