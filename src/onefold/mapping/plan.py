"""A resource's pipeline as data: its slots and pairs, and the fields behind them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import msgspec

from onefold.manifest import (
    DescendStep,
    EdgeStep,
    Manifest,
    Property,
    Resource,
    RouterStep,
    Step,
    TransformStep,
    Vertex,
    VertexStep,
)
from onefold.manifest.pipeline import walk
from onefold.mapping.fields import (
    Applied,
    Contents,
    Level,
    MappedField,
    Member,
    SourceField,
    digest,
    source_name,
    with_inputs,
)
from onefold.mapping.pairs import Pair, edge_pairs
from onefold.mapping.row_rules import RowRules
from onefold.mapping.scope import Scope, applied
from onefold.mapping.slots import Slot, level_slots, raw

ROOT = Level()


class Plan(msgspec.Struct, frozen=True, dict=True):
    resource: Resource
    slots: tuple[Slot, ...]
    pairs: tuple[Pair, ...]
    scopes: tuple[Scope, ...]
    row_rules: RowRules

    @cached_property
    def levels(self) -> list[Level]:
        """Each after its parent."""
        used = (*(scope.level for scope in self.scopes), *(slot.level for slot in self.slots))
        return list(dict.fromkeys(level for each in used for level in each.lineage))

    @cached_property
    def outputs(self) -> list[MappedField]:
        """The fields that fragments are made from."""
        fields = [level.under for level in self.levels if level.under]
        for slot in self.slots:
            fields += [*slot.stored.values(), *(guard.field for guard in slot.guards)]
        for pair in self.pairs:
            fields += [guard.field for guard in pair.own_guards]
            fields += [field for candidates in pair.fields.values() for field in candidates]
            fields += pair.relation.candidates if pair.relation else ()
        return list(dict.fromkeys(fields))

    @cached_property
    def required(self) -> dict[MappedField, str]:
        """The fields that some source of the resource must have, under their written names."""
        return {field: name for scope in self.scopes for field, name in scope.required.items()}

    @cached_property
    def expected(self) -> dict[MappedField, str]:
        """Those, and the fields that the pipeline names and can do without."""
        named = {s.level.under: s.key for s in self.scopes if s.level.under and s.key}
        for slot in self.slots:
            mapped = [
                (name, column) for name, column in slot.step.from_.items() if name in slot.fields
            ]
            named |= {raw(slot.fields[name]): column for name, column in mapped}
        named |= {field: name for name, field in self.row_rules.fields.items()}
        return named | self.required

    @cached_property
    def key_arguments(self) -> dict[MappedField, Property]:
        """What built-in functions make keys from, with the key."""
        keys = {
            slot.stored[name]: slot.vertex.fields[name]
            for slot in self.slots
            for name in slot.vertex.key_fields
            if name in slot.fields and not isinstance(slot.fields[name], SourceField)
        }
        return {
            argument: prop
            for key, prop in keys.items()
            for call in with_inputs([key])
            if isinstance(call, Applied) and call.built_in
            for argument in call.arguments
        }

    @property
    def _written(self) -> list[MappedField]:
        return [field for slot in self.slots for field in slot.fields.values()]

    @cached_property
    def withheld(self) -> dict[MappedField, tuple[Slot, str]]:
        """Columns that are named like a property, and that no step takes."""
        used = set(with_inputs([*self.outputs, *self._written]))
        named = {s.scope.named(name): (s, name) for s in self.slots for name in s.withheld}
        return {field: owner for field, owner in named.items() if field not in used}

    @cached_property
    def fields(self) -> list[MappedField]:
        """All fields that matter, each after its inputs."""
        return with_inputs([*self.outputs, *self._written, *self.expected, *self.withheld])

    def columns(self, level: Level | None = None) -> list[str]:
        """The names that are read from the source, at one level or at any."""
        found = (f for f in self.fields if isinstance(f, SourceField) and level in (None, f.level))
        return list(dict.fromkeys(column.name for column in found))

    @cached_property
    def source_names(self) -> dict[MappedField, str]:
        """The source's own fields that are read. A nested one goes by its path, as `a.b`."""
        above = {
            scope.level: [outer.key or "*" for outer in reversed(scope.lineage[:-1])]
            for scope in self.scopes
        }
        names: dict[MappedField, str] = {}
        for field in self.fields:
            if isinstance(field, SourceField):
                names[field] = ".".join([*above[field.level], field.name])
            elif isinstance(field, Member) and field.of in names:
                names[field] = ".".join([names[field.of], *field.path])
        return names

    def label(self, field: MappedField) -> str:
        """What to call the column that holds a field."""
        return self._labels.get(field) or source_name(field)

    @cached_property
    def _labels(self) -> dict[MappedField, str]:
        return {field: name for slot in self.slots for name, field in slot.stored.items()}

    @cached_property
    def key_columns(self) -> list[str]:
        """Those of the `source_names` that keys are made from."""
        keys = [self.row_rules.fields[name] for name in self.resource.primary_key]
        for slot in self.slots:
            keys += [slot.fields[name] for name in slot.vertex.key_fields if name in slot.fields]
        names = (self.source_names.get(field) for field in with_inputs(keys))
        return list(dict.fromkeys(filter(None, names)))

    @cached_property
    def modules(self) -> set[str]:
        """The user's own that it calls."""
        calls = [field for field in self.fields if isinstance(field, Applied)]
        calls += [applied(s.level, call, (s.nothing,)) for s in self.scopes for call in s.key_calls]
        return {call.module for call in calls if call.module and not call.built_in}

    @cached_property
    def fingerprint(self) -> str:
        """Changes when the same file could give other fragments."""
        slots = [
            (s.vertex.name, s.use, s.match, s.level.recipe, s.guards, sorted(s.stored.items()))
            for s in self.slots
        ]
        pairs = [
            (
                p.edge.key,
                p.source.number,
                p.target.number,
                p.source_match,
                p.target_match,
                p.on_ambiguous,
                p.relation,
                p.own_guards,
                sorted(p.fields.items()),
            )
            for p in self.pairs
        ]
        required = sorted(map(repr, self.required))
        checks = [(s.vertex.assigned, [test.to_data() for test in s.filters]) for s in self.slots]
        renamings = [[call.to_data() for call in scope.key_calls] for scope in self.scopes]
        return digest((slots, pairs, required, checks, renamings, self.row_rules.declared))

    def recipes(self) -> dict[str, dict[str, str]]:
        """For each type and property, a digest of how this resource fills it."""
        found: dict[str, dict[str, list[object]]] = {}
        for slot in self.slots:
            for name, field in slot.fields.items():
                found.setdefault(slot.vertex.name, {}).setdefault(name, []).append(raw(field))
        return {
            kind: {name: digest(ways) for name, ways in named.items()}
            for kind, named in found.items()
        }


