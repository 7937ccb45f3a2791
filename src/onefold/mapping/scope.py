"""What each name means at one place in a pipeline, as transforms change it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

import msgspec

from onefold.manifest import Call, TransformStep
from onefold.manifest.signatures import BUILT_IN_MODULES
from onefold.mapping.fields import (
    Applied,
    ChosenField,
    Constant,
    First,
    Item,
    KeyOf,
    Level,
    MappedField,
    Member,
    SourceField,
)


class Dressing(msgspec.Struct, frozen=True):
    """The pair of fields that one dress step makes."""

    key: str
    value: MappedField
    outputs: dict[str, MappedField]


def applied(
    level: Level, call: Call, arguments: tuple[MappedField, ...], output: int = 0, outputs: int = 1
) -> Applied:
    module = None if call.module in BUILT_IN_MODULES else call.module
    params = json.dumps(call.params or {}, sort_keys=True, default=str)
    return Applied(level, module, call.foo or "", params, arguments, output, outputs)


@dataclass(eq=False)
class Scope:
    level: Level
    placeholders: dict[str, set[str]]
    """Of the key that each name fills."""
    parent: Scope | None = None
    key: str | None = None
    converted: dict[str, MappedField] = field(default_factory=dict)
    outputs: dict[str, MappedField] = field(default_factory=dict)
    dressings: list[Dressing] = field(default_factory=list)
    required: dict[MappedField, str] = field(default_factory=dict)
    """The fields that calls and gates read, under their written names."""
    key_calls: list[Call] = field(default_factory=list)
    """Those that rewrite the names of the source's fields."""

    @property
    def lineage(self) -> list[Scope]:
        """From this scope up to the root."""
        return [self, *self.parent.lineage] if self.parent else [self]

    @property
    def nothing(self) -> MappedField:
        return Constant(self.level, None)

    def named(self, name: str) -> MappedField:
        return self.outputs.get(name) or self.converted.get(name) or SourceField(self.level, name)

    def at_path(self, name: str) -> MappedField:
        """A field by its whole name, else by the dotted path that the name spells."""
        head, *path = name.split(".")
        if not head or not path or name in self.outputs:
            return self.named(name)
        return First(
            self.level, (self.named(name), Member(self.level, self.named(head), tuple(path)))
        )

    def key_as_relation(self) -> MappedField:
        """The key that leads here, with `_` for `-`."""
        if self.key:
            return Constant(self.level, self.key.replace("-", "_"))
        params = json.dumps({"pattern": "-", "replacement": "_"})
        return Applied(self.level, None, "regex_replace", params, (KeyOf(self.level),))

    def needed(self, name: str) -> MappedField:
        found = self.at_path(name)
        self.required[found] = name
        return found

    def transform(self, step: TransformStep, call: Call | None) -> None:
        if call and call.target == "keys":
            self.key_calls.append(call)
            return
        gate = (self.needed(step.when.field), step.when.in_) if step.when else None

        def gated(then: MappedField, otherwise: MappedField) -> MappedField:
            return ChosenField(self.level, gate[:1], gate[1], then, otherwise) if gate else then

        changes = self._renamed(step.rename)
        for single in call.each() if call else ():
            arguments = tuple(gated(argument, self.nothing) for argument in self._arguments(single))
            changes |= (self._dressed if single.dress else self._called)(single, arguments)
        self.outputs |= {name: gated(new, self.named(name)) for name, new in changes.items()}

    def _renamed(self, renames: dict[str, str]) -> dict[str, MappedField]:
        changes = dict.fromkeys(renames, self.nothing)
        for old, new in renames.items():
            changes[new] = First(self.level, (self.named(old), changes.get(new) or self.named(new)))
        return changes

    def _arguments(self, call: Call) -> list[MappedField]:
        if call.strategy == "all":
            return [self.at_path(name) for name in (call.params or {})["fields"]]
        if self.parent is None or len(call.input) > 1:
            return [self.needed(name) for name in call.input or call.output[:1]]
        name = (call.input or call.output)[0]
        argument = First(self.level, (self.at_path(name), Item(self.level)))
        self.required[argument] = name
        return [argument]

    def _applied(
        self, call: Call, arguments: tuple[MappedField, ...], output: int, outputs: int
    ) -> MappedField:
        fills = (call.output or call.input)[0]
        is_tagging = call.module in BUILT_IN_MODULES and call.foo == "tagged_key"
        if is_tagging and fills in self.placeholders:  # the tag would hide them
            hidden = {"placeholders": sorted(self.placeholders[fills])}
            call = call.but(params=(call.params or {}) | hidden)
        return applied(self.level, call, arguments, output, outputs)

    def _called(self, call: Call, arguments: tuple[MappedField, ...]) -> dict[str, MappedField]:
        names, changes = call.output or call.input, {}
        for place, name in enumerate(names):
            result, before = self._applied(call, arguments, place, len(names)), self.named(name)
            if name in call.input:
                changes[name] = result
            elif name in self.outputs or call.strategy == "all":
                changes[name] = First(self.level, (result, before))
            else:  # a call that ran hides the source's column, even if it gave nothing
                changes[name] = ChosenField(self.level, arguments, None, result, before)
        return changes

    def _dressed(self, call: Call, arguments: tuple[MappedField, ...]) -> dict[str, MappedField]:
        assert call.dress
        value = self._applied(call, arguments, 0, 1) if call.foo else arguments[0]
        pair = {call.dress.key: Constant(self.level, call.input[0]), call.dress.value: value}
        self.dressings.append(Dressing(call.dress.key, value, pair))
        return {
            name: ChosenField(self.level, (value,), None, new, self.named(name))
            for name, new in pair.items()
        }
