"""The base of every YAML model."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Self, dataclass_transform

import msgspec
from msgspec.structs import FieldInfo

from onefold.manifest.values import Free


class _FrozenKeywords(msgspec.StructMeta):
    """Saves each model from repeating these options."""

    def __new__(cls, *definition: Any) -> Any:
        return super().__new__(cls, *definition, frozen=True, kw_only=True)


@dataclass_transform(kw_only_default=True, field_specifiers=(msgspec.field,))
class _Struct(msgspec.Struct, metaclass=_FrozenKeywords):
    """Tells type checkers that the fields are keywords."""


class Model(_Struct):
    """A frozen struct. `Findings` checks the values that it reads; the constructor checks none."""

    spellings: ClassVar[dict[str, str]] = {}
    """Other spellings of keys, each with the key that it means."""

    description: str | None = None
    semantics: Free = None

    @classmethod
    @cache
    def by_key(cls) -> dict[str, FieldInfo]:
        """The fields that a document can set."""
        fields = msgspec.structs.fields(cls)
        return {field.encode_name: field for field in fields if not field.name.startswith("_")}

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Turn a short form into the mapping that it stands for."""
        return data

    def check(self) -> None:
        """Raise a `ValueError` if the values that were read do not go together."""

    def stated(self) -> dict[str, Any]:
        """By their keys, the values that differ from the defaults."""
        stated = {}
        for key, field in self.by_key().items():
            make = field.default_factory
            default = field.default if make is msgspec.NODEFAULT else make()
            if (value := getattr(self, field.name)) != default:
                stated[key] = value
        return stated

    def to_data(self) -> Any:
        """The model as it is written in YAML, without defaults."""
        return _written(self.stated())

    def but(self, **changes: Any) -> Self:
        """A copy with other values."""
        return msgspec.structs.replace(self, **changes)


def _written(value: Any) -> Any:
    if isinstance(value, Model):
        return value.to_data()
    if isinstance(value, Mapping):
        return {str(key): _written(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_written(item) for item in value]
    return msgspec.to_builtins(value, enc_hook=str)
