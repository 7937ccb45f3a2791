"""How a field gets its value: a small graph of operations, apart from any SQL."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from onefold.manifest import Property
from onefold.mapping.placeholders import Screen


@dataclass(frozen=True)
class Level:
    """The records of a source, or the items found under a field of another level's."""

    parent: Level | None = None
    under: MappedField | None = None
    """The field that holds the items."""
    spreads: bool = False
    """Whether this is a list of keys, where a lone or empty value counts as one item."""

    @cached_property
    def lineage(self) -> tuple[Level, ...]:
        """From the root down to this level."""
        return (*self.parent.lineage, self) if self.parent else (self,)

    @cached_property
    def recipe(self) -> str:
        parent, under = self.parent and self.parent.recipe, self.under and self.under.recipe
        return digest((parent, under, self.spreads))


def innermost(levels: Sequence[Level]) -> list[Level]:
    """Those that none of the others lies under, each once."""
    outer = {above for level in levels for above in level.lineage[:-1]}
    return [level for level in dict.fromkeys(levels) if level not in outer]


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:20]


@dataclass(frozen=True, eq=False, repr=False)
class MappedField:
    """Fields are equal when they are computed the same way."""

    level: Level
    stored_as: ClassVar[str] = ""
    """What recipes call the class, if not by its name. Stores hold those, so it never changes."""

    def __post_init__(self) -> None:
        self.recipe  # noqa: B018  computed now, so that a long chain needs no recursion

    @cached_property
    def recipe(self) -> str:
        parts = [getattr(self, spec.name) for spec in dataclasses.fields(self)[1:]]
        return digest((self.stored_as or type(self).__name__, self.level.recipe, parts))

    @property
    def inputs(self) -> Iterator[MappedField]:
        for spec in dataclasses.fields(self):
            part: Any = getattr(self, spec.name)
            yield from (
                p
                for p in (part if isinstance(part, tuple) else [part])
                if isinstance(p, MappedField)
            )

    @property
    def alternatives(self) -> Iterable[MappedField]:
        """The fields that this one may take its value from."""
        return self.inputs

    def __repr__(self) -> str:
        return self.recipe

    def __hash__(self) -> int:
        return hash(self.recipe)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MappedField) and self.recipe == other.recipe


@dataclass(frozen=True, eq=False, repr=False)
class SourceField(MappedField):
    """A field of the record, as the source has it."""

    stored_as = "Column"

    name: str


@dataclass(frozen=True, eq=False, repr=False)
class Item(MappedField):
    """The item itself, where it is not a record."""


@dataclass(frozen=True, eq=False, repr=False)
class Contents(MappedField):
    """One list of what the record holds under all its keys."""


@dataclass(frozen=True, eq=False, repr=False)
class Member(MappedField):
    """What a dotted path reaches inside another field."""

    of: MappedField
    path: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Constant(MappedField):
    text: str | None


@dataclass(frozen=True, eq=False, repr=False)
class First(MappedField):
    """The first of the options that is not empty."""

    options: tuple[MappedField, ...]


@dataclass(frozen=True, eq=False, repr=False)
class ChosenField(MappedField):
    """`then` where each subject has one of the values, or any value if none are given."""

    stored_as = "Choice"

    subjects: tuple[MappedField, ...]
    values: tuple[str, ...] | None
    then: MappedField
    otherwise: MappedField

    @property
    def alternatives(self) -> Iterable[MappedField]:
        return (self.then, self.otherwise)

    @property
    def asks_if_called(self) -> bool:
        """Whether `then` is the result of a call, and the subjects are its arguments."""
        call = self.then.value if isinstance(self.then, Screened) else self.then
        return isinstance(call, Applied) and (self.subjects, self.values) == (call.arguments, None)


@dataclass(frozen=True, eq=False, repr=False)
class Applied(MappedField):
    """One output of a function. `module` is None for a built-in, and `params` is JSON."""

    module: str | None
    function: str
    params: str
    arguments: tuple[MappedField, ...]
    output: int = 0
    outputs: int = 1

    @property
    def built_in(self) -> str | None:
        """The built-in that computes it. Three of Python's own conversions have one too."""
        if self.module == "builtins" and self.params == "{}" and len(self.arguments) == 1:
            return {"int": "whole_number", "float": "as_float", "str": "as_str"}.get(self.function)
        return None if self.module else self.function

    def is_built_in(self, *functions: str) -> bool:
        return self.built_in in functions


@dataclass(frozen=True, eq=False, repr=False)
class Screened(MappedField):
    """A value on its way to a key, unless it is a placeholder."""

    value: MappedField
    screen: Screen


@dataclass(frozen=True, eq=False, repr=False)
class KeyOf(MappedField):
    """The key that an item of `Contents` was found under."""


@dataclass(frozen=True, eq=False, repr=False)
class Filled(MappedField):
    """Has a value where the item holds something."""


@dataclass(frozen=True, eq=False, repr=False)
class TypedField(MappedField):
    """A value on its way to a property that declares its type."""

    value: MappedField
    prop: Property

    @cached_property
    def recipe(self) -> str:
        return digest((self.value, self.prop.type, self.prop.item_type, self.prop.gathers))


def source_name(field: MappedField) -> str:
    """The name of the source's field that a field chiefly comes from."""
    while not isinstance(field, SourceField):
        inputs = [field.then] if isinstance(field, ChosenField) else list(field.inputs)
        if not inputs:
            return "value"
        field = inputs[0]
    return field.name


def with_inputs(fields: Iterable[MappedField]) -> list[MappedField]:
    """The fields and all that they are made from, each after its inputs."""
    ordered: dict[MappedField, None] = {}
    pending = [(field, False) for field in reversed(list(fields))]
    while pending:
        field, is_ready = pending.pop()
        if is_ready:
            ordered[field] = None
        elif field not in ordered:
            pending += [(field, True), *((each, False) for each in field.inputs)]
    return list(ordered)
