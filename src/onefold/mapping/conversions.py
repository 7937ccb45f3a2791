"""Text to a declared type. The engine's own casts are too forgiving: they read 1.5 as an INT."""

from __future__ import annotations

from collections.abc import Callable

from onefold.engine.sql import NO_TEXT, case, literal, literals
from onefold.engine.values import NESTED, Kind, Value
from onefold.manifest.schema import GENERAL_PLACEHOLDERS
from onefold.mapping.placeholders import unless_placeholder

_WHOLE = r"[+-]?\d+(\.00?)?"  # not 1.000, which may be a thousand
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_DAY = r"\d{4}-\d\d-\d\d"
_TIME_IN_UTC = rf"{_DAY}([T ]\d\d:\d\d(:\d\d(\.\d+)?Z?)?)?"
_TIME = rf"{_DAY}([T ]\d\d:\d\d(:\d\d(\.\d+)?)?( ?(Z|UTC|[+-]\d\d(:?\d\d)?))?)?"
_NOT_FINITE = "-?(?i:nan|infinity|inf)"
_WRITTEN_FOR_NOTHING = ("NaN", "nan", "NaT", "0000-00-00", "0000-00-00 00:00:00")
"""By pandas and MySQL."""
_UUID = r"(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"


def _cast(text: str, shape: str, engine_type: str) -> str:
    """Trimming is slow, so only text that has padding is trimmed."""
    bare, padded = (f"regexp_full_match({text}, '{pad}(?:{shape}){pad}')" for pad in ("", " *"))
    return case(
        [
            (bare, f"TRY_CAST({text} AS {engine_type})"),
            (padded, f"TRY_CAST(trim({text}, ' ') AS {engine_type})"),
        ]
    )


def to_long_whole(text: str) -> str:
    """Up to 38 digits, where a double keeps 15."""
    return _cast(text, _WHOLE, "DECIMAL(38, 0)")


def to_double(text: str) -> str:
    number = f"TRY_CAST({text} AS DOUBLE)"
    return case([(f"regexp_full_match({text}, ' *{_NUMBER} *') AND isfinite({number})", number)])


def to_bool(text: str) -> str:
    word = f"lower(trim({text}, ' '))"
    yes, no = "('true', 't', 'yes', 'y', '1')", "('false', 'f', 'no', 'n', '0')"
    return case([(f"{word} IN {yes}", "TRUE"), (f"{word} IN {no}", "FALSE")])


def _to_time(text: str) -> str:
    # The engine wants seconds before a zone, and no space before an offset.
    joined = rf"regexp_replace({text}, '(:[\d.]+) ([+-]\d|Z)', '\1\2')"
    whole = rf"regexp_replace({joined}, '([T ]\d\d:\d\d)(Z|[+-]| UTC)', '\1:00\2')"
    zoned = f"CAST(TRY_CAST(trim({whole}, ' ') AS TIMESTAMPTZ) AS TIMESTAMP)"
    in_range = f"list_filter([{zoned}], lambda moment: year(moment) BETWEEN 1 AND 9999)[1]"
    is_usual = f"{text} BETWEEN '0001' AND '9999' AND regexp_full_match({text}, '{_TIME_IN_UTC}')"
    is_time = f"regexp_full_match({text}, ' *{_TIME} *')"
    return case([(is_usual, f"TRY_CAST({text} AS TIMESTAMP)"), (is_time, in_range)])


# For each declared type: the type that the graph holds, and the conversion, NULL where it fails.
DECLARED: dict[str, tuple[str, Callable[[str], str]]] = {
    "STRING": ("VARCHAR", lambda text: text),
    "INT": ("BIGINT", lambda text: _cast(text, _WHOLE, "BIGINT")),
    "UINT": ("UBIGINT", lambda text: _cast(text, _WHOLE, "UBIGINT")),
    "FLOAT": ("DOUBLE", to_double),
    "DOUBLE": ("DOUBLE", to_double),
    "BOOL": ("BOOLEAN", to_bool),
    "DATETIME": ("TIMESTAMP", _to_time),
    "UUID": ("UUID", lambda text: _cast(text, _UUID, "UUID")),
}


def present(text: str) -> str:
    """A value of a type other than STRING, where a placeholder is no value."""
    if text == NO_TEXT:
        return text
    is_value = f"{text} NOT IN ({literals(_WRITTEN_FOR_NOTHING)})"
    return case([(is_value, unless_placeholder(text, GENERAL_PLACEHOLDERS))])


def converted(text: str, declared: str, item_type: str | None = None, gathers: bool = False) -> str:
    """`text` in its declared type. A list that `gathers` values takes a lone one as an item."""
    if item_type is None:
        return DECLARED[declared][1](text)
    convert = DECLARED[item_type][1]
    texts = f"list_transform(json_items({text}), lambda j: json_text(j))"
    items = f"list_filter({texts}, lambda t: t IS NOT NULL)"
    is_list = f"starts_with({text}, '[') AND json_valid({text})"
    lone = [(f"{text} IS NOT NULL", f"[{convert(text)}]")] if gathers else []
    return case([(is_list, f"list_transform({items}, lambda t: {convert('t')})"), *lone])


def fails_to_convert(text: str, declared: str, item_type: str | None, gathers: bool) -> str:
    result = converted(text, declared, item_type, gathers)
    failed = f"{result} IS NULL"
    if item_type:
        failed = f"coalesce(list_count({result}) < len({result}), TRUE)"
    # The test for a placeholder is the slower one, and few values need it.
    return case([(f"{text} IS NOT NULL AND {failed}", f"{present(text)} IS NOT NULL")], "FALSE")


def as_json(value: Value) -> str:
    """A value as JSON text."""
    is_bare = value.is_a(NESTED | Kind.INT | Kind.BOOL | Kind.FLOAT)
    is_finite = f"{value.text} NOT IN ('inf', '-inf')"
    return case([(f"{is_bare} AND {is_finite}", value.text)], f"json_quote({value.text})")


def valid_json(value: Value) -> str:
    """A value's text, with null for a nested NaN and "inf" for Infinity: JSON has neither."""
    if not value.may_be(NESTED):
        return value.text
    # Each such word is put between two control characters, which valid JSON cannot hold.
    opens, closes = "\x01", "\x02"
    text = value.text
    for pattern, replacement in (
        (rf'("(?:[^"\\]|\\.)*")|({_NOT_FINITE})', rf"\1{opens}\2{closes}"),
        (f"{opens}{closes}", ""),
        (f"{opens}-?(?i:nan){closes}", "null"),
        (f"{opens}(-?)[A-Za-z]+{closes}", r'"\1inf"'),
    ):
        text = f"regexp_replace({text}, {literal(pattern)}, {literal(replacement)}, 'g')"
    may_have_one = f"regexp_matches({value.text}, {literal(f'[:,[] ?{_NOT_FINITE}')})"
    return case([(f"{value.is_a(NESTED)} AND {may_have_one}", text)], value.text)
