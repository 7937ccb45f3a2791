"""A vertex type's `filters` as a condition in SQL."""

from __future__ import annotations

from collections.abc import Mapping

from onefold.engine.sql import all_of, any_of, literal
from onefold.engine.values import NO_VALUE, Kind, Value
from onefold.manifest.filters import Filter
from onefold.mapping.conversions import to_bool, to_double, to_long_whole


def passes(test: Filter, values: Mapping[str, Value]) -> str:
    """Never NULL: an empty value, or a text where a number is compared, passes only `!=`."""
    parts = [passes(part, values) for part in test.deps]
    value = values.get(test.field or "", NO_VALUE)
    match test.operator:
        case "AND":
            return all_of(parts)
        case "OR":
            return any_of(parts)
        case "NOT":
            return f"(NOT {parts[0]})"
        case "IF_THEN":
            return f"(NOT {parts[0]} OR {parts[1]})"
        case "IS_NULL" | "IS_NOT_NULL":
            return f"({value.text} {test.operator.replace('_', ' ')})"
        case "!=":
            return f"(NOT {_compared(value.text, '=', test.value[0])})"
        case "==" | "IN":
            return any_of(_compared(value.text, "=", constant) for constant in test.value)
        case "ANY_IN":
            listed = f"CASE WHEN {value.is_a(Kind.LIST)} THEN json_items({value.text}) END"
            fits = any_of(_compared("json_text(j)", "=", constant) for constant in test.value)
            return f"coalesce(len(list_filter({listed}, lambda j: {fits})) > 0, FALSE)"
    return _compared(value.text, test.operator, test.value[0])


def _compared(text: str, operator: str, constant: str | float) -> str:
    """The manifest's constant says how to read the text."""
    if isinstance(constant, str):
        left, right = f"strip({text})", literal(constant)
    elif isinstance(constant, bool):
        left, right = to_bool(text), str(constant).upper()
    else:
        left, right = to_double(text), f"CAST({literal(repr(constant))} AS DOUBLE)"
    tests = [f"{left} {operator} {right}", "FALSE"]
    if isinstance(constant, int) and 10**15 <= abs(constant) < 10**38:  # a double would round it
        tests.insert(0, f"{to_long_whole(text)} {operator} CAST('{constant}' AS DECIMAL(38, 0))")
    return f"coalesce({', '.join(tests)})"