def plan_resource(
    manifest: Manifest, resource: Resource, lists: Collection[MappedField] = ()
) -> Plan:
    """Work out what a pipeline does. `lists` are the key fields that turned out to hold lists."""
    vertices = manifest.vertices
    placeholders = _placeholders(resource, vertices)
    scopes: list[Scope] = []
    slots: list[Slot] = []
    edge_steps: list[tuple[Scope, EdgeStep]] = []

    def visit(scope: Scope, pipeline: Iterable[Step]) -> None:
        scopes.append(scope)
        for step in pipeline:
            if isinstance(step, DescendStep):
                level = Level(
                    scope.level, scope.at_path(step.key) if step.key else Contents(scope.level)
                )
                visit(Scope(level, placeholders, scope, step.key), step.pipeline)
        for step in pipeline:
            if isinstance(step, TransformStep):
                scope.transform(step, step.call and manifest.ingestion_model.resolved(step.call))
            elif isinstance(step, EdgeStep):
                edge_steps.extend((scope, link) for link in step.each())
        slots.extend(level_slots(scope, pipeline, vertices, lists))

    converted = {name: _converted(name, kind) for name, kind in resource.types.items()}
    untouched = Scope(ROOT, placeholders)
    row_rules = RowRules.of(resource, untouched)
    root = Scope(ROOT, placeholders, converted=converted, required=untouched.required)
    visit(root, resource.pipeline)
    counts: Counter[str] = Counter()
    for place, slot in enumerate(slots):
        slots[place] = replace(slot, number=counts[slot.vertex.name])
        counts[slot.vertex.name] += 1
    pairs = edge_pairs(resource, manifest.edge_config, slots, edge_steps)
    return Plan(resource, tuple(slots), tuple(pairs), tuple(scopes), row_rules)


def _converted(name: str, kind: str) -> MappedField:
    value: MappedField = SourceField(ROOT, name)
    if kind != "str":
        value = Applied(ROOT, None, "unless_missing", "{}", (value,))
    return Applied(ROOT, None, f"as_{kind}", "{}", (value,))


def _placeholders(resource: Resource, vertices: Mapping[str, Vertex]) -> dict[str, set[str]]:
    """For each name that fills a key, the placeholders of that key."""
    found: dict[str, set[str]] = {}
    for step in walk(resource.pipeline):
        steps = [step] if isinstance(step, VertexStep) else []
        if isinstance(step, RouterStep):
            steps = [step.step_for(name) for name in step.routes(vertices)]
        for each in steps:
            vertex = vertices[each.vertex]
            for key in vertex.key_fields:
                found.setdefault(each.from_.get(key, key), set()).update(
                    vertex.placeholders_of(key)
                )
    return found
