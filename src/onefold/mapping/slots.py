"""Vertex steps and routers as slots: which field fills each property of one type."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import msgspec

from onefold.manifest import Property, RouterStep, Step, Vertex, VertexStep
from onefold.manifest.filters import Filter
from onefold.manifest.pipeline import NO_FIELD
from onefold.mapping.fields import Item, Level, MappedField, TypedField
from onefold.mapping.scope import Scope
from onefold.mapping.screening import has_calls, screened_key

Use = Literal["write", "lookup", "find"]


class Guard(msgspec.Struct, frozen=True):
    """The records whose field has one of the values, or any value if none are given."""

    field: MappedField
    values: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Slot:
    """One vertex that each record of a level may describe or name."""

    vertex: Vertex
    step: VertexStep
    scope: Scope
    level: Level
    fields: dict[str, MappedField]
    """What fills each property, as the manifest has it."""
    guards: tuple[Guard, ...] = ()
    withheld: tuple[str, ...] = ()
    """Properties that it would fill by name, if its type had no other step here."""
    screened: tuple[str, ...] = ()
    """Keys that are items of a list that calls have made, and so were screened before those."""
    written: Step | None = None
    number: int = 0
    """Its place among the resource's slots of this type."""

    @cached_property
    def stored(self) -> dict[str, MappedField]:
        """What its fragments hold: those fields, with the keys screened for placeholders."""
        keys = [name for name in self.vertex.key_fields if name in self.fields]
        keys = [name for name in keys if name not in self.screened]
        return self.fields | {n: screened_key(self.fields[n], self.vertex, n) for n in keys}

    @property
    def filters(self) -> tuple[Filter, ...]:
        """A lookup has only a key, and finds nothing that the filters left out."""
        return self.vertex.filters if self.use == "write" else ()

    @property
    def filtered_by(self) -> list[MappedField]:
        names = (name for test in self.filters for name in test.fields())
        return [self.stored[name] for name in names if name in self.stored]

    @property
    def use(self) -> Use:
        return "lookup" if self.step.lookup_only else "find" if self.step.find else "write"

    @property
    def match(self) -> tuple[str, ...]:
        """The fields that `find` looks its vertex up by."""
        found = self.vertex.secondary(self.step.find) if self.step.find else None
        return found.fields if found else ()


def typed(value: MappedField, prop: Property) -> MappedField:
    return (
        raw(value) if prop.type in (None, "STRING") else TypedField(value.level, raw(value), prop)
    )


def raw(field: MappedField) -> MappedField:
    return field.value if isinstance(field, TypedField) else field


def level_slots(
    scope: Scope,
    pipeline: Iterable[Step],
    vertices: Mapping[str, Vertex],
    lists: Collection[MappedField],
) -> list[Slot]:
    """The slots of one level's own steps. A natural key among `lists` gives a vertex per item."""
    steps: list[tuple[VertexStep, tuple[Guard, ...], Step]] = []
    for router in (step for step in pipeline if isinstance(step, RouterStep)):
        chooser = scope.needed(router.type_field)
        for name, values in router.routes(vertices).items():
            steps.append((router.step_for(name), (Guard(chooser, values),), router))
    steps += [(step, (), step) for step in pipeline if isinstance(step, VertexStep)]
    rivals = Counter(step.vertex for step, _, _ in steps)
    slots = []
    for step, guards, written in steps:
        is_shared = rivals[step.vertex] > 1 and any(
            other is not step and other.vertex == step.vertex and not _exclusive(guards, theirs)
            for other, theirs, _ in steps
        )
        for slot in _variants(scope, step, vertices[step.vertex], is_shared):
            slots.append(
                _spread(replace(slot, guards=guards + slot.guards, written=written), lists)
            )
    return slots


def _exclusive(ours: tuple[Guard, ...], theirs: tuple[Guard, ...]) -> bool:
    """Whether two routed steps never take the same row."""
    return any(
        a.field == b.field and not set(a.values or ()) & set(b.values or ())
        for a in ours
        for b in theirs
    )


def _variants(scope: Scope, step: VertexStep, vertex: Vertex, is_shared: bool) -> Iterator[Slot]:
    keys = {step.from_.get(name, name) for name in vertex.primary_fields}
    dressings = [dressing for dressing in scope.dressings if dressing.key in keys]
    if not dressings:
        yield _slot(scope, step, vertex, is_shared)
    for dressing in dressings:
        dressed = replace(scope, outputs=scope.outputs | dressing.outputs)
        yield replace(
            _slot(dressed, step, vertex, is_shared), scope=scope, guards=(Guard(dressing.value),)
        )


def _slot(scope: Scope, step: VertexStep, vertex: Vertex, is_shared: bool) -> Slot:
    writes = not step.lookup_only and not step.find
    keys = vertex.key_fields
    mapped = {name for name, field in step.from_.items() if field != NO_FIELD}
    maps_key = bool(mapped.intersection(vertex.primary_fields if writes else keys))
    mapped_only = step.extraction_scope == "mapped_only"
    stands_apart = is_shared and (maps_key or mapped_only)
    fields, withheld = {}, []
    for name, prop in vertex.fields.items():
        is_listed = not mapped_only and name in (step.keep_fields or ())
        is_open = not mapped_only and step.keep_fields is None
        if step.from_.get(name) == NO_FIELD:
            continue
        if name in step.from_:
            value = scope.at_path(step.from_[name])
        elif is_listed or (not stands_apart and (is_open or name in scope.outputs)):
            value = scope.named(name)
        else:
            withheld += [name] if is_open and not step.lookup_only else []
            continue
        fields[name] = value if name in keys or step.lookup_only else typed(value, prop)
    return Slot(vertex, step, scope, scope.level, fields, withheld=tuple(withheld))


def spreadable(slot: Slot) -> dict[str, MappedField]:
    """The keys that give a vertex per item if they hold lists."""
    vertex = slot.vertex
    names = list(vertex.primary_fields) if vertex.mode == "natural" else []
    if slot.use != "write":  # a list of references
        names += [name for identity in vertex.secondary_identities for name in identity.fields]
        names += vertex.list_fields
    return {name: slot.stored[name] for name in names if name in slot.fields}


def _spread(slot: Slot, lists: Collection[MappedField]) -> Slot:
    listed = next((name for name, field in spreadable(slot).items() if field in lists), None)
    if listed is None:
        return slot
    level = Level(slot.level, slot.stored[listed], spreads=True)
    keys = [key for key in slot.vertex.key_fields if slot.fields.get(key) == slot.fields[listed]]
    is_spelt = not has_calls(slot.fields[listed])
    items = dict.fromkeys(keys, Item(level))
    return replace(
        slot, level=level, fields=slot.fields | items, screened=() if is_spelt else tuple(keys)
    )
