"""What each built-in function takes and gives. `mapping.functions` compiles them."""

from __future__ import annotations

import re
from typing import Any

import msgspec

from onefold.errors import unknown
from onefold.manifest.patterns import regex_fault

BUILT_IN_MODULES = (None, "graflo.util.transform")
UNBUILT_FUNCTIONS = (
    "parse_date_standard_to_epoch",
    "parse_date_reference",
    "standardize",
    "cast_ibes_analyst",
    "parse_multi_item",
    "pick_unique_dict",
    "clear_first_level_nones",
)

TEXT = "text (in quotes, if it looks like a number)"
TEXT_OR_NULL = "text or null"
SEPARATOR = "text that is not empty"
GROUP = "the number of a group, from 0 to 9"
FLAG = "true or false"
DIGITS = "a whole number up to 300"
POSITIONS = "a whole number or a list of them"
FIELDS = "a list of field names"
CALLING_CODE = "a country calling code, such as 44"
LAYOUTS = "a list of date layouts with a year, a month and a day, such as ['%d/%m/%Y']"


def _is_position(value: Any) -> bool:
    return type(value) is int and abs(value) < 2**30


def _is_layout(value: Any) -> bool:
    if not isinstance(value, str) or not re.fullmatch(r"([^%]|%[YymbBdHIMSfp])+", value):
        return False
    return all(re.search(f"%[{part}]", value) for part in ("Yy", "mbB", "d"))


def _is_list_of(fits: Any, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(fits, value))


_FITS = {
    TEXT: lambda value: isinstance(value, str),
    TEXT_OR_NULL: lambda value: value is None or isinstance(value, str),
    SEPARATOR: lambda value: isinstance(value, str) and value != "",
    GROUP: lambda value: type(value) is int and 0 <= value <= 9,
    FLAG: lambda value: isinstance(value, bool),
    DIGITS: lambda value: value is None or (type(value) is int and abs(value) <= 300),
    POSITIONS: lambda value: _is_position(value) or _is_list_of(_is_position, value),
    FIELDS: lambda value: _is_list_of(lambda item: isinstance(item, str), value),
    CALLING_CODE: lambda value: bool(re.fullmatch(r"[1-9][0-9]{0,2}", str(value))),
    LAYOUTS: lambda value: _is_list_of(_is_layout, value),
}


class Signature(msgspec.Struct, frozen=True):
    params: dict[str, str] = msgspec.field(default_factory=dict)
    required: tuple[str, ...] = ()
    inputs: int = 1
    outputs: int = 1

    def faults(self, params: dict[str, Any]) -> list[str]:
        faults = [
            f"the parameter {name!r} is missing" for name in self.required if name not in params
        ]
        for name, value in params.items():
            if name not in self.params:
                faults.append(unknown("parameter", name, self.params))
            elif not _FITS[self.params[name]](value):
                faults.append(f"the parameter {name!r} must be {self.params[name]}, not {value!r}")
        if "pattern" in self.params and not faults:
            replacement = params.get("replacement", f"\\{params.get('group', 0)}")
            faults += filter(None, [regex_fault(params["pattern"], replacement)])
        return faults


_CLEANING = {"strip_chars": TEXT_OR_NULL, "casefold": FLAG}

SIGNATURES = {
    "normalized_key": Signature({**_CLEANING, "strip_prefix": TEXT_OR_NULL}),
    "gated_normalized_key": Signature(
        {**_CLEANING, "strip_prefix": TEXT_OR_NULL, "prefix": TEXT}, inputs=2
    ),
    "affix_gated_key": Signature({**_CLEANING, "prefix": TEXT, "suffix": TEXT}),
    "tagged_key": Signature({"tag": TEXT_OR_NULL, "sep": TEXT}),
    "normalized_number": Signature(),
    "normalized_phone": Signature({"country_code": CALLING_CODE}),
    "normalized_date": Signature({"formats": LAYOUTS}, required=("formats",)),
    "normalized_email": Signature(),
    "split": Signature({"sep": SEPARATOR}),
    "regex_replace": Signature({"pattern": SEPARATOR, "replacement": TEXT}, required=("pattern",)),
    "regex_extract": Signature({"pattern": SEPARATOR, "group": GROUP}, required=("pattern",)),
    "normalize_label": Signature(),
    "coalesce_fields": Signature({"fields": FIELDS}, required=("fields",), inputs=0),
    "split_keep_part": Signature({"sep": SEPARATOR, "keep": POSITIONS}),
    "remove_prefix": Signature({"prefix": TEXT}, required=("prefix",)),
    "remove_suffix": Signature({"suffix": TEXT}, required=("suffix",)),
    "camel_to_snake": Signature(),
    "snake_to_camel": Signature({"upper_first": FLAG}),
    "try_int": Signature(),
    "round_str": Signature({"ndigits": DIGITS}),
    "parse_date_standard": Signature(outputs=3),
    "parse_date_conf": Signature(outputs=3),
    "parse_date_ibes": Signature(inputs=2),
    "parse_date_yahoo": Signature(),
}
