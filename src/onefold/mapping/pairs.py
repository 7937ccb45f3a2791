"""Edge steps and inference as pairs of slots."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from onefold.manifest import Edge, EdgeStep, Resource
from onefold.manifest.pipeline import OnAmbiguous
from onefold.mapping.fields import Field, Filled
from onefold.mapping.scope import Scope
from onefold.mapping.slots import Guard, Slot, typed

_INFERRED = EdgeStep.model_construct()


@dataclass(frozen=True)
class Relation:
    """A relation that a field names. Rows are kept where it names the pair's own edge."""

    candidates: tuple[Field, ...]
    mapping: dict[str, str]
    mapped_only: bool
    default: str | None
    declared: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Pair:
    """One edge that each combination of two slots' records may make."""

    edge: Edge
    source: Slot
    target: Slot
    source_match: tuple[str, ...] = ()
    target_match: tuple[str, ...] = ()
    on_ambiguous: OnAmbiguous | None = None
    relation: Relation | None = None
    fields: dict[str, tuple[Field, ...]] = field(default_factory=dict)
    """For each property, the fields to try in turn."""
    own_guards: tuple[Guard, ...] = ()

    @property
    def guards(self) -> tuple[Guard, ...]:
        return self.source.guards + self.target.guards + self.own_guards


def edge_pairs(
    resource: Resource,
    edges: Sequence[Edge],
    slots: Sequence[Slot],
    steps: Sequence[tuple[Scope, EdgeStep]],
) -> list[Pair]:
    declared: dict[tuple[str, str], list[Edge]] = defaultdict(list)
    for edge in edges:
        declared[edge.source, edge.target].append(edge)
    pairs: list[Pair] = []
    stepped: set[tuple[str, str]] = set()
    for scope, step in steps:
        for source, target in _ends(scope, step, slots):
            types = (source.vertex.name, target.vertex.name)
            stepped.add(types)
            for edge in _edges_of(step, declared.get(types, [])):
                pairs.append(_pair(edge, source, target, step, scope, declared[types]))
        if step.source and step.target:
            stepped.add((step.source, step.target))
    by_type: dict[str, list[Slot]] = defaultdict(list)
    for slot in slots:
        by_type[slot.vertex.name].append(slot)
    for edge in edges:
        if (edge.source, edge.target) not in stepped and _is_inferred(resource, edge):
            sources, targets = by_type.get(edge.source, []), by_type.get(edge.target, [])
            for source, target in _combined(sources, targets, edge.source == edge.target):
                pairs.append(_pair(edge, source, target, _INFERRED, source.scope, []))
    return [pair for pair in pairs if _can_meet(pair.source, pair.target)]


def _is_inferred(resource: Resource, edge: Edge) -> bool:
    if not resource.infer_edges or any(s.selects(*edge.key) for s in resource.infer_edge_except):
        return False
    return not resource.infer_edge_only or any(
        s.selects(*edge.key) for s in resource.infer_edge_only
    )


def _can_meet(source: Slot, target: Slot) -> bool:
    """False for two types of one router, which no row has at once."""
    return not any(
        a.field == b.field and a.values and b.values and not set(a.values) & set(b.values)
        for a in source.guards
        for b in target.guards
    )


def _ends(scope: Scope, step: EdgeStep, slots: Sequence[Slot]) -> list[tuple[Slot, Slot]]:
    def fitting(name: str | None, role: str | None, place: str | None) -> list[Slot]:
        return [
            slot
            for slot in slots
            if name in (None, slot.vertex.name)
            and role in (None, slot.step.role)
            and place in (None, slot.step.role, *(outer.key for outer in slot.scope.lineage))
        ]

    sources = fitting(step.source, step.source_role, step.match_source)
    targets = fitting(step.target, step.target_role, step.match_target)
    tells_source = bool(step.source_role or step.match_source)
    tells_target = bool(step.target_role or step.match_target)
    if step.source != step.target or not step.source or (tells_source and tells_target):
        return _combined(_visible(scope, sources, 1), _visible(scope, targets, 1), False)
    if tells_source:
        sources = _visible(scope, sources, 1)
        return _combined(
            sources, _visible(scope, [t for t in targets if t not in sources], 1), False
        )
    if tells_target:
        targets = _visible(scope, targets, 1)
        others = _visible(scope, [s for s in sources if s not in targets], 1)
        return _combined(others, targets, False)
    both = _visible(scope, sources, 2)
    return _combined(both, both, True)


def _visible(scope: Scope, slots: list[Slot], enough: int) -> list[Slot]:
    """The slots at or below a scope, and those of its nearest ancestors if these are too few."""
    seen = [slot for slot in slots if scope in slot.scope.lineage]
    for ancestor in scope.lineage[1:]:
        if len(seen) < enough:
            seen = [slot for slot in slots if slot.scope is ancestor] + seen
    return seen


def _combined(
    sources: list[Slot], targets: list[Slot], from_first: bool
) -> list[tuple[Slot, Slot]]:
    if from_first:  # nothing tells the ends apart, so the shallowest points to the rest
        sources = sorted(sources, key=lambda slot: len(slot.scope.lineage))[:1]
    return [(source, target) for source in sources for target in targets if source is not target]


def _edges_of(step: EdgeStep, declared: list[Edge]) -> list[Edge]:
    if step.relation_field or (not step.relation and len(declared) == 1):
        return declared
    return [edge for edge in declared if edge.relation == step.relation]


def _pair(
    edge: Edge, source: Slot, target: Slot, step: EdgeStep, scope: Scope, declared: list[Edge]
) -> Pair:
    records = dict.fromkeys([*source.scope.lineage, *target.scope.lineage, scope])
    fields = {}
    for name, prop in edge.fields.items():
        if step.keep_fields is not None and name not in step.keep_fields:
            continue
        on_vertices = [slot.fields[name] for slot in (target, source) if name in slot.fields]
        candidates = [*on_vertices, *(record.named(name) for record in records)]
        fields[name] = tuple(dict.fromkeys(typed(value, prop) for value in candidates))
    relation = None
    if step.relation_field:
        relation = Relation(
            tuple(dict.fromkeys(s.at_path(step.relation_field) for s in (scope, *records))),
            step.relation_map,
            step.relation_map_only,
            step.relation,
            tuple(other.relation for other in declared if other.relation),
        )
    matches = _match(source, step.source_match), _match(target, step.target_match)
    # A step whose ends both lie above it still needs something under its own key.
    is_above = scope not in (*source.scope.lineage, *target.scope.lineage)
    guards = (Guard(Filled(scope.level)),) if is_above else ()
    return Pair(edge, source, target, *matches, step.on_ambiguous, relation, fields, guards)


def _match(slot: Slot, selector: str | tuple[str, ...] | None) -> tuple[str, ...]:
    found = slot.vertex.secondary(selector) if selector else None
    return found.fields if found else slot.match
