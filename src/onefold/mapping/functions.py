"""The built-in functions, as SQL that gives Python's answers.

Each takes the query's layers, then its input values, then the manifest's `params`. NULL in gives
NULL out. `manifest.signatures` says which inputs and parameters are valid.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, TypeVar

import msgspec

from onefold.engine.layers import Layers
from onefold.engine.sql import case, literal, literals
from onefold.engine.values import NESTED, Kind, Value, either, first_value
from onefold.manifest.patterns import has_group
from onefold.manifest.schema import GENERAL_PLACEHOLDERS
from onefold.mapping.conversions import to_bool, to_double
from onefold.mapping.lists import holds_nested, on_each_item, text_list
from onefold.mapping.placeholders import unless_placeholder

Compile = TypeVar("Compile", bound=Callable[..., Value | Sequence[Value]])
Lists = Literal["refused", "each item", "flat", "whole"]
"""What a function does with a list. Only those that take it `whole` also take objects."""


class Function(msgspec.Struct, frozen=True):
    compile: Callable[..., Value | Sequence[Value]]
    expects: str | None
    """What its input must be, if no result for an input is a failure."""
    lists: Lists


FUNCTIONS: dict[str, Function] = {}


def built_in(expects: str | None = None, lists: Lists = "refused") -> Callable[[Compile], Compile]:
    def register(function: Compile) -> Compile:
        FUNCTIONS[function.__name__] = Function(function, expects, lists)
        return function

    return register


def _text(sql: str) -> Value:
    return Value(f"nullif({sql}, '')")


def _stripped(q: Layers, value: Value, chars: str | None = None) -> str:
    x = value.text
    return q.let(f"strip({x})" if chars is None else f"strip_chars({x}, {literal(chars)})")


def _folded(q: Layers, x: str, casefold: bool) -> Value:
    return _text(q.let(f"casefold({x})") if casefold else x)


@built_in(lists="each item")
def remove_prefix(q: Layers, value: Value, prefix: str) -> Value:
    x = value.text
    cut = (f"starts_with({x}, {literal(prefix)})", f"substring({x}, {len(prefix) + 1})")
    return _text(q.let(case([cut], x)))


@built_in(lists="each item")
def remove_suffix(q: Layers, value: Value, suffix: str) -> Value:
    x = value.text
    cut = (f"ends_with({x}, {literal(suffix)})", f"left({x}, length({x}) - {len(suffix)})")
    return _text(q.let(case([cut], x)))


@built_in(lists="each item")
def normalized_key(
    q: Layers,
    value: Value,
    strip_chars: str | None = None,
    strip_prefix: str | None = None,
    casefold: bool = True,
) -> Value:
    x = _stripped(q, value, strip_chars)
    if strip_prefix:
        x = q.let(remove_prefix(q, Value(x), strip_prefix).text)
    return _folded(q, x, casefold)


@built_in(lists="each item")
def gated_normalized_key(
    q: Layers,
    gate: Value,
    value: Value,
    prefix: str = "",
    strip_chars: str | None = None,
    strip_prefix: str | None = None,
    casefold: bool = True,
) -> Value:
    key = normalized_key(q, value, strip_chars, strip_prefix, casefold)
    return either(f"starts_with({gate.text}, {literal(prefix)})", key)


@built_in(lists="each item")
def affix_gated_key(
    q: Layers,
    value: Value,
    prefix: str = "",
    suffix: str = "",
    strip_chars: str | None = None,
    casefold: bool = True,
) -> Value:
    x = _stripped(q, value, strip_chars)
    rest = f"length({x}) - {len(prefix) + len(suffix)}"
    fits = (
        f"starts_with({x}, {literal(prefix)}) AND ends_with({x}, {literal(suffix)}) AND {rest} > 0"
    )
    return _folded(q, q.let(case([(fits, f"substring({x}, {len(prefix) + 1}, {rest})")])), casefold)


@built_in(lists="each item")
def tagged_key(
    q: Layers,
    value: Value,
    tag: str | None = None,
    sep: str = ":",
    placeholders: Sequence[str] = GENERAL_PLACEHOLDERS,
) -> Value:
    key = unless_placeholder(_stripped(q, value), placeholders)
    return Value(f"{literal(tag + sep)} || {key}" if tag else key)


@built_in(lists="each item")
def normalize_label(q: Layers, value: Value) -> Value:
    folded = q.let(f"casefold({q.let(f'nfkc({value.text})')})")
    return _text(q.let(f"words({folded})"))


@built_in(lists="whole")
def coalesce_fields(q: Layers, *values: Value, fields: list[str]) -> Value:
    return first_value(either(f"strip({value.text}) <> ''", value) for value in values)


@built_in(lists="flat")
def split(q: Layers, value: Value, sep: str = ",") -> Value:
    x = value.text
    items = f"list_transform(json_items({x}), lambda j: coalesce(json_text(j), ''))"
    is_list = f"starts_with({x}, '[') AND json_valid({x})"  # also one that a cell spells as JSON
    whole = q.let(case([(is_list, f"array_to_string({items}, {literal(sep)})")], x))
    parts = f"list_transform(string_split({whole}, {literal(sep)}), lambda part: strip(part))"
    return text_list(q, parts)


@built_in(lists="each item")
def regex_replace(q: Layers, value: Value, pattern: str, replacement: str = "") -> Value:
    return _text(q.let(f"regexp_replace({value.text}, {literals([pattern, replacement])}, 'g')"))


@built_in(lists="each item")
def regex_extract(q: Layers, value: Value, pattern: str, group: int | None = None) -> Value:
    group = int(has_group(pattern)) if group is None else group
    return _text(q.let(f"regexp_extract({value.text}, {literals([pattern, group])})"))


@built_in("text with that many parts")
def split_keep_part(q: Layers, value: Value, sep: str = "/", keep: int | list[int] = -1) -> Value:
    parts = q.let(f"string_split({value.text}, {literal(sep)})")
    places = keep if isinstance(keep, list) else [keep]
    # An empty part is a result, not a failure, so it stays '' here.
    return Value(
        f" || {literal(sep)} || ".join(f"{parts}[{i + 1 if i >= 0 else i}]" for i in places)
    )


@built_in(lists="each item")
def camel_to_snake(q: Layers, value: Value) -> Value:
    words = rf"regexp_replace({value.text}, '(.)([A-Z][a-z]+)', '\1_\2', 'g')"
    split = q.let(rf"regexp_replace({words}, '([a-z0-9])([A-Z])', '\1_\2', 'g')")
    return Value(f"lower_text({split})")


@built_in(lists="each item")
def snake_to_camel(q: Layers, value: Value, upper_first: bool = False) -> Value:
    x = value.text
    words = q.let(f"list_filter(string_split({x}, '_'), lambda word: word <> '')")
    first = f"{'capitalize' if upper_first else 'lower_text'}({words}[1])"
    rest = f"array_to_string(list_transform({words}[2:], lambda word: capitalize(word)), '')"
    camel = f"concat(regexp_extract({x}, '^_*'), {first}, {rest}, regexp_extract({x}, '_*$'))"
    return Value(case([(f"len({words}) > 0", camel)], x))


def _numeral(q: Layers, value: Value) -> str:
    """Text as Python reads numbers: any script's digits, and `_` between them."""
    x = q.let(f"ascii_digits({_stripped(q, value)})")
    is_grouped = rf"contains({x}, '_') AND NOT regexp_matches({x}, '(^|\D)_|_(\D|$)')"
    return q.let(case([(is_grouped, f"replace({x}, '_', '')")], x))


