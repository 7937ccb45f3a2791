"""The type that each property has in the graph, and its values in that type."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from onefold.engine import Engine
from onefold.engine.sql import case, column
from onefold.engine.values import NESTED, Kind, Value
from onefold.manifest import Property
from onefold.mapping.conversions import DECLARED, as_json, converted, present
from onefold.store import Part

_PLAIN = {
    Kind.BOOL: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP",
    Kind.DATE | Kind.TIMESTAMP: "TIMESTAMP",
    Kind.INSTANT: "TIMESTAMPTZ",
    Kind.FLOAT: "DOUBLE",
}


@dataclass(frozen=True)
class Typed:
    """SQL for one fragment's value of a property, and that value's type."""

    sql: str
    type: str

    @property
    def is_list(self) -> bool:
        return self.type.endswith("[]")


def typed_values(
    engine: Engine,
    rows: str,
    fields: Mapping[str, Property],
    keys: Collection[str],
    parts: Sequence[Part],
) -> dict[str, Typed]:
    """A declared type applies unless the field is a key; the others follow their values."""
    declared = {name: prop for name, prop in fields.items() if prop.type and name not in keys}
    with_kinds = {name for part in parts for name in part.shape.with_kinds}
    open_fields = [
        name
        for name, prop in fields.items()
        if name in with_kinds and name not in declared and prop.type != "STRING"
    ]
    values = [Value(column(name), column(name, "k")) for name in open_fields]
    types = dict(zip(open_fields, _common_types(engine, rows, values), strict=True))
    for name, value in zip(open_fields, values, strict=True):
        if fields[name].gathers and not types[name].is_list:
            types[name] = _gathering(engine, rows, value) or types[name]
    for name, prop in declared.items():
        if prop.type != "STRING":
            engine_type = DECLARED[prop.item_type or prop.type or ""][0]
            sql = converted(present(column(name)), prop.type or "", prop.item_type, prop.gathers)
            types[name] = Typed(sql, engine_type + "[]" * bool(prop.item_type))
    return {name: types.get(name, Typed(column(name), "VARCHAR")) for name in fields}


def _gathering(engine: Engine, rows: str, value: Value) -> Typed | None:
    """Where lists are gathered, a lone value is one more item."""
    is_list = f"{value.text} IS NOT NULL AND {value.is_a(Kind.LIST)}"
    if not engine.rows(f"SELECT 1 FROM ({rows}) WHERE {is_list} LIMIT 1"):
        return None
    listed = case([(is_list, value.text)], f"'[' || {as_json(value)} || ']'")
    found = _common_type(engine, rows, Value(listed, Kind.LIST), Kind.LIST, 0)
    return found if found.is_list else Typed(f"CAST(json_items({listed}) AS JSON[])", "JSON[]")


def _common_types(engine: Engine, rows: str, values: Sequence[Value]) -> list[Typed]:
    """For each column, the narrowest type that holds all its values without loss."""
    if not values:
        return []
    measures = ", ".join(
        f"bit_or(CASE WHEN {v.text} IS NOT NULL THEN {v.kind} END),"
        f" max(CASE WHEN {v.is_a(Kind.INT)} THEN strlen({v.text}) END)"
        for v in values
    )
    found = engine.row(f"SELECT {measures} FROM ({rows})")
    return [
        _common_type(engine, rows, value, Kind(kinds or Kind.TEXT), digits or 0)
        for value, kinds, digits in zip(values, found[::2], found[1::2], strict=True)
    ]


def _item_type(engine: Engine, rows: str, lists: str) -> str | None:
    """None if the items are mixed or nested; such a list stays as it was written."""
    spread = engine.items(f"({rows})", ["_seq"], f"json_items({lists})")
    items = f"SELECT json_text(_item) AS text, json_kind(_item) AS kind FROM ({spread})"
    item = Value("text", "kind")
    is_nested, is_text = engine.row(
        f"SELECT bool_or({item.is_a(NESTED)}), "
        f"bool_and(text IS NOT NULL AND {item.is_a(Kind.TEXT)}) FROM ({items})"
    )
    if is_nested or is_text is not False:
        return None if is_nested else "VARCHAR"
    (found,) = _common_types(engine, items, [item])
    return None if found.type == "VARCHAR" else found.type


def _common_type(engine: Engine, rows: str, value: Value, kinds: Kind, digits: int) -> Typed:
    x, engine_type = value.text, _PLAIN.get(kinds, "VARCHAR")
    if kinds == Kind.LIST and (item_type := _item_type(engine, rows, x)):
        texts = f"list_transform(json_items({x}), lambda j: json_text(j))"
        return Typed(f"TRY_CAST({texts} AS {item_type}[])", f"{item_type}[]")
    if kinds in NESTED:
        return Typed(f"TRY_CAST({as_json(value)} AS JSON)", "JSON")
    if kinds == Kind.INT | Kind.FLOAT and digits <= 15:
        engine_type = "DOUBLE"
    elif kinds == Kind.INT and digits <= 18:
        engine_type = "BIGINT"
    elif kinds in Kind.INT | Kind.DECIMAL:
        dot = f"strpos({x}, '.')"
        whole, scale, fits = engine.row(
            f"SELECT max({case([(f'{dot} > 0', f'{dot} - 1')], f'strlen({x})')}),"
            f" max({case([(f'{dot} > 0', f'strlen({x}) - {dot}')], '0')}),"
            f" count({x}) = count(TRY_CAST({x} AS BIGINT)) FROM ({rows})"
        )
        if kinds == Kind.INT and fits:
            engine_type = "BIGINT"
        elif whole + scale <= 38 and not engine.rows(
            f"SELECT 1 FROM ({rows}) WHERE contains({x}, 'n') LIMIT 1"
        ):
            engine_type = f"DECIMAL(38,{scale})"
    return Typed(x if engine_type == "VARCHAR" else f"TRY_CAST({x} AS {engine_type})", engine_type)
