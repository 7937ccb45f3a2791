"""Edge steps, written again so that each joins the vertices that it did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from onefold.manifest import EdgeStep
from onefold.mapping.fields import Filled
from onefold.mapping.pairs import Pair
from onefold.union.before.reading import StepPlanner
from onefold.union.draft import Joint, MergeDraft, OldResource, OldStep

_PLACES = ("match", "match_source", "match_target", "exclude_source", "exclude_target")


def _common(values: Iterable[str | None]) -> str | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


class EdgeWriter:
    def __init__(self, draft: MergeDraft, reading: OldResource, planner: StepPlanner) -> None:
        self.side, self.uses, self.planner = reading.side, reading.uses, planner
        is_as_all = self.side.on_ambiguous == draft.on_ambiguous
        self.on_ambiguous = None if is_as_all else self.side.on_ambiguous

    def as_written(self, joint: Joint) -> list[EdgeStep]:
        """The step with new names, and with what its lookups need."""
        if not (step := joint.step):
            return []
        source, target = (end and self.side.type(end) for end in (step.source, step.target))
        return [self.completed(step.but(source=source, target=target), joint.pairs)]

    def spelt_out(self, joint: Joint, roles: Mapping[OldStep, str]) -> list[EdgeStep]:
        """One step for each pair of vertex steps, which leaves nothing to be inferred."""
        step = joint.step or EdgeStep()
        # Roles take the place of these, but cannot test the keys that `any_key` leads through.
        if all(isinstance(guard.field, Filled) for p in joint.pairs for guard in p.own_guards):
            step = step.but(**dict.fromkeys(_PLACES))
        alike = defaultdict(list)
        for pair in joint.pairs:
            relation = None if step.reads_relation else pair.edge.relation
            alike[self.uses[pair.source], self.uses[pair.target], relation].append(pair)
        steps: dict[str, EdgeStep] = {}
        for (source, target, _), pairs in alike.items():
            ends = step.but(
                source=source.member.group.name,
                target=target.member.group.name,
                source_role=roles.get(source),
                target_role=roles.get(target),
            )
            completed = self.completed(ends, pairs)
            steps[repr(completed)] = completed
        return list(steps.values())

    def completed(self, step: EdgeStep, pairs: Sequence[Pair]) -> EdgeStep:
        side = self.side
        ends = {(side.type(pair.edge.source), side.type(pair.edge.target)) for pair in pairs}
        declared = [edge for end in ends for edge in self.planner.between(*end)]
        own = {side.relation(pair.edge.relation) for pair in pairs}
        relation = side.relation(step.relation)
        if step.reads_relation:
            step = self.with_relation_map(step, pairs, {edge.relation for edge in declared} <= own)
        elif not relation and len(declared) > len(ends):
            relation = _common(own)
        filled = dict.fromkeys(name for pair in pairs for name in pair.fields)
        gains = any(n not in filled for e in declared if e.relation in own for n in e.fields)
        source_match = _common(self.uses[p.source].end_match(p.source_match) for p in pairs)
        target_match = _common(self.uses[p.target].end_match(p.target_match) for p in pairs)
        on_ambiguous = self.on_ambiguous if source_match or target_match else None
        return step.but(
            relation=relation,
            vertex_weights=side.weights(step.vertex_weights),
            source_match=source_match,
            target_match=target_match,
            on_ambiguous=step.on_ambiguous or on_ambiguous,
            keep_fields=tuple(filled) if gains else step.keep_fields,
        )

    def with_relation_map(self, step: EdgeStep, pairs: Sequence[Pair], is_alone: bool) -> EdgeStep:
        """Keep each value of `relation_field` on its relation, and off the other side's."""
        own = dict.fromkeys(pair.edge.relation for pair in pairs)
        is_bounded = None not in own
        renames = any(self.side.relation(name) != name for name in own)
        is_closed = step.relation_map_only or (
            is_bounded and (not is_alone or bool(step.source) or renames)
        )
        mapping = dict(step.relation_map)
        for name in filter(None, () if step.relation_map_only else own):
            if is_closed or self.side.relation(name) != name:
                mapping.setdefault(name, name)
        renamed = {
            value: self.side.relation(name)
            for value, name in mapping.items()
            if name in own or not (is_bounded and is_closed)
        }
        return step.but(relation_map=renamed, relation_map_only=is_closed)
