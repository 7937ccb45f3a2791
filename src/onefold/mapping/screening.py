"""Put a screen for placeholders wherever a source's text enters the making of a key."""

from __future__ import annotations

from dataclasses import replace

from onefold.manifest import Vertex
from onefold.mapping.fields import (
    Applied,
    ChosenField,
    First,
    Item,
    MappedField,
    Member,
    Screened,
    SourceField,
    with_inputs,
)
from onefold.mapping.placeholders import Screen

_KEEP_SPELLING = ("split", "coalesce_fields")


def has_calls(field: MappedField) -> bool:
    return any(isinstance(each, Applied) for each in with_inputs([field]))


def screened_key(key: MappedField, vertex: Vertex, name: str) -> MappedField:
    """The field that fills the key `name`, computed from text without placeholders."""
    screen = Screen.of_key(vertex, name, has_calls(key))
    if not screen.as_spelt and not screen.before_calls:
        return key
    screened: dict[MappedField, MappedField] = {}
    for field in with_inputs([key]):
        screened[field] = _screened(field, screened, screen)
    return screened[key]


def _screened(
    field: MappedField, done: dict[MappedField, MappedField], screen: Screen
) -> MappedField:
    """`done` has the screened form of each of the field's inputs."""
    match field:
        case SourceField() | Member() | Item():
            return Screened(field.level, field, screen)
        case First(options=(*_, Item() | Member())) if not has_calls(field):
            return Screened(field.level, field, screen)  # one name, found in one of several ways
        case First():
            return replace(field, options=tuple(done[option] for option in field.options))
        case ChosenField():
            then, subjects = done[field.then], field.subjects
            call = then.value if isinstance(then, Screened) else then
            if field.asks_if_called and isinstance(call, Applied):
                subjects = call.arguments
            return replace(field, subjects=subjects, then=then, otherwise=done[field.otherwise])
        case Applied():
            return _screened_call(field, done, screen)
    return field


def _screened_call(
    call: Applied, done: dict[MappedField, MappedField], screen: Screen
) -> MappedField:
    arguments = [done[argument] for argument in call.arguments]
    if call.is_built_in("gated_normalized_key"):  # its gate is no part of the key
        arguments[0] = call.arguments[0]
    result = replace(call, arguments=tuple(arguments))
    if not call.is_built_in("split"):
        return result
    earlier = (field for field in with_inputs([call]) if isinstance(field, Applied))
    if not all(field.is_built_in(*_KEEP_SPELLING) for field in earlier):
        screen = replace(screen, as_spelt=(), zeros=False)
    return Screened(call.level, result, screen)
