"""The fields of one level as columns of one query."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, all_of, case, literal, literals
from onefold.engine.values import NESTED, NO_VALUE, Kind, Value, either, first_value, json_value
from onefold.mapping import normalizers  # noqa: F401  registers its built-ins
from onefold.mapping.conversions import as_json
from onefold.mapping.fields import (
    Applied,
    ChosenField,
    Constant,
    Contents,
    Filled,
    First,
    Item,
    KeyOf,
    MappedField,
    Member,
    Screened,
    SourceField,
    TypedField,
    source_name,
)
from onefold.mapping.functions import FUNCTIONS
from onefold.mapping.lists import on_each_item
from onefold.mapping.placeholders import Screen
from onefold.mapping.user_functions import UserFunctions
from onefold.sources import pointer


def has_value(value: Value, among: tuple[str, ...] | None) -> str:
    if among is None:
        return f"{value.text} IS NOT NULL"
    return f"coalesce({value.text}, '') IN ({literals(among)})" if among else "FALSE"


@dataclass
class Compiler:
    """Compiles each field after its inputs."""

    engine: Engine
    functions: UserFunctions
    layers: Layers
    columns: Mapping[str, Value]
    record: str | None
    """The JSON text of the row, if it has one."""
    keeps_keys: bool
    """Whether each item of `Contents` is a pair of its key and itself."""
    expects_lists: bool
    """Whether to provide for a list wherever the kinds allow one. That SQL is long and slow."""

    def __post_init__(self) -> None:
        self.unexpected_lists: list[str] = []
        """The conditions under which a row needs `expects_lists`."""
        self.values: dict[MappedField, Value] = {}
        self.failures: list[tuple[str, str]] = []
        self.is_there: dict[MappedField, str] = {}
        """For a path, whether the row has it, be it without a value."""
        self._calls: dict[object, list[Value]] = {}

    def add(self, field: MappedField) -> None:
        value = self._value(field)
        name = source_name(field)
        text = self.layers.let(
            value.text, f"{name} screened" if isinstance(field, Screened) else name
        )
        if isinstance(value.kind, str):
            self.values[field] = Value(text, self.layers.let(value.kind, f"kind of {name}"))
        else:
            self.values[field] = replace(value, text=text)

    def _is_listed(self, value: Value) -> bool:
        """Whether to compile for the items of a value too."""
        if isinstance(value.kind, Kind) or self.expects_lists or value.text == NO_TEXT:
            return value.may_be(Kind.LIST)
        self.unexpected_lists.append(f"({value.is_a(Kind.LIST)} AND {value.text} IS NOT NULL)")
        return False

    def _value(self, field: MappedField) -> Value:
        values = self.values
        match field:
            case SourceField():
                return self.columns.get(field.name, NO_VALUE)
            case Constant():
                return Value(literal(field.text))
            case TypedField():
                return values[field.value]
            case First():
                return first_value(values[option] for option in field.options)
            case Screened():
                return self._screened(values[field.value], field.screen)
            case KeyOf():
                return Value("_key")
            case Filled():
                return Value(case([(f"""{self.record} NOT IN ('{{}}', '[]', '""')""", "'true'")]))
            case ChosenField() if field.asks_if_called and values[field.otherwise] == NO_VALUE:
                return values[field.then]  # a call gives nothing for an empty argument
            case ChosenField():
                holds = all_of(has_value(values[s], field.values) for s in field.subjects)
                return either(holds, values[field.then], values[field.otherwise])
            case Item():
                is_item = "TRUE" if field.level.spreads else f"NOT starts_with({self.record}, '{{')"
                return either(is_item, json_value(self.record or NO_TEXT))
            case Member():
                return self._member(field)
            case Contents():
                return self._contents()
            case Applied():
                return self._outputs(field)[field.output]
        raise AssertionError(field)

    def _screened(self, value: Value, screen: Screen) -> Value:
        def passed(layers: Layers, one: Value) -> Value:
            text = layers.let(f"strip_marks({one.text})") if screen.before_calls else one.text
            return Value(screen.passed(text), one.kind)

        if value.text == NO_TEXT:
            return value
        if screen.takes_lists and self._is_listed(value):
            return on_each_item(self.layers, value, passed)
        return passed(self.layers, value)

    def _member(self, member: Member) -> Value:
        parent, path = self.values[member.of], member.path
        if not parent.may_be(NESTED):
            return NO_VALUE
        pointers = [pointer(*path[:end]) for end in range(len(path), 0, -1)]
        looked_up = f"json_members({parent.text}, [{literals(pointers)}])"
        found = self.layers.let(case([(parent.is_a(NESTED), looked_up)]), " ".join(path))
        self.is_there[member] = f"{found}[1] IS NOT NULL OR list_contains({found}, 'null')"
        return json_value(self.layers.let(f"{found}[1]"))

    def _contents(self) -> Value:
        listed = f"[{', '.join(map(as_json, self.columns.values())) or NO_TEXT}]"
        found = f"json_values({self.record})" if self.record else listed
        items = "CASE WHEN starts_with(j, '[') THEN json_items(j) ELSE [j] END"
        if self.keeps_keys:
            names = f"[{literals(self.columns) or NO_TEXT}]"
            keys = self.layers.let(f"json_keys({self.record})" if self.record else names, "keys")
            keyed = f"'[' || json_quote({keys}[place]) || ',' || entry || ']'"
            items = f"list_transform({items}, lambda entry: {keyed})"
        flat = f"flatten(list_transform({found}, lambda j, place: {items}))"
        return Value(f"'[' || array_to_string({flat}, ',') || ']'", Kind.LIST)

    def _outputs(self, call: Applied) -> list[Value]:
        key = (call.module, call.function, call.params, call.arguments, call.outputs)
        if key not in self._calls:
            arguments = [self.values[argument] for argument in call.arguments]
            if all(argument.text == NO_TEXT for argument in arguments):
                return [NO_VALUE] * call.outputs
            function = FUNCTIONS.get(call.built_in or "")
            takes_items = function is not None and function.lists == "each item"
            on_lists = takes_items and self._is_listed(arguments[-1])
            self._calls[key], failures = self.functions.compile(
                self.engine, self.layers, call, arguments, on_lists
            )
            self.failures += failures
        return self._calls[key]
