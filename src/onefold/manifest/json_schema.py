"""The manifest's JSON Schema, for editors."""

from __future__ import annotations

import types
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from onefold.manifest import pipeline
from onefold.manifest.filters import Filter
from onefold.manifest.graflo_keys import UNSUPPORTED, WITHOUT_EFFECT
from onefold.manifest.manifest import Manifest
from onefold.manifest.model import Model
from onefold.manifest.schema import Keep, KeepRule, Property, SecondaryIdentity
from onefold.manifest.values import Before

Schema = dict[str, Any]

_TEXT: Schema = {"type": ["string", "number", "boolean"]}  # a name may look like a number
_NAMED_BY_PLACE = (SecondaryIdentity, "name")
_SHORT_FORMS: dict[type[Model], Schema] = {
    Property: _TEXT,
    Filter: {"type": ["array", "object"]},
    Keep: {"enum": list(get_args(KeepRule))},
    SecondaryIdentity: {"type": "array", "items": _TEXT},
}


def json_schema() -> Schema:
    """With the other spellings and the short forms that the models accept."""
    builder = _Definitions()
    root = builder.model(Manifest)
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "onefold manifest"}
    return head | {"allOf": [root], "definitions": dict(sorted(builder.definitions.items()))}


class _Definitions:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}

    def of(self, hint: Any, notes: tuple[Any, ...] = ()) -> Schema:
        origin, parts = get_origin(hint), get_args(hint)
        is_lenient = any(isinstance(note, Before) for note in notes)
        if origin is Annotated:
            return self.of(parts[0], parts[1:])
        if hint == pipeline.Step:
            return self.step()
        if origin in (Union, types.UnionType):
            options = [self.of(part) for part in parts if part is not type(None)]
            return {"anyOf": options} if len(options) > 1 else options[0]
        if origin is tuple:
            item = self.of(parts[0])
            items = {"type": "array", "items": {"anyOf": [item, {"type": "null"}]}}
            return {"anyOf": [items, item]} if is_lenient else {"type": "array", "items": item}
        if origin is dict:
            return {"type": "object", "additionalProperties": self.of(parts[1])}
        if origin is Literal:
            return {"enum": [*parts, *(part.lower() for part in parts if is_lenient)]}
        if isinstance(hint, type) and issubclass(hint, Model):
            return self.model(hint)
        return {str: _TEXT, bool: {"type": "boolean"}, int: {"type": "integer"}}.get(hint, {})

    def model(self, model: type[Model]) -> Schema:
        if model.__name__ not in self.definitions:
            self.definitions[model.__name__] = {}  # models may hold themselves
            whole = self.mapping(model)
            short = _SHORT_FORMS.get(model)
            self.definitions[model.__name__] = {"anyOf": [whole, short]} if short else whole
        return {"$ref": f"#/definitions/{model.__name__}"}

    def mapping(self, model: type[Model]) -> Schema:
        keys, required = {}, []
        for key, field in model.by_key().items():
            keys[key] = self.of(field.type)
            if not field.required:
                keys[key] = {"anyOf": [keys[key], {"type": "null"}]} if keys[key] else {}
            elif key not in model.spellings.values() and (model, key) != _NAMED_BY_PLACE:
                required.append(key)
        keys |= {other: keys[key] for other, key in model.spellings.items()}
        keys |= {key: {} for key in WITHOUT_EFFECT.get(model.__name__, ())}
        for key, entry in UNSUPPORTED.get(model.__name__, {}).items():
            keys[key] = {
                "enum": [None, [], {}, *([] if entry.default is None else [entry.default])]
            }
        if model is Property:
            keys["merge"] = {"enum": ["replace", "union"]}
        if model in pipeline.STEP_KINDS.values():
            keys["type"] = {"enum": [k for k, kind in pipeline.STEP_KINDS.items() if kind is model]}
        whole = {"type": "object", "properties": keys, "additionalProperties": False}
        if model.__doc__:
            whole["description"] = model.__doc__
        return whole | {"required": required}

    def step(self) -> Schema:
        if "Step" not in self.definitions:
            self.definitions["Step"] = {}
            kinds = {name: self.model(kind) for name, kind in pipeline.STEP_KINDS.items()}
            wrapped = {"type": "object", "properties": kinds | {"when": self.model(pipeline.When)}}
            flat = list({kind["$ref"]: kind for kind in kinds.values()}.values())
            self.definitions["Step"] = {"anyOf": [*flat, wrapped | {"additionalProperties": False}]}
        return {"$ref": "#/definitions/Step"}