def _integer(q: Layers, value: Value) -> str:
    x = _numeral(q, value)
    digits = rf"regexp_extract({x}, '^[+-]?0*(\d+)$', 1)"
    sign = case([(f"starts_with({x}, '-') AND {digits} <> '0'", "'-'")], "''")
    from_flag = (value.is_a(Kind.BOOL), f"CASE {x} WHEN 'true' THEN '1' WHEN 'false' THEN '0' END")
    return q.let(case([from_flag], f"{sign} || nullif({digits}, '')"))


def _whole(q: Layers, number: str) -> Value:
    """A double without a fraction as an integer, unless it is too large to be exact."""
    number = q.let(number)
    text = q.let(f"number_text({number})")
    return either(f"abs({number}) < 1e16", Value(text, Kind.INT), Value(text, Kind.FLOAT))


@built_in(lists="whole")
def try_int(q: Layers, value: Value) -> Value:
    parsed = first_value([Value(_integer(q, value), Kind.INT), value])
    if not value.may_be(Kind.FLOAT):
        return parsed
    return either(
        value.is_a(Kind.FLOAT), _whole(q, f"trunc(TRY_CAST({value.text} AS DOUBLE))"), parsed
    )


@built_in("a whole number")
def whole_number(q: Layers, value: Value) -> Value:
    """Python's `int`."""
    parsed = try_int(q, value)
    return Value(case([(parsed.is_a(Kind.INT), parsed.text)]), Kind.INT)


@built_in("a number")
def round_str(q: Layers, value: Value, ndigits: int | None = None) -> Value:
    number = q.let(to_double(_numeral(q, value)))
    if ndigits is None:
        return _whole(q, f"rounded({number}, 0)")
    unit = f"1e{-ndigits}"
    rounded = (
        f"rounded({number}, {ndigits})"
        if ndigits >= 0
        else f"rounded({number} / {unit}, 0) * {unit}"
    )
    return Value(f"number_text({q.let(rounded)})", Kind.FLOAT)


