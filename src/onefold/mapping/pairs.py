"""Edge steps and inference as pairs of slots."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from onefold.manifest import Edge, EdgeStep, Resource
from onefold.manifest.pipeline import OnAmbiguous, Selector, Weight
from onefold.manifest.schema import EdgeConfig
from onefold.mapping.ends import Ends, between, ends_of
from onefold.mapping.fields import ChosenField, Constant, Filled, MappedField
from onefold.mapping.scope import Scope
from onefold.mapping.slots import Guard, Slot, typed

_INFERRED = EdgeStep()


class Relation(msgspec.Struct, frozen=True):
    """A relation that a field names. Rows are kept where it names the pair's own edge."""

    candidates: tuple[MappedField, ...]
    mapping: dict[str, str]
    mapped_only: bool
    default: str | None
    declared: tuple[str, ...]

    def renamed(self, old: str, new: str) -> Relation:
        """Gives `new` where this gives `old`, and otherwise nothing."""
        named = self.mapping if self.mapped_only else {old: old} | self.mapping
        mapping = {value: new for value, relation in named.items() if relation == old}
        return Relation(self.candidates, mapping, True, new if self.default == old else None, ())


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
    fields: dict[str, tuple[MappedField, ...]] = field(default_factory=dict)
    """For each property, the fields to try in turn."""
    own_guards: tuple[Guard, ...] = ()

    @property
    def guards(self) -> tuple[Guard, ...]:
        return self.source.guards + self.target.guards + self.own_guards


def edge_pairs(
    resource: Resource,
    config: EdgeConfig,
    slots: Sequence[Slot],
    steps: Sequence[tuple[Scope, EdgeStep]],
) -> list[Pair]:
    declared: dict[tuple[str, str], list[Edge]] = defaultdict(list)
    for edge in config.edges:
        declared[edge.source, edge.target].append(edge)
    pairs: list[Pair] = []
    stepped: set[tuple[str, str]] = set()
    for scope, step in steps:
        for ends in ends_of(scope, step, slots):
            types = (ends.source.vertex.name, ends.target.vertex.name)
            stepped.add(types)
            for edge in step.among(declared[types]):
                weights = (*step.vertex_weights, *resource.weights_of(edge))
                pair = _pair(edge, ends, step, scope, _weighed(weights, ends, slots))
                pairs.append(replace(pair, relation=_relation(ends, step, scope, declared[types])))
                if step.emit_inverse and (inverses := list(_inverses(pairs[-1], config))):
                    pairs += inverses
                    stepped.add(types[::-1])
        if step.source and step.target:
            stepped.add((step.source, step.target))
    by_type: dict[str, list[Slot]] = defaultdict(list)
    for slot in slots:
        by_type[slot.vertex.name].append(slot)
    for edge in config.edges:
        if (edge.source, edge.target) not in stepped and _is_inferred(resource, edge):
            sources, targets = by_type[edge.source], by_type[edge.target]
            for ends in between(sources, targets, from_first=edge.source == edge.target):
                weights_found = _weighed(resource.weights_of(edge), ends, slots)
                pairs.append(_pair(edge, ends, _INFERRED, ends.source.scope, weights_found))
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


def _records(ends: Ends, scope: Scope) -> list[Scope]:
    """Where an edge's own fields are looked for, in turn."""
    return list(dict.fromkeys([*ends.source.scope.lineage, *ends.target.scope.lineage, scope]))


def _pair(
    edge: Edge, ends: Ends, step: EdgeStep, scope: Scope, weights: dict[str, list[MappedField]]
) -> Pair:
    source, target, guards = ends.source, ends.target, ends.guards
    fields = {}
    for name, prop in edge.fields.items():
        if step.keep_fields is not None and name not in (*step.keep_fields, *weights):
            continue
        on_vertices = [slot.fields[name] for slot in (target, source) if name in slot.fields]
        by_name = [*on_vertices, *(record.named(name) for record in _records(ends, scope))]
        fields[name] = tuple(dict.fromkeys(typed(f, prop) for f in weights.get(name, by_name)))
    # A step whose ends both lie above it still needs something under its own key.
    if scope not in (*source.scope.lineage, *target.scope.lineage):
        guards += (Guard(Filled(scope.level)),)
    matches = _match(source, step.source_match), _match(target, step.target_match)
    return Pair(edge, source, target, *matches, step.on_ambiguous, None, fields, guards)


def _relation(ends: Ends, step: EdgeStep, scope: Scope, declared: list[Edge]) -> Relation | None:
    if not step.reads_relation:
        return None
    candidates = []
    if step.relation_field:
        candidates += [s.at_path(step.relation_field) for s in (scope, *_records(ends, scope))]
    if step.relation_from_key:
        deeper = max(ends.target.scope, ends.source.scope, key=lambda end: len(end.lineage))
        candidates += [deeper.key_as_relation()] if deeper.parent else []
    return Relation(
        tuple(dict.fromkeys(candidates)),
        step.relation_map,
        step.relation_map_only,
        step.relation,
        tuple(other.relation for other in declared if other.relation),
    )


def _inverses(pair: Pair, config: EdgeConfig) -> Iterator[Pair]:
    for relation, inverse in config.mirrors(pair.edge):
        if pair.relation is None and relation != pair.edge.relation:
            continue
        fields = {
            name: tuple(typed(value, prop) for value in pair.fields[name])
            for name, prop in inverse.fields.items()
            if name in pair.fields
        }
        yield replace(
            pair,
            edge=inverse,
            source=pair.target,
            target=pair.source,
            source_match=pair.target_match,
            target_match=pair.source_match,
            relation=pair.relation and pair.relation.renamed(relation, inverse.relation or ""),
            fields=fields,
        )


def _weighed(
    weights: Sequence[Weight], ends: Ends, slots: Sequence[Slot]
) -> dict[str, list[MappedField]]:
    """The fields behind each property that an edge takes from a vertex: its own end, if it can."""
    found: dict[str, list[MappedField]] = defaultdict(list)
    for weight in weights:
        own = [end for end in (ends.source, ends.target) if end.vertex.name == weight.name]
        for slot in own[:1] or [slot for slot in slots if slot.vertex.name == weight.name]:
            guards = [] if own else list(slot.guards)
            for name, text in weight.filter.items():
                guards.append(Guard(slot.fields.get(name, slot.scope.nothing), (text,)))
            for name, written in weight.properties.items():
                found[name] += (
                    [_gated(slot.fields[written], guards)] if written in slot.fields else []
                )
    return found


def _gated(value: MappedField, guards: Sequence[Guard]) -> MappedField:
    for guard in guards:
        if guard.field.level == value.level:
            nothing = Constant(value.level, None)
            value = ChosenField(value.level, (guard.field,), guard.values, value, nothing)
    return value


def _match(slot: Slot, selector: Selector | dict[str, Selector] | None) -> tuple[str, ...]:
    chosen = selector.get(slot.vertex.name) if isinstance(selector, dict) else selector
    found = slot.vertex.secondary(chosen) if chosen else None
    return found.fields if found else slot.match
