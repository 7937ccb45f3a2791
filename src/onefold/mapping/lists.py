"""Compute on each item of a list what is computed on a single value."""

from __future__ import annotations

from collections.abc import Callable

from onefold.engine.layers import Layers
from onefold.engine.sql import case
from onefold.engine.values import Kind, Value, either


class ItemLayers(Layers):
    """Layers in which each name holds a list, with an entry for each `item` of a list."""

    def __init__(self, layers: Layers, items: str) -> None:
        self._outer = layers
        self._items = layers.let(items, "items")

    def let(self, sql: str, hint: str = "") -> str:
        return f"{self._outer.let(self.each(sql), hint or 'each item')}[place]"

    def joined(self, json_text: str) -> str:
        """A JSON list of what an expression gives for the items; NULL if it gives nothing."""
        filled = f"list_filter({self.each(json_text)}, lambda entry: entry IS NOT NULL)"
        return self._outer.let(json_list(filled), "list")

    def each(self, sql: str) -> str:
        return f"list_transform({self._items}, lambda item, place: {sql})"


def json_list(json_texts: str) -> str:
    return f"nullif('[' || array_to_string({json_texts}, ',') || ']', '[]')"


def on_each_item(layers: Layers, value: Value, compute: Callable[[Layers, Value], Value]) -> Value:
    """What `compute` makes of a value, or the list of what it makes of the value's items.

    Items that are lists or objects stay as they are, for `holds_nested` to find.
    """
    listed = case([(value.is_a(Kind.LIST), f"json_items({value.text})")])
    items = ItemLayers(layers, listed)
    text = items.let("json_text(item)")
    result = items.let(compute(items, Value(text)).text)
    stays = f"{_IS_NESTED} OR {result} = {text}"
    results = Value(items.joined(case([(stays, "item")], f"json_quote({result})")), Kind.LIST)
    if value.kind == Kind.LIST:
        return results
    return either(value.is_a(Kind.LIST), results, compute(layers, value))


_IS_NESTED = "(starts_with(item, '[') OR starts_with(item, '{'))"


def holds_nested(value: Value) -> str:
    """The condition that a value is an object, or a list with lists or objects in it."""
    nested = f"list_filter(json_items({value.text}), lambda item: {_IS_NESTED})"
    is_object = f"{value.is_a(Kind.OBJECT)} AND {value.text} IS NOT NULL"
    return case([(value.is_a(Kind.LIST), f"len({nested}) > 0")], is_object)
