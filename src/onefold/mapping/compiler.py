"""The fields of one level as columns of one query."""

from __future__ import annotations

from collections.abc import Mapping

from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, all_of, case, literal, literals
from onefold.engine.values import NESTED, NO_VALUE, Kind, Value, either, first_value, json_value
from onefold.mapping import normalizers  # noqa: F401  registers its built-ins
from onefold.mapping.conversions import as_json
from onefold.mapping.fields import (
    Applied,
    Choice,
    Column,
    Constant,
    Contents,
    Field,
    Filled,
    First,
    Item,
    KeyOf,
    Member,
    Screened,
    Typed,
)
from onefold.mapping.lists import on_each_item
from onefold.mapping.placeholders import Screen
from onefold.mapping.user_functions import UserFunctions
from onefold.sources import Reader
from onefold.sources.json_records import pointer


def has_value(value: Value, among: tuple[str, ...] | None) -> str:
    if among is None:
        return f"{value.text} IS NOT NULL"
    return f"coalesce({value.text}, '') IN ({literals(among)})" if among else "FALSE"


class Compiler:
    """Compiles each field after its inputs. `record` is the JSON text of the row, if it has one."""

    def __init__(
        self,
        layers: Layers,
        columns: Mapping[str, Value],
        record: str | None,
        reader: Reader,
        functions: UserFunctions,
        keeps_keys: bool,
    ) -> None:
        self.keeps_keys = keeps_keys
        """Whether each item of `Contents` is a pair of its key and itself."""
        self.layers = layers
        self.columns = columns
        self.record = record
        self.reader = reader
        self.functions = functions
        self.values: dict[Field, Value] = {}
        self.failures: list[tuple[str, str]] = []
        self.is_there: dict[Field, str] = {}
        """For a path, whether the row has it, be it without a value."""
        self._calls: dict[object, list[Value]] = {}

    def add(self, field: Field) -> None:
        value = self._value(field)
        kind = self.layers.let(value.kind) if isinstance(value.kind, str) else value.kind
        self.values[field] = Value(self.layers.let(value.text, getattr(field, "name", "")), kind)

    def _value(self, field: Field) -> Value:
        values = self.values
        match field:
            case Column():
                return self.columns.get(field.name, NO_VALUE)
            case Constant():
                return Value(literal(field.text))
            case Typed():
                return values[field.value]
            case First():
                return first_value(values[option] for option in field.options)
            case Screened():
                return self._screened(values[field.value], field.screen)
            case KeyOf():
                return Value("_key")
            case Filled():
                return Value(case([(f"""{self.record} NOT IN ('{{}}', '[]', '""')""", "'true'")]))
            case Choice() if field.asks_if_called and values[field.otherwise] == NO_VALUE:
                return values[field.then]  # a call gives nothing for an empty argument
            case Choice():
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
        if screen.takes_lists:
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
            self._calls[key], failures = self.functions.compile(
                self.reader.engine, self.layers, call, arguments
            )
            self.failures += failures
        return self._calls[key]
