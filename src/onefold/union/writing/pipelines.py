"""Each resource's new pipeline: the plainest one that does what the old one did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum

from onefold.errors import listing
from onefold.manifest import DescendStep, EdgeStep, Resource, RouterStep, Step, TransformStep
from onefold.manifest.pipeline import NamedTransform
from onefold.union.before.reading import StepPlanner
from onefold.union.draft import Descent, MergeDraft, OldResource, OldStep, grouped, unused
from onefold.union.writing.edge_steps import EdgeWriter
from onefold.union.writing.effects import EdgeEffect, expected_effects, found_effects
from onefold.union.writing.vertex_steps import LevelWriter, NewStep, arrange


class Manner(IntEnum):
    """How much of a pipeline is spelt out. Each takes in the ones before it."""

    AS_WRITTEN = 0
    NO_INFERENCE = 1
    EDGES_BY_PAIR = 2
    ROUTERS_BY_MEMBER = 3


def named_transforms(draft: MergeDraft) -> tuple[NamedTransform, ...]:
    transforms = {
        side.transforms[entry.name]: entry.but(name=side.transforms[entry.name])
        for side in draft.sides
        for entry in side.manifest.ingestion_model.transforms
    }
    return tuple(transforms.values())


def choose_lookup_policy(draft: MergeDraft) -> None:
    """An edge step can state its own `on_ambiguous`, but a `find` follows the whole manifest's."""
    finders = {use.member.side: use for group in draft.groups for use in group.uses if use.find}
    draft.on_ambiguous = next(iter(finders), draft.left).on_ambiguous
    if len({side.on_ambiguous for side in finders}) > 1:
        asked = " and ".join(
            f"{use.resource!r} with {side.on_ambiguous!r}" for side, use in finders.items()
        )
        message = f"both sides add to vertices that they find, {asked} for `endpoints_on_ambiguous`"
        draft.refuse("lookup-policy-conflict", message, "make the manifests agree on it")


def rewrite_pipelines(draft: MergeDraft) -> None:
    if draft.conflicts:
        return  # there is no schema to plan against
    vertices = (group.vertex for group in draft.groups)
    planner = StepPlanner(vertices, draft.edges, named_transforms(draft))
    for reading in draft.readings:
        expected = expected_effects(reading, planner)
        for manner in Manner:
            rewrite = _Rewrite(draft, reading, planner, manner)
            plan = planner.plan(rewrite.resource)
            uses = {slot: rewrite.uses[id(slot.written), slot.vertex.name] for slot in plan.slots}
            if not (wrong := expected ^ found_effects(plan, uses)):
                break
        else:
            _refuse_edges(draft, reading, wrong)
        before = Counter(reading.uses.values())
        after = Counter(use for found in uses.values() for use in found)
        for use in (use for use in before if before[use] != after[use]):
            draft.refuse(
                "unfaithful-step",
                f"{use.resource!r} makes one {use.member} for each `dress` step whose key is in "
                "its identity, and the new identity would change how many",
                "keep that key, and no other of a `dress` step, as a plain field of `identity`",
                about=use.member.group,
            )
        draft.resources.append(rewrite.finished())


def _refuse_edges(draft: MergeDraft, reading: OldResource, wrong: set[EdgeEffect]) -> None:
    members = {use.member for effect in wrong for use in (effect.source, effect.target)}
    draft.refuse(
        "unfaithful-edge",
        f"{reading.side.resources[reading.resource.name]!r} could not make "
        f"{listing(sorted(set(map(str, wrong))))} with its properties from the same fields",
        "do not rename a vertex property to or from the name of such an edge's property; "
        "otherwise keep the relations apart",
        about=sorted((member.side.name, member.vertex.name) for member in members),
    )