def _date_parts(q: Layers, value: Value, shape: str, layout: str) -> list[Value]:
    fits = f"regexp_full_match({value.text}, '{shape}') AND NOT starts_with({value.text}, '0000')"
    date = q.let(case([(fits, f"parse_time({value.text}, [{literals([layout])}])")]))
    return [
        Value(f"CAST({part}({date}) AS VARCHAR)", Kind.INT) for part in ("year", "month", "day")
    ]


@built_in("a date like 2020-01-31")
def parse_date_standard(q: Layers, value: Value) -> list[Value]:
    return _date_parts(q, value, r"\d{4}-\d\d?-\d\d?", "%Y-%m-%d")


@built_in("a date like 20200131")
def parse_date_conf(q: Layers, value: Value) -> list[Value]:
    return _date_parts(q, value, r"\d{8}", "%Y%m%d")


@built_in("a date like 20200131")
def parse_date_ibes(q: Layers, date: Value, time: Value) -> Value:
    day = rf"regexp_replace({date.text}, '(\d{{4}})(\d\d)(\d\d)', '\1-\2-\3')"
    fits = rf"regexp_full_match({date.text}, '\d{{8}}')"
    return either(fits, Value(f"{day} || 'T' || {time.text} || 'Z'"))


@built_in()
def parse_date_yahoo(q: Layers, value: Value) -> Value:
    return Value(f"{value.text} || 'T12:00:00Z'")


# A resource's `types` are these four.


@built_in("a whole number")
def as_int(q: Layers, value: Value) -> Value:
    return Value(_integer(q, value), Kind.INT)


@built_in("a number")
def as_float(q: Layers, value: Value) -> Value:
    return Value(f"number_text({q.let(to_double(_numeral(q, value)))})", Kind.FLOAT)


@built_in("true or false")
def as_bool(q: Layers, value: Value) -> Value:
    return Value(f"CAST({to_bool(value.text)} AS VARCHAR)", Kind.BOOL)


@built_in(lists="whole")
def as_str(q: Layers, value: Value) -> Value:
    return Value(value.text)


@built_in(lists="whole")
def unless_missing(q: Layers, value: Value) -> Value:
    return Value(unless_placeholder(value.text, GENERAL_PLACEHOLDERS), value.kind)


_SUBJECTS = {f"as_{name}": f"'types: {name}'" for name in ("int", "float", "bool", "str")}
_SUBJECTS["whole_number"] = "int"


def compile_call(
    q: Layers,
    name: str,
    arguments: Sequence[Value],
    params: dict[str, object],
    on_lists: bool = True,
) -> tuple[list[Value], list[tuple[str, str]]]:
    """A built-in's outputs, and each way for it to fail: a condition and SQL for its message.

    Without `on_lists`, a function that could work on each item of a list is compiled for none.
    """
    function = FUNCTIONS[name]
    lists = "refused" if function.lists == "each item" and not on_lists else function.lists

    def on_one(layers: Layers, value: Value) -> Value:
        result = function.compile(layers, *arguments[:-1], value, **params)
        assert isinstance(result, Value)
        return result

    result: Value | Sequence[Value]
    if lists == "each item" and arguments[-1].may_be(Kind.LIST):
        result = on_each_item(q, arguments[-1], on_one)
    else:
        result = function.compile(q, *arguments, **params)
    outputs = [result] if isinstance(result, Value) else list(result)
    outputs = [replace(output, text=q.let(output.text, name)) for output in outputs]
    subject = _SUBJECTS.get(name, name)
    failures = []
    for value in arguments:
        if lists == "whole" or not value.may_be(NESTED):
            continue
        is_unfit = f"{value.text} IS NOT NULL AND {value.is_a(NESTED)}"
        unfit = "no list or object"
        if function.lists != "refused" and value is arguments[-1]:
            is_unfit = is_unfit if lists == "refused" else holds_nested(value)
            unfit = "no object, and no list of lists or objects"
        failures.append((is_unfit, literal(f"{subject} takes {unfit}")))
    if function.expects:
        filled = " AND ".join(f"strip({value.text}) <> ''" for value in arguments)
        message = (
            f"{literal(f'{subject} needs {function.expects}, not ')} || {shown(arguments[0].text)}"
        )
        failures.append((f"{outputs[0].text} IS NULL AND {filled}", message))
        outputs = [Value(f"nullif({output.text}, '')", output.kind) for output in outputs]
    return outputs, failures


def shown(text: str) -> str:
    """A value as a message quotes it."""
    return f"json_quote(left({text}, 80))"
