"""Calls with `target: keys`: a source's fields also go by the names that these give them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from onefold.engine.layers import Layers
from onefold.engine.sql import case, literal, literals
from onefold.engine.values import Value, json_value
from onefold.manifest import Call
from onefold.mapping.lists import ItemLayers
from onefold.sources import Reader, refusal

Apply = Callable[[Layers, Call, Value], Value]
"""What a call makes of one value."""


def renamed_columns(reader: Reader, calls: Sequence[Call], apply: Apply) -> dict[str, str]:
    """For each new name, the column of the header that gets it."""
    layers = Layers("SELECT 1 AS one")
    names = _new_names(layers, f"[{literals(reader.header)}]", calls, apply)
    (new,) = reader.engine.row(layers.query({"names": names}))
    columns: dict[str, str] = {}
    for name, column in zip(new, reader.header, strict=True):
        if columns.setdefault(name, column) != column:
            raise refusal(
                reader.source,
                f"'target: keys' gives both {columns[name]!r} and {column!r} the name {name!r}; "
                "leave one out under its 'keys'",
            )
    return columns


def renamed_members(
    layers: Layers, record: str, names: Sequence[str], calls: Sequence[Call], apply: Apply
) -> dict[str, Value]:
    """The fields of a JSON object that get these names."""
    new = layers.let(_new_names(layers, f"json_keys({record})", calls, apply), "new names")
    members = layers.let(f"json_values({record})", "members")
    return {
        name: json_value(layers.let(f"{members}[list_position({new}, {literal(name)})]", name))
        for name in names
    }


def _new_names(layers: Layers, names: str, calls: Sequence[Call], apply: Apply) -> str:
    """SQL for a list with the new name of each name of a list."""
    items, name = ItemLayers(layers, names), "item"
    for call in calls:
        new = f"coalesce({apply(items, call, Value(name)).text}, {name})"
        if call.keys and call.keys.mode != "all":
            is_listed = f"list_contains([{literals(call.keys.names)}], {name})"
            is_chosen = is_listed if call.keys.mode == "include" else f"NOT {is_listed}"
            new = case([(is_chosen, new)], name)
        name = items.let(new)
    return items.each(name)
