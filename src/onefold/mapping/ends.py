"""Which slots an edge step joins."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import msgspec

from onefold.manifest import EdgeStep
from onefold.mapping.fields import ChosenField, Constant, KeyOf
from onefold.mapping.scope import Scope
from onefold.mapping.slots import Guard, Slot


class Ends(msgspec.Struct, frozen=True):
    source: Slot
    target: Slot
    guards: tuple[Guard, ...] = ()
    """What the keys that `any_key` leads through must be."""


def ends_of(scope: Scope, step: EdgeStep, slots: Sequence[Slot]) -> list[Ends]:
    named = {place for slot in slots for place in _places(slot)}

    def side(name: str | None, role: str | None, match: str | None, exclude: str | None) -> _Side:
        required = tuple(filter(None, (match, step.match)))
        is_told = bool(role or match or exclude in named)
        return _Side(name, role, required, exclude, named, is_told)

    source = side(step.source, step.source_role, step.match_source, step.exclude_source)
    target = side(step.target, step.target_role, step.match_target, step.exclude_target)
    sources, targets = ([slot for slot in slots if end.ways(slot)] for end in (source, target))
    if step.source != step.target or not step.source or (source.is_told and target.is_told):
        found = between(_visible(scope, sources, 1), _visible(scope, targets, 1))
    elif source.is_told:
        sources = _visible(scope, sources, 1)
        found = between(sources, _visible(scope, [t for t in targets if t not in sources], 1))
    elif target.is_told:
        targets = _visible(scope, targets, 1)
        found = between(_visible(scope, [s for s in sources if s not in targets], 1), targets)
    else:
        found = between(_visible(scope, sources, 2), _visible(scope, targets, 2), from_first=True)
    return [
        Ends(ends.source, ends.target, ours + theirs)
        for ends in found
        for ours, theirs in product(source.ways(ends.source), target.ways(ends.target))
    ]


def between(sources: list[Slot], targets: list[Slot], from_first: bool = False) -> list[Ends]:
    if from_first:  # nothing tells the ends apart, so the shallowest points to the rest
        sources = sorted(sources, key=lambda slot: len(slot.scope.lineage))[:1]
    return [Ends(a, b) for a, b in product(sources, targets) if a is not b]


class _Side(msgspec.Struct, frozen=True):
    """What a step asks of one end. A place is a role, or a key that leads to the end."""

    type: str | None
    role: str | None
    required: tuple[str, ...]
    excluded: str | None
    named: set[str]
    """The places that the pipeline names. Any other can only be a key under `any_key`."""
    is_told: bool
    """Whether that tells it from the other end, if both have one type."""

    def ways(self, slot: Slot) -> list[tuple[Guard, ...]]:
        """Each set of guards under which a slot is such an end."""
        places = _places(slot)
        if self.type not in (None, slot.vertex.name) or self.role not in (None, slot.step.role):
            return []
        if self.excluded in places or any(p in self.named - places for p in self.required):
            return []
        keys = [KeyOf(outer.level) for outer in slot.scope.lineage[:-1] if outer.key is None]
        choices = [[Guard(key, (p,)) for key in keys] for p in self.required if p not in places]
        if self.excluded and self.excluded not in self.named:
            choices += [[_is_not(key, self.excluded)] for key in keys]
        return list(product(*choices))


def _places(slot: Slot) -> set[str]:
    return set(filter(None, (slot.step.role, *(outer.key for outer in slot.scope.lineage))))


def _is_not(key: KeyOf, name: str) -> Guard:
    level = key.level
    return Guard(
        ChosenField(level, (key,), (name,), Constant(level, None), Constant(level, "true"))
    )


def _visible(scope: Scope, slots: list[Slot], enough: int) -> list[Slot]:
    """The slots at or below a scope, and those of its nearest ancestors if these are too few."""
    seen = [slot for slot in slots if scope in slot.scope.lineage]
    for ancestor in scope.lineage[1:]:
        if len(seen) < enough:
            seen = [slot for slot in slots if slot.scope is ancestor] + seen
    return seen
