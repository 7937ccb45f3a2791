"""The type that each property has in the graph: the narrowest that loses none of its values."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import msgspec

from onefold.engine.sql import case, column
from onefold.engine.values import NESTED, Kind, Value
from onefold.fold.traits import EXACT_DIGITS, Traits, ordered_fields
from onefold.manifest import Edge, Property, Vertex
from onefold.mapping.conversions import DECLARED, as_json, converted, present
from onefold.resolve import ordering

_PLAIN = {
    Kind.BOOL: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP",
    Kind.DATE | Kind.TIMESTAMP: "TIMESTAMP",
    Kind.INSTANT: "TIMESTAMPTZ",
    Kind.FLOAT: "DOUBLE",
}
_BARE_IN_JSON = NESTED | Kind.INT | Kind.BOOL | Kind.FLOAT


class TypedValue(msgspec.Struct, frozen=True):
    """SQL for one fragment's value of a property, and that value's type."""

    sql: str
    type: str

    @property
    def is_list(self) -> bool:
        return self.type.endswith("[]")


class Typing(msgspec.Struct, frozen=True):
    values: dict[str, TypedValue]
    readings: dict[str, str]
    """For text that a rule compares as numbers or times, how to read it."""
    columns: dict[str, str]
    """The type of each property once it is folded."""


def typing_of(owner: Vertex | Edge, traits: Traits) -> Typing:
    keys = owner.key_fields if isinstance(owner, Vertex) else ()
    grouped = () if isinstance(owner, Vertex) else owner.identity_fields
    values, columns = {}, {}
    for name, prop in owner.fields.items():
        if prop.type not in (None, "STRING") and name not in keys:
            values[name] = _declared(prop)
        else:
            values[name] = _observed(prop, traits.get(name, {}), is_key=name in keys)
        columns[name] = values[name].type
        if prop.gathers and not values[name].is_list and name not in grouped:
            columns[name] += "[]"
    readings = {}
    for name in ordered_fields(owner):
        if values[name].type == "VARCHAR":
            label = owner.name if isinstance(owner, Vertex) else owner.label
            advice = "give the property a type, such as DATETIME, DOUBLE or STRING"
            forms = traits.get(name, {}).get("forms", {})
            readings[name] = ordering.reading_of(forms, f"{name!r} of {label!r}", advice)
    return Typing(values, {name: way for name, way in readings.items() if way != "text"}, columns)


def _declared(prop: Property) -> TypedValue:
    assert prop.type
    text = column(prop.name)
    if prop.item_type:
        sql = converted(present(text), prop.type, prop.item_type, prop.gathers)
        return TypedValue(sql, DECLARED[prop.item_type][0] + "[]")
    # No placeholder converts to a number, a time, a truth value or a UUID.
    return TypedValue(converted(text, prop.type), DECLARED[prop.type][0])


def _observed(prop: Property, traits: Mapping[str, Mapping[str, int]], is_key: bool) -> TypedValue:
    value, found = Value(column(prop.name), column(prop.name, "k")), traits.get("values", {})
    kinds, items = _kinds(found), set(traits.get("items", ()))
    if kinds & Kind.LIST and (prop.gathers or is_key):  # a lone value is one more item
        lone = case([(f"{value.text} IS NOT NULL", f"'[' || {as_json(value)} || ']'")])
        listed = case([(value.is_a(Kind.LIST), value.text)], lone)
        for trait in found.keys() - {f"{Kind.LIST:d}"}:
            items.add(trait if _kinds([trait]) in _BARE_IN_JSON else f"{Kind.TEXT:d}")
        if item_type := "VARCHAR" if is_key else _item_type(items):
            return _list_of(listed, item_type)
        return TypedValue(f"CAST(json_items({listed}) AS JSON[])", "JSON[]")
    if kinds == Kind.LIST and (item_type := _item_type(items)):
        return _list_of(value.text, item_type)
    if kinds and kinds in NESTED:
        return TypedValue(f"TRY_CAST({as_json(value)} AS JSON)", "JSON")
    engine_type = _scalar_type(found)
    if engine_type == "VARCHAR":
        return TypedValue(value.text, engine_type)
    return TypedValue(f"TRY_CAST({value.text} AS {engine_type})", engine_type)


def _list_of(json: str, item_type: str) -> TypedValue:
    texts = f"list_transform(json_items({json}), lambda j: json_text(j))"
    return TypedValue(f"TRY_CAST({texts} AS {item_type}[])", f"{item_type}[]")


def _item_type(traits: set[str]) -> str | None:
    """None if the items are mixed or nested; such a list stays as it was written."""
    if traits <= {f"{Kind.TEXT:d}"}:
        return "VARCHAR"
    found = _scalar_type(traits - {"empty"})
    return None if found == "VARCHAR" else found


def _kinds(traits: Collection[str]) -> Kind:
    return Kind(sum({int(trait.partition("/")[0]) for trait in traits}))


def _scalar_type(traits: Collection[str]) -> str:
    kinds = _kinds(traits)
    measured = [trait.split("/")[1:] for trait in traits if "/" in trait]
    if kinds == Kind.INT | Kind.FLOAT and not measured:
        return "DOUBLE"
    if not kinds or kinds not in Kind.INT | Kind.DECIMAL:
        return _PLAIN.get(kinds, "VARCHAR")
    fits = {fit for _, _, fit in measured}
    if kinds == Kind.INT and fits <= {"bigint"}:
        return "BIGINT"
    wholes = [int(whole) for whole, _, _ in measured]
    if f"{Kind.INT:d}" in traits:
        wholes.append(EXACT_DIGITS)
    scale = max(int(scale) for _, scale, _ in measured)
    if "nothing" in fits or max(wholes) + scale > 38:
        return "VARCHAR"
    return f"DECIMAL(38,{scale})"
