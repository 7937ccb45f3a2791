"""Compute on each item of a list what is computed on a single value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from onefold.engine.layers import Layers
from onefold.engine.sql import case
from onefold.engine.values import Kind, Value, either

_IS_NESTED = "(starts_with(item, '[') OR starts_with(item, '{'))"


@dataclass(frozen=True)
class TextList(Value):
    """A list that a call has made. The next call takes its `texts`, and so parses no JSON."""

    texts: str = ""


def text_list(layers: Layers, texts: str) -> TextList:
    """Those of some texts that are not empty, as a value."""
    filled = layers.let(f"list_filter({texts}, lambda item: item <> '')", "texts")
    quoted = f"list_transform({filled}, lambda item: json_quote(item))"
    return TextList(_json_list(quoted), Kind.LIST, filled)


class ItemLayers(Layers):
    """Layers in which each name holds a list, with an entry for each `item` of a list."""

    def __init__(self, layers: Layers, items: str) -> None:
        self._outer = layers
        self._items = layers.let(items, "items")

    def let(self, sql: str, hint: str = "") -> str:
        if sql == "item":
            return sql
        return f"{self._outer.let(self.each(sql), hint or 'each item')}[place]"

    def each(self, sql: str) -> str:
        """The list of what an expression gives for the items."""
        return f"list_transform({self._items}, lambda item, place: {sql})"


def on_each_item(layers: Layers, value: Value, compute: Callable[[Layers, Value], Value]) -> Value:
    """What `compute` makes of a value, or the list of what it makes of the value's items.

    Items that are lists or objects stay as they are, for `holds_nested` to find.
    """
    if isinstance(value, TextList):
        items = ItemLayers(layers, value.texts)
        return text_list(layers, items.each(compute(items, Value("item")).text))
    items = ItemLayers(layers, case([(value.is_a(Kind.LIST), f"json_items({value.text})")]))
    text = items.let("json_text(item)")
    result = items.let(compute(items, Value(text)).text)
    entry = case([(f"{_IS_NESTED} OR {result} = {text}", "item")], f"json_quote({result})")
    filled = f"list_filter({items.each(entry)}, lambda entry: entry IS NOT NULL)"
    results = Value(layers.let(_json_list(filled), "list"), Kind.LIST)
    if value.kind == Kind.LIST:
        return results
    return either(value.is_a(Kind.LIST), results, compute(layers, value))


def holds_nested(value: Value) -> str:
    """The condition that a value is an object, or a list with lists or objects in it."""
    if isinstance(value, TextList):
        return "FALSE"
    nested = f"list_filter(json_items({value.text}), lambda item: {_IS_NESTED})"
    may_be = f"(contains({value.text}, '{{') OR contains(substring({value.text}, 2), '['))"
    is_object = f"{value.is_a(Kind.OBJECT)} AND {value.text} IS NOT NULL"
    return case([(value.is_a(Kind.LIST), f"{may_be} AND len({nested}) > 0")], is_object)


def _json_list(json_texts: str) -> str:
    return f"nullif('[' || array_to_string({json_texts}, ',') || ']', '[]')"
