"""What a sound fragment is, and how lines of JSON become such fragments."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, Protocol

import msgspec
import orjson

from onefold.entities.lattice import schemata
from onefold.errors import OnefoldError, unknown

Entity = dict[str, Any]
"""A fragment, or a merged entity: `id`, `schema`, `properties` and context keys."""


CORE_KEYS = frozenset(["id", "schema", "properties"])
SET_KEYS = ("referents", "datasets")

# It checks the properties as it parses. Context of other shapes takes the slow way.
_decode_plain = msgspec.json.Decoder(
    dict[str, str | int | float | bool | list[str] | dict[str, list[str]] | None]
).decode
_ENCODER, _SORTING = msgspec.json.Encoder(), msgspec.json.Encoder(order="sorted")
JSON_ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)


class Proxy(Protocol):
    def to_dict(self) -> Entity: ...


EntityLike = Mapping[str, Any] | Proxy


class FragmentError(OnefoldError):
    """A fragment is malformed."""


class LineError(FragmentError):
    """A line is malformed. Whoever opened the input knows which file it is in."""

    def __init__(self, number: int, problem: str) -> None:
        super().__init__(number, problem)
        self.number = number
        self.problem = problem


def parse_lines(numbers: Iterable[int], lines: Sequence[bytes]) -> list[Entity]:
    """The fragment on each line."""
    if (fragments := parse_plain(lines)) is not None:
        return fragments
    fragments = []
    for number, line in zip(numbers, lines, strict=True):
        try:
            fragments.append(parse(line))
        except FragmentError as error:
            raise LineError(number, str(error)) from None
    return fragments


def parse_distinct(numbers: Iterable[int], lines: Sequence[bytes]) -> list[Entity]:
    """The same for lines that will all be merged by id, without repeats that would add nothing."""
    distinct = list(dict.fromkeys(lines))
    if len(distinct) == len(lines) or (fragments := parse_plain(distinct)) is None:
        return parse_lines(numbers, lines)
    if context_keys(fragments).issubset(SET_KEYS):
        return fragments
    return list(map(dict(zip(distinct, fragments, strict=True)).__getitem__, lines))


def context_keys(fragments: list[Entity]) -> set[str]:
    if max(map(len, fragments), default=0) == len(CORE_KEYS):
        return set()
    return set(chain.from_iterable(fragments)) - CORE_KEYS


def parse_plain(texts: Sequence[bytes] | Sequence[str], with_id: bool = True) -> list[Any] | None:
    """The fragments, if `normalized` would change none. No loop here runs in Python."""
    try:
        fragments: list[Any] = list(map(_decode_plain, texts))
        ids = list(map(itemgetter("id"), fragments)) if with_id else []
        plain = (
            set(map(itemgetter("schema"), fragments)) <= schemata().keys()
            and set(map(type, map(itemgetter("properties"), fragments))) <= {dict}
            and set(map(type, ids)) <= {str}
            and all(ids)
        )
    except (*JSON_ERRORS, KeyError, TypeError):
        return None
    return fragments if plain else None


def parse(text: bytes | str, **known: str) -> Entity:
    """One fragment from JSON. `known` gives keys that are kept beside the text."""
    try:
        data = msgspec.json.decode(text if isinstance(text, str) else text.decode())
    except UnicodeError:
        raise FragmentError("this is not UTF-8; unpack the file, or save it as UTF-8") from None
    except JSON_ERRORS as error:
        reason = str(error).removeprefix("JSON is malformed: ")
        raise FragmentError(
            f"this is not valid JSON ({reason}); each line must hold one whole entity"
        ) from None
    if not isinstance(data, dict):
        raise FragmentError(f"each line must hold one JSON object, not {reprlib.repr(data)}")
    return normalized(data | known)


def as_dict(entity: EntityLike) -> Entity:
    """A copy of a dict or of a followthemoney proxy."""
    if isinstance(entity, (dict, Mapping)):  # the first is much quicker to test
        return dict(entity)
    if not hasattr(entity, "to_dict"):
        raise FragmentError(f"an entity is a dict or a proxy, not {reprlib.repr(entity)}")
    return entity.to_dict()


def normalized(fragment: Entity) -> Entity:
    """Give a fragment a text id and lists of text for its properties, or say what it lacks."""
    entity_id, schema = fragment.get("id"), fragment.get("schema")
    if type(entity_id) is int:
        fragment["id"] = str(entity_id)
    elif entity_id is None or entity_id == "":
        raise FragmentError("the entity has no 'id'")
    elif not isinstance(entity_id, str):
        raise FragmentError(f"'id' must be text, not {reprlib.repr(entity_id)}")
    if not isinstance(schema, str):
        raise FragmentError("the entity needs a 'schema', such as \"Person\"")
    if schema not in schemata():
        raise FragmentError(unknown("schema", schema[:80], schemata()))
    properties = fragment.get("properties") or {}
    if not isinstance(properties, dict):
        raise FragmentError(f"'properties' must be an object, not {reprlib.repr(properties)}")
    fragment["properties"] = {name: _texts(name, values) for name, values in properties.items()}
    return fragment


def _texts(name: str, values: object) -> list[str] | tuple[str, ...]:
    if isinstance(values, str):
        return [values]
    if not isinstance(values, (list, tuple)):
        raise FragmentError(f"{name!r} must be a list of texts, not {reprlib.repr(values)}")
    for value in values:
        if not isinstance(value, str):
            raise FragmentError(f"{name!r} holds {reprlib.repr(value)}; each value must be text")
    return values


def to_json(content: Entity, entity_id: object) -> bytes:
    """What a program gave, as JSON. msgspec would write bytes in Base64, where this refuses."""
    try:
        return orjson.dumps(content)
    except orjson.JSONEncodeError as error:
        raise FragmentError(
            f"the entity {reprlib.repr(entity_id)} cannot be written as JSON: {error}"
        ) from None


def to_text(entities: Sequence[object], sort_keys: bool = False) -> bytes:
    """What was parsed or mapped, as lines of JSON."""
    try:
        return (_SORTING if sort_keys else _ENCODER).encode_lines(entities)
    except RecursionError:
        raise FragmentError("an entity is nested too deeply to be written as JSON") from None
