"""The base of every YAML model, and how a document is read into models.

Reading notes each bad key or value and goes on without it, so that the checks across models still
run and the user hears of everything at once. A validation library would do less than that, and
take a fifth of a small run to start.
"""

from __future__ import annotations

from collections.abc import Mapping, Set
from contextlib import suppress
from functools import cache
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from onefold.errors import Fault, ManifestError, nearest, unknown
from onefold.manifest.document import Located, plain
from onefold.manifest.graflo_keys import UNSUPPORTED, WITHOUT_EFFECT
from onefold.manifest.values import After, Before, Free, Unfit, expected, text, truth, whole_number

M = TypeVar("M", bound="Model")

REQUIRED: Any = object()
"""The default of a field that has none."""
_SCALARS: dict[Any, Any] = {str: text, bool: truth, int: whole_number, Any: lambda given: given}


@dataclass_transform(kw_only_default=True, frozen_default=True)
class _Fields:
    """Makes fields of a class's annotations, as a frozen dataclass does, but compiles nothing."""

    defaults: ClassVar[dict[str, Any]] = {}
    """Each field, in order. An instance holds only the values that it was given."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own = [name for name, hint in cls.__annotations__.items() if "ClassVar" not in hint]
        cls.defaults = cls.defaults | {name: vars(cls).get(name, REQUIRED) for name in own}

    if not TYPE_CHECKING:

        def __init__(self, **values):
            vars(self).update(values)

        def __setattr__(self, name, value):
            raise AttributeError(f"a {type(self).__name__} is frozen; 'but' makes a changed copy")

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self.defaults)

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.defaults)
        return f"{type(self).__name__}({values})"


class Model(_Fields):
    """Values are checked when they are read from data, not when code passes them."""

    aliases: ClassVar[dict[str, str]] = {}
    """The fields whose key is another word, each with that key."""
    spellings: ClassVar[dict[str, str]] = {}
    """Other spellings of keys, each with the key that it means."""

    description: str | None = None
    semantics: Free = None

    @classmethod
    @cache
    def hints(cls) -> dict[str, Any]:
        return get_type_hints(cls, include_extras=True)

    @classmethod
    def from_data(cls, data: Any) -> Self:
        findings = Findings()
        model = findings.read(cls, data)
        findings.refuse_if_any()
        return model

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Turn a short form into the mapping that it stands for."""
        return data

    def check(self) -> None:
        """Raise a `ValueError` if the values that were read do not go together."""

    def given(self) -> dict[str, Any]:
        """The fields that were set, even if to their defaults."""
        return {name: value for name, value in vars(self).items() if name in self.defaults}

    def stated(self) -> dict[str, Any]:
        """The fields that differ from their defaults, in order."""
        given = vars(self)
        return {n: given[n] for n, usual in self.defaults.items() if given.get(n, usual) != usual}

    def to_data(self) -> Any:
        """The model as it is written in YAML, without defaults."""
        return {self.aliases.get(n, n): _written(value) for n, value in self.stated().items()}

    def but(self, **changes: Any) -> Self:
        """A copy with other values."""
        return type(self)(**vars(self) | changes)


