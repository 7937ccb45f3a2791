"""The edges that a plan makes, in terms that hold before and after a merge."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from onefold.mapping.fields import MappedField, TypedField
from onefold.mapping.pairs import Pair, Relation
from onefold.mapping.plan import Plan
from onefold.mapping.slots import Guard, Slot
from onefold.union.before.reading import StepPlanner
from onefold.union.draft import OldResource, OldStep


@dataclass(frozen=True)
class EdgeEffect:
    """One way in which a record gives an edge."""

    source: OldStep
    target: OldStep
    relation: str | None
    named_by: tuple[tuple[MappedField, ...], str | None] | None
    """The fields that may name the relation, and the value that does."""
    matches: tuple[frozenset[str], frozenset[str]]
    properties: frozenset[tuple[str, tuple[MappedField, ...]]]
    guards: frozenset[Guard]

    def __str__(self) -> str:
        ends = (use.member.vertex.name for use in (self.source, self.target))
        return f" -{self.relation or ''}-> ".join(ends)


def expected_effects(reading: OldResource, planner: StepPlanner) -> set[EdgeEffect]:
    """What a resource did on its own side, under the new names."""
    side = reading.side
    effects: set[EdgeEffect] = set()
    for pair in reading.plan.pairs:
        source, target = reading.uses[pair.source], reading.uses[pair.target]
        matches = _match(source, pair.source_match), _match(target, pair.target_match)
        relations = [(pair.edge.relation, side.relation(pair.edge.relation))]
        if pair.relation and pair.edge.relation is None:
            # It could give any relation, and so those that only the other side declares.
            own = set(map(side.relation, pair.relation.declared))
            declared = planner.between(source.member.group.name, target.member.group.name)
            relations += [(e.relation, e.relation) for e in declared if e.relation not in own]
        for old, new in relations:
            effects.update(_effects(pair, source, target, old, new, matches))
    return effects


def found_effects(plan: Plan, uses: Mapping[Slot, Sequence[OldStep]]) -> set[EdgeEffect]:
    return {
        effect
        for pair in plan.pairs
        for source in uses[pair.source]
        for target in uses[pair.target]
        if _can_meet(source, target)
        for effect in _effects(
            pair,
            source,
            target,
            pair.edge.relation,
            pair.edge.relation,
            (frozenset(pair.source_match), frozenset(pair.target_match)),
        )
    }


def _can_meet(source: OldStep, target: OldStep) -> bool:
    """False for routed members that no row has at once."""
    fields = [(use.level, getattr(use.written, "type_field", None)) for use in (source, target)]
    is_one_choice = bool(source.values) and fields[0] == fields[1]
    return not is_one_choice or not set(source.values).isdisjoint(target.values)


def _match(use: OldStep, fields: tuple[str, ...]) -> frozenset[str]:
    name = use.end_match(fields)
    found = use.member.group.vertex.secondary(name) if name else None
    return frozenset(found.fields if found else ())


def _effects(
    pair: Pair,
    source: OldStep,
    target: OldStep,
    planned: str | None,
    relation: str | None,
    matches: tuple[frozenset[str], frozenset[str]],
) -> Iterator[EdgeEffect]:
    properties = frozenset((name, _raw(fields)) for name, fields in pair.fields.items())
    guards = frozenset(pair.own_guards)
    effect = EdgeEffect(source, target, relation, None, matches, properties, guards)
    if not pair.relation:
        yield effect
        return
    for value in _values_naming(pair.relation, planned):
        yield replace(effect, named_by=(pair.relation.candidates, value))


def _raw(fields: Sequence[MappedField]) -> tuple[MappedField, ...]:
    raw = (field.value if isinstance(field, TypedField) else field for field in fields)
    return tuple(dict.fromkeys(raw))


def _values_naming(relation: Relation, name: str | None) -> list[str | None]:
    """The values that lead to a declared relation. None is an empty one, or any other."""
    if name is None:
        named = {*relation.mapping.values(), relation.default} - {None, *relation.declared}
        return [None] if named or not relation.mapped_only else []
    values: list[str | None] = [value for value, to in relation.mapping.items() if to == name]
    values += [name] if not relation.mapped_only and name not in relation.mapping else []
    return [*values, None] if relation.default == name else values