class _Rewrite:
    """One resource, written in one manner."""

    def __init__(
        self, draft: MergeDraft, reading: OldResource, planner: StepPlanner, manner: Manner
    ) -> None:
        self.reading, self.side, self.manner = reading, reading.side, manner
        self.stays_open = draft.op.router_scope == "union"
        self.edge_writer = EdgeWriter(draft, reading, planner)
        by_level = grouped(dict.fromkeys(reading.uses.values()), lambda use: use.level)
        may_share = manner < Manner.ROUTERS_BY_MEMBER
        self.steps = {level: arrange(uses, may_share) for level, uses in by_level.items()}
        self.roles = self.give_roles() if manner else {}
        self.uses: dict[tuple[int, str], Sequence[OldStep]] = {}
        self.to_open: set[int] = set()
        self.resource = self.written()

    def give_roles(self) -> dict[OldStep, str]:
        """A role of its own for each step whose type alone does not tell it from another."""
        steps = [step for found in self.steps.values() for step in found]
        makers = Counter(group for step in steps for group in step.parts)
        roles: dict[OldStep, str] = {}
        taken: set[str] = set()
        for step in steps:
            if not (shared := [part for g, part in step.parts.items() if makers[g] > 1]):
                continue
            use = shared[0].uses[0]
            role = use.step.role
            if self.manner >= Manner.EDGES_BY_PAIR:
                role = step.role = unused(role or use.member.vertex.name, taken)
            roles.update({use: role for part in shared for use in part.uses if role})
        return roles

    def written(self) -> Resource:
        old, side = self.reading.resource, self.side
        pipeline = self.level(old.pipeline, ())
        weights = tuple(
            extra.but(edge=side.ends(extra.edge), vertex_weights=side.weights(extra.vertex_weights))
            for extra in old.extra_weights
        )
        new = old.but(name=side.resources[old.name], extra_weights=weights)
        if self.manner >= Manner.NO_INFERENCE:
            inferred = self.edge_writer.spelt_out(self.reading.joints[-1], self.roles)
            new = new.but(infer_edges=False, infer_edge_only=(), infer_edge_except=())
            return new.but(pipeline=(*pipeline, *inferred))
        return new.but(
            pipeline=pipeline,
            infer_edge_only=tuple(map(side.ends, old.infer_edge_only)),
            infer_edge_except=tuple(map(side.ends, old.infer_edge_except)),
        )

    def level(self, pipeline: Sequence[Step], level: Descent) -> tuple[Step, ...]:
        steps = self.steps.get(level, [])
        writer = LevelWriter(steps, self.reading.outputs[level], self.stays_open)
        written: list[Step] = []
        for position, step in enumerate(pipeline):
            if isinstance(step, DescendStep):
                written.append(step.but(pipeline=self.level(step.pipeline, (*level, position))))
            elif isinstance(step, TransformStep):
                call = step.call
                use = call and call.use and self.side.transforms[call.use]
                written.append(step.but(call=call and call.but(use=use)))
            elif isinstance(step, EdgeStep):
                written += self.edge_steps(step)
            else:
                written += self.vertex_steps(writer, [s for s in steps if s.written is step])
        # After the level's own transforms, whose outputs they may read; else first, as they run.
        own = (i for i, step in enumerate(written, 1) if isinstance(step, TransformStep))
        place = max(own, default=0)
        return (*written[:place], *writer.transforms, *written[place:])

    def vertex_steps(self, writer: LevelWriter, steps: Sequence[NewStep]) -> list[Step]:
        written: list[Step] = []
        for step in steps:
            written.append(new := writer.write(step))
            self.uses.update({(id(new), g.name): part.uses for g, part in step.parts.items()})
            old = step.written
            was_open = isinstance(old, RouterStep) and not (old.type_map_only or old.vertex_types)
            if self.stays_open and was_open and len(steps) == 1:
                self.to_open.add(id(new))
        return written

    def edge_steps(self, step: EdgeStep) -> list[EdgeStep]:
        joints = [joint for joint in self.reading.joints if joint.written is step]
        if self.manner >= Manner.EDGES_BY_PAIR:
            return [s for joint in joints for s in self.edge_writer.spelt_out(joint, self.roles)]
        return [s for joint in joints for s in self.edge_writer.as_written(joint)]

    def finished(self) -> Resource:
        """The resource, with its routers open again if `router_scope` lets them reach further."""

        def opened(step: Step) -> Step:
            if isinstance(step, DescendStep):
                return step.but(pipeline=tuple(map(opened, step.pipeline)))
            return step.but(type_map_only=False) if id(step) in self.to_open else step

        return self.resource.but(pipeline=tuple(map(opened, self.resource.pipeline)))
