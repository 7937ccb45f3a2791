"""The base of every YAML model: frozen, strict about keys, and able to report all its faults.

A model that meets a bad key or value notes the fault and goes on without it, so that the checks
across models still run and the user hears of everything at once.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from onefold.errors import Fault, ManifestError, nearest, unknown
from onefold.manifest.document import Located, plain
from onefold.manifest.graflo_keys import UNSUPPORTED, WITHOUT_EFFECT

M = TypeVar("M", bound="Model")


def listed(value: Any) -> Any:
    """One item stands for a list of it."""
    return value if value is None or isinstance(value, list | tuple) else [value]


def _texts(value: Any) -> Any:
    # An unquoted `null` or `NULL` in such a list means that word.
    texts = []
    for item in () if value is None else listed(value):
        if item is None:
            texts += ["null", "NULL"]
        else:
            texts.append(str(item).lower() if isinstance(item, bool) else item)
    return texts


Name = Annotated[str, StringConstraints(min_length=1)]
Names = Annotated[tuple[Name, ...], BeforeValidator(listed)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]
Free = Annotated[Any, BeforeValidator(plain)]
Params = Annotated[dict[str, Any], BeforeValidator(plain)]


@dataclass
class Findings:
    """The faults of one document, and where each of its models was written."""

    file: str | None = None
    faults: list[Fault] = field(default_factory=list)
    _places: dict[int, tuple[Model, Located]] = field(default_factory=dict)

    def read(self, model: type[M], data: Any) -> M:
        """Build a model from what is sound in `data`; raise only if nothing is."""
        try:
            return model.model_validate(data, context=self)
        except ValidationError as error:
            if not self.faults:
                self.faults.append(Fault(_wording(error.errors()[0], "the document"), self.file))
        raise self._error()

    def locate(self, model: Model, place: Located) -> None:
        self._places[id(model)] = (model, place)  # holding the model keeps its id taken

    def add(self, model: Model, key: str | None, message: str) -> None:
        """Note a fault at one key of a model."""
        _, place = self._places.get(id(model), (model, Located(self.file, None)))
        self.faults.append(place.fault(message, key))

    def refuse_if_any(self) -> None:
        if self.faults:
            raise self._error()

    def _error(self) -> ManifestError:
        return ManifestError(sorted(dict.fromkeys(self.faults), key=lambda fault: fault.line or 0))


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_by_name=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    spellings: ClassVar[dict[str, str]] = {}
    """Other spellings of keys, each with the key that it means."""

    description: str | None = None
    semantics: Free = None

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Turn a short form into the mapping that it stands for."""
        return data

    def to_data(self) -> dict[str, Any]:
        """The model as it is written in YAML, without defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def but(self, **changes: Any) -> Self:
        """A copy with other values, which are not validated."""
        return self.model_copy(update=changes)

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, data: Any, build: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        data = data if isinstance(data, Model) else cls.expand(data)
        findings = info.context
        if not isinstance(data, dict) or not isinstance(findings, Findings):
            return build(data)
        place = data.like(data) if isinstance(data, Located) else Located(findings.file, None)
        sound = cls._known_keys(data, place, findings)
        removed: set[str] = set()
        while True:
            try:
                model = build(sound)
            except ValidationError as error:
                if not _set_aside(error.errors(), sound, removed, place, findings):
                    raise _noted() from None
            else:
                findings.locate(model, place)
                return model

    @classmethod
    def _without_graflo_keys(
        cls, data: dict[str, Any], place: Located, findings: Findings
    ) -> dict[str, Any]:
        unsupported = UNSUPPORTED.get(cls.__name__, {})
        for key, entry in unsupported.items():
            if plain(data.get(key)) not in (None, [], {}, entry.default):
                findings.faults.append(
                    place.fault(f"{key!r} is not supported; {entry.instead}", key)
                )
                if entry.is_decisive:
                    raise _noted()
        dropped = (*unsupported, *WITHOUT_EFFECT.get(cls.__name__, ()))
        return {key: value for key, value in data.items() if key not in dropped}

    @classmethod
    def _known_keys(cls, data: dict[str, Any], place: Located, findings: Findings) -> Any:
        keys = [spec.alias or name for name, spec in cls.model_fields.items()]
        known: dict[str, Any] = {}
        for written, value in cls._without_graflo_keys(data, place, findings).items():
            key = cls.spellings.get(written, written)
            if key not in keys:
                choices = [*keys, *cls.spellings]
                findings.faults.append(place.fault(unknown("key", str(key), choices), written))
                meant = nearest(str(key), choices)
                if meant is None or meant in data:
                    continue
                key = cls.spellings.get(meant, meant)
            elif key in known:
                findings.faults.append(place.fault(f"{written!r} repeats {key!r}", written))
            if value is not None:
                known[key] = value
            if written in place.lines:
                place.lines[key] = place.lines[written]
        return known


def refusal(fault: Fault, info: ValidationInfo) -> Exception:
    """What a validator raises for a fault whose place it knows."""
    if not isinstance(info.context, Findings):
        return ValueError(fault.message)
    info.context.faults.append(fault)
    return _noted()


def _noted() -> PydanticCustomError:
    return PydanticCustomError("noted", "its faults are noted")


def _set_aside(
    errors: list[ErrorDetails],
    data: dict[str, Any],
    removed: set[str],
    place: Located,
    findings: Findings,
) -> bool:
    """Note the errors and take their values out of `data`. False if that cannot mend it."""
    bad_items: dict[str, set[int]] = {}
    mendable = True
    for error in errors:
        key = str(error["loc"][0]) if error["loc"] else ""
        if error["type"] != "noted" and key not in removed:
            findings.faults.append(place.fault(_wording(error, repr(key)), key))
        item = error["loc"][1] if len(error["loc"]) > 1 else None
        if isinstance(item, int) and isinstance(data.get(key), list):
            bad_items.setdefault(key, set()).add(item)
        elif key in data:
            del data[key]
            removed.add(key)
        elif key not in removed or error["type"] == "missing":
            mendable = False
    for key, items in bad_items.items():
        if key in data:
            data[key] = [item for index, item in enumerate(data[key]) if index not in items]
    return mendable


_EXPECTED = {
    "string": "text",
    "tuple": "a list",
    "dict": "a mapping",
    "model": "a mapping",
    "bool": "true or false",
    "int": "a whole number",
}


def _wording(error: ErrorDetails, subject: str) -> str:
    kind, given = error["type"], plain(error["input"])
    if kind == "missing":
        return f"{subject} is missing"
    if kind in ("too_short", "string_too_short"):
        return f"{subject} cannot be empty"
    if kind == "literal_error":
        choices = error["ctx"]["expected"].split("'")[1::2]
        return unknown(subject.strip("'"), str(given), choices)
    if expected := _EXPECTED.get(kind.partition("_")[0]):
        subject = f"each item of {subject}" if len(error["loc"]) > 1 else subject
        return f"{subject} must be {expected}, not {repr(given)[:60]}"
    return f"{subject}: {error['msg'].removeprefix('Value error, ')}"