def _written(value: Any) -> Any:
    if isinstance(value, Model):
        return value.to_data()
    if isinstance(value, dict):
        return {str(key): _written(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Set):
        return [_written(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


class AsModel(NamedTuple):
    """What a `Before` gives where the data says which of several models it is."""

    model: type[Model]
    data: Located


class _Spot(NamedTuple):
    """Where a value was written, and what a message calls it."""

    place: Located
    key: str | None
    subject: str

    def item(self) -> _Spot:
        return self._replace(subject=f"each item of {self.key!r}")


class _Noted(Exception):
    """A value cannot be used, and its faults have been noted."""


class Findings:
    """The faults of one document, and where each of its models was written."""

    def __init__(self, file: str | None = None) -> None:
        self.file = file
        self.faults: list[Fault] = []
        self._places: dict[int, tuple[Model, Located]] = {}

    def read(self, model: type[M], data: Any) -> M:
        """Build a model from what is sound in `data`; raise only if nothing is."""
        with suppress(_Noted):
            built: M = self._value(model, data, _Spot(self._nowhere(), None, "the document"))
            return built
        raise self._error()

    def add(self, model: Model, key: str | None, message: str) -> None:
        """Note a fault at one key of a model."""
        _, place = self._places.get(id(model), (model, self._nowhere()))
        self.faults.append(place.fault(message, key))

    def refuse_if_any(self) -> None:
        if self.faults:
            raise self._error()

    def _error(self) -> ManifestError:
        return ManifestError(sorted(dict.fromkeys(self.faults), key=lambda fault: fault.line or 0))

    def _nowhere(self) -> Located:
        return Located(self.file, None)

    def _refusal(self, fault: Fault) -> _Noted:
        self.faults.append(fault)
        return _Noted()

    def _value(self, hint: Any, data: Any, spot: _Spot) -> Any:
        try:
            return self._converted(hint, data, spot)
        except ManifestError as error:
            self.faults += error.faults
            raise _Noted from None
        except ValueError as error:
            message = f"{spot.subject}{' ' if isinstance(error, Unfit) else ': '}{error}"
            raise self._refusal(spot.place.fault(message, spot.key)) from None

    def _converted(self, hint: Any, data: Any, spot: _Spot) -> Any:
        origin, parts = get_origin(hint), get_args(hint)
        if origin is Annotated:
            return self._annotated(parts[0], parts[1:], data, spot)
        if isinstance(data, AsModel):
            return self._model(*data)
        if origin in (Union, UnionType):
            return self._converted(_fitting(parts, data), data, spot)
        if origin is Literal:
            if data not in parts:
                message = unknown(spot.key or "value", str(plain(data)), parts)
                raise self._refusal(spot.place.fault(message, spot.key))
            return str(data)
        if origin is tuple:
            return self._items(parts[0], data, spot)
        if origin is dict:
            if not isinstance(data, Mapping):
                raise expected("a mapping", data)
            keys, values = parts
            item = spot.item()
            return {self._value(keys, k, item): self._value(values, data[k], item) for k in data}
        if hint in _SCALARS:
            return _SCALARS[hint](data)
        return data if isinstance(data, hint) else self._model(hint, data)

    def _annotated(self, hint: Any, notes: tuple[Any, ...], data: Any, spot: _Spot) -> Any:
        for note in notes:
            if isinstance(note, Before):
                data = note.step(data)
        noted = len(self.faults)
        value = self._converted(hint, data, spot)
        for note in notes:
            if isinstance(note, After):
                if not value and len(self.faults) > noted:
                    raise _Noted  # no item was sound; to call the list empty would mislead
                value = note.step(value)
        return value

    def _items(self, hint: Any, data: Any, spot: _Spot) -> tuple[Any, ...]:
        if not isinstance(data, list | tuple | Set):
            raise expected("a list", data)
        items = []
        for item in data:
            with suppress(_Noted):
                items.append(self._value(hint, item, spot.item()))
        return tuple(items)

    def _model(self, model: type[M], data: Any) -> M:
        data = model.expand(data)
        if not isinstance(data, Mapping):
            raise expected("a mapping", data)
        place = data.like(data) if isinstance(data, Located) else self._nowhere()
        written = self._known_keys(model, self._without_graflo_keys(model, data, place), place)
        values, is_whole = {}, True
        for name, default in model.defaults.items():
            key = model.aliases.get(name, name)
            if key in written:
                with suppress(_Noted):
                    spot = _Spot(place, key, repr(key))
                    values[name] = self._value(model.hints()[name], written[key], spot)
            if default is REQUIRED and name not in values:
                is_whole = False
                if key not in written:
                    self.faults.append(place.fault(f"{key!r} is missing"))
        if not is_whole:
            raise _Noted
        built = model(**values)
        try:
            built.check()
        except ValueError as error:
            raise self._refusal(place.fault(str(error))) from None
        self._places[id(built)] = (built, place)  # holding the model keeps its id taken
        return built

    def _without_graflo_keys(
        self, model: type[Model], data: Mapping[str, Any], place: Located
    ) -> dict[str, Any]:
        unsupported = UNSUPPORTED.get(model.__name__, {})
        for key, entry in unsupported.items():
            if plain(data.get(key)) not in (None, [], {}, entry.default):
                self.faults.append(place.fault(f"{key!r} is not supported; {entry.instead}", key))
                if entry.is_decisive:
                    raise _Noted
        dropped = (*unsupported, *WITHOUT_EFFECT.get(model.__name__, ()))
        return {key: value for key, value in data.items() if key not in dropped}

    def _known_keys(
        self, model: type[Model], data: dict[str, Any], place: Located
    ) -> dict[str, Any]:
        """The values by their proper keys. A misspelt key is noted, and read as it was meant."""
        keys = [model.aliases.get(name, name) for name in model.defaults]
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


def _fitting(options: tuple[Any, ...], data: Any) -> Any:
    """Of a union's types, the one with the shape of the data; else the first."""
    if isinstance(data, Model | None) and type(data) in options:
        return type(data) if data is not None else Any
    shape = dict if isinstance(data, Mapping) else tuple if isinstance(data, list | tuple) else None
    return next((option for option in options if shape and get_origin(option) is shape), options[0])
