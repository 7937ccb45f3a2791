"""Spell a value that someone asks for as the pipelines spell the key."""

from __future__ import annotations

import json

from onefold.engine.layers import Layers
from onefold.engine.values import Value
from onefold.manifest import Manifest
from onefold.mapping.fields import Applied, ChosenField, Constant, First, MappedField, SourceField
from onefold.mapping.functions import compile_call
from onefold.mapping.placeholders import Screen
from onefold.mapping.plan import plan_resource

Chain = tuple[Applied, ...]
"""The calls that lead from a source's text to a key, first to last."""

_PASS_ONE_VALUE = ("split", "coalesce_fields")


def as_pipelines_spell(
    manifest: Manifest, type_name: str, key_field: str, layers: Layers, text: str
) -> str | None:
    """SQL for what the pipelines make of a source's `text` on its way to a key field.

    It is NULL for a placeholder. None if there are no calls, or the resources do not agree on one
    chain of built-in ones. The calls may change what they gave themselves, as `tagged_key` does,
    so a value may also have to be tried as it is.
    """
    plans = (plan_resource(manifest, resource) for resource in manifest.resources.values())
    slots = [
        slot
        for plan in plans
        for slot in plan.slots
        if slot.vertex.name == type_name and slot.use != "lookup" and key_field in slot.fields
    ]
    chains = [chain for slot in slots for chain in _chains(slot.fields[key_field])]
    ways = {tuple((call.function, call.params, call.output) for call in chain) for chain in chains}
    if len(ways) != 1 or not chains[0]:
        return None
    if any(not call.built_in or len(call.arguments) > 1 for call in chains[0]):
        return None
    screen = Screen.of_key(manifest.vertices[type_name], key_field, before_calls=True)
    value = Value(layers.let(screen.passed(layers.let(f"strip_marks({text})", key_field))))
    for call in chains[0]:
        outputs, _ = compile_call(layers, call.built_in or "", [value], json.loads(call.params))
        value = outputs[call.output]
    return value.text


def _chains(field: MappedField) -> list[Chain]:
    """Each way in which a field may get its value."""
    match field:
        case Constant(text=None):
            return []
        case Applied():
            earlier = [chain for argument in field.arguments for chain in _chains(argument)]
            if field.is_built_in(*_PASS_ONE_VALUE):
                return earlier
            return [(*chain, field) for chain in earlier]
        case ChosenField() if field.asks_if_called:
            return _chains(field.then)
        case ChosenField():
            return _chains(field.then) + _chains(field.otherwise)
        case First(options=(first, *others)):
            # The column that a renamed or computed field hides is no way of its own.
            fallbacks = (option for option in others if not isinstance(option, SourceField))
            return [chain for option in (first, *fallbacks) for chain in _chains(option)]
    return [()]
