"""Read a document into models, and report all its faults at once, each with its line.

A bad key or value is noted and left out, so that the checks across models still run.
"""

from __future__ import annotations

from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

import msgspec

from onefold.errors import Fault, ManifestError, nearest, unknown
from onefold.manifest.document import Located, plain
from onefold.manifest.graflo_keys import UNSUPPORTED, WITHOUT_EFFECT
from onefold.manifest.model import Model
from onefold.manifest.values import Before

M = TypeVar("M", bound=Model)

_WANTED = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "a mapping",
}
_OLDER_TRUTHS = {"yes": True, "on": True, "y": True, "no": False, "off": False, "n": False}


class AsModel(NamedTuple):
    """What a `Before` gives where the data says which of several models it is."""

    model: type[Model]
    data: Located


class _Spot(NamedTuple):
    """Where a value was written, and what a message calls it."""

    place: Located
    key: str | None
    subject: str


class _Noted(Exception):
    """A value cannot be used, and its faults have been noted."""


class Findings:
    """The faults of one document, and where each of its models was written."""

    def __init__(self, file: str | None = None) -> None:
        self.file = file
        self.faults: list[Fault] = []
        self._nowhere = Located(file, None)
        self._places: dict[int, tuple[Model, Located]] = {}

    def read(self, model: type[M], data: Any) -> M:
        """Build a model from what is sound in `data`; raise only if nothing is."""
        if data is None:
            raise ManifestError([Fault("is empty", self.file)])
        with suppress(_Noted):
            built: M = self._value(model, data, _Spot(self._nowhere, None, "the document"))
            return built
        raise self._error()

    def written(self, model: Model) -> Located:
        """The mapping that a model was read from."""
        return self._places.get(id(model), (model, self._nowhere))[1]

    def add(self, model: Model, key: str | None, message: str) -> None:
        """Note a fault at one key of a model."""
        self.faults.append(self.written(model).fault(message, key))

    def refuse_if_any(self) -> None:
        if self.faults:
            raise self._error()

    def _error(self) -> ManifestError:
        return ManifestError(sorted(dict.fromkeys(self.faults), key=lambda fault: fault.line or 0))

    def _refusal(self, spot: _Spot, message: str) -> _Noted:
        self.faults.append(spot.place.fault(message, spot.key))
        return _Noted()

    def _value(self, hint: Any, data: Any, spot: _Spot) -> Any:
        try:
            return self._converted(hint, data, spot)
        except ManifestError as error:
            self.faults += error.faults
            raise _Noted from None
        except ValueError as error:
            raise self._refusal(spot, f"{spot.subject}: {error}") from None

    def _converted(self, hint: Any, data: Any, spot: _Spot) -> Any:
        origin, parts = get_origin(hint), get_args(hint)
        item = spot._replace(subject=f"each item of {spot.key!r}")
        if origin is Annotated:
            return self._annotated(parts[0], parts[1:], data, spot)
        if isinstance(data, AsModel):
            return self._model(data.model, data.data, spot)
        if hint is Any or (isinstance(data, Model) and type(data) in (hint, *parts)):
            return data
        if origin in (Union, UnionType):
            shape = tuple if isinstance(data, list | tuple) else type(plain(data))
            fitting = (option for option in parts if get_origin(option) is shape)
            return self._converted(next(fitting, parts[0]), data, spot)
        if origin is Literal:
            if data not in parts:
                raise self._refusal(spot, unknown(str(spot.key), str(plain(data)), parts))
            return str(data)
        if origin is tuple:
            items = []
            for each in self._basic(list, data, spot):
                with suppress(_Noted):
                    items.append(self._value(parts[0], each, item))
            return tuple(items)
        if origin is dict:
            pairs = self._basic(dict, data, spot).items()
            return {
                self._value(parts[0], k, item): self._value(parts[1], v, item) for k, v in pairs
            }
        return self._basic(hint, data, spot) if hint in _WANTED else self._model(hint, data, spot)

    def _basic(self, kind: Any, data: Any, spot: _Spot) -> Any:
        if kind is str and isinstance(data, str | int | float) and not isinstance(data, bool):
            # As it was spelt, even if that looks like a number. Half a surrogate pair fails.
            return str(data).encode().decode()
        given = plain(data) if isinstance(data, str) else data
        if kind is bool:
            given = _OLDER_TRUTHS.get(str(given).lower(), given)
        try:
            return msgspec.convert(given, kind, strict=False)
        except msgspec.ValidationError:
            message = f"{spot.subject} must be {_WANTED[kind]}, not {repr(plain(data))[:60]}"
            raise self._refusal(spot, message) from None

    def _annotated(self, hint: Any, notes: tuple[Any, ...], data: Any, spot: _Spot) -> Any:
        """A note is a `Before`, a `Meta`, or a function that gives the value to keep."""
        for note in notes:
            if isinstance(note, Before):
                data = note.step(data)
        value = self._converted(hint, data, spot)
        for note in notes:
            if isinstance(note, msgspec.Meta):
                try:
                    msgspec.convert(value, Annotated[type(value), note])
                except msgspec.ValidationError:
                    raise self._refusal(spot, f"{spot.subject} {note.description}") from None
            elif callable(note):
                value = note(value)
        return value

    def _model(self, model: type[M], data: Any, spot: _Spot) -> M:
        data = model.expand(data)
        place = data if isinstance(data, Located) else self._nowhere
        place = place.like(self._basic(dict, data, spot))
        given = self._known_keys(model, self._without_graflo_keys(model, place), place)
        fields, values = model.by_key(), {}
        for key, field in fields.items():
            if key in given:
                with suppress(_Noted):
                    at = _Spot(place, key, repr(key))
                    values[field.name] = self._value(field.type, given[key], at)
            elif field.required:
                self.faults.append(place.fault(f"{key!r} is missing"))
        if any(field.required and field.name not in values for field in fields.values()):
            raise _Noted
        built = model(**values)
        try:
            built.check()
        except ValueError as error:
            raise self._refusal(_Spot(place, None, ""), str(error)) from None
        self._places[id(built)] = (built, place)  # holding the model keeps its id taken
        return built

    def _without_graflo_keys(self, model: type[Model], place: Located) -> dict[str, Any]:
        unsupported = UNSUPPORTED.get(model.__name__, {})
        for key, entry in unsupported.items():
            if plain(place.get(key)) not in (None, [], {}, entry.default):
                self.faults.append(place.fault(f"{key!r} is not supported; {entry.instead}", key))
                if entry.is_decisive:
                    raise _Noted
        dropped = (*unsupported, *WITHOUT_EFFECT.get(model.__name__, ()))
        return {key: value for key, value in place.items() if key not in dropped}

    def _known_keys(
        self, model: type[Model], data: dict[str, Any], place: Located
    ) -> dict[str, Any]:
        """The values by their proper keys. A misspelt key is noted, and read as it was meant."""
        keys = model.by_key()
        known: dict[str, Any] = {}
        for written, value in data.items():
            key = model.spellings.get(written, written)
            if key not in keys:
                choices = [*keys, *model.spellings]
                self.faults.append(place.fault(unknown("key", str(key), choices), written))
                meant = nearest(str(key), choices)
                if meant is None or meant in data:
                    continue
                key = model.spellings.get(meant, meant)
            elif key in known:
                self.faults.append(place.fault(f"{written!r} repeats {key!r}", written))
            if value is not None:
                known[key] = value
            if written in place.lines:
                place.lines[key] = place.lines[written]
        return known
