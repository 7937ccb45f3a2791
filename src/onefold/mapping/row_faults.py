"""What makes a value unfit for its property: SQL conditions, each with SQL for its message."""

from __future__ import annotations

from collections.abc import Sequence

from onefold.engine.sql import NO_TEXT, case, literal
from onefold.engine.values import NESTED, Kind, Value
from onefold.errors import ROUNDED_NUMBER
from onefold.manifest import Property
from onefold.mapping.conversions import fails_to_convert
from onefold.mapping.functions import shown
from onefold.mapping.lists import holds_nested
from onefold.mapping.spellings import as_written, remedy

Failure = tuple[str, str]

MAX_NESTING = 200
MAX_COMBINATIONS = 1000
_UUID = "(?i)([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})?"
_NO_BRACKET = literal(r'"([^"\\]|\\.)*"|[^][{}"]+')
_ROUNDED = literal(rf'( *|\[(.*,)?" *){ROUNDED_NUMBER} *(".*)?')  # alone, or in a list


def key_faults(value: Value, prop: Property, takes_list: bool = False) -> list[Failure]:
    faults = rounding_faults(value, prop)
    if not value.may_be(NESTED):
        return faults
    subject, is_there = f"the key {prop.name!r} is", f"{value.text} IS NOT NULL"
    if value.may_be(Kind.OBJECT):
        advice = literal(
            f"{subject} an object, and a key is one value; take one of its members with a path, "
            f"as in 'from: {{{prop.name}: FIELD."
        )
        member = f"coalesce(json_keys({value.text})[1], 'MEMBER')"
        faults.append(
            (f"{is_there} AND {value.is_a(Kind.OBJECT)}", f"{advice} || {member} || '}}'''")
        )
    if value.may_be(Kind.LIST) and takes_list:
        faults.append((holds_nested(value), literal(f"{subject} a list of lists or objects")))
    elif value.may_be(Kind.LIST):
        problem = "a list, and a key is one value; only a branch with 'link: true' takes a list"
        faults.append((f"{is_there} AND {value.is_a(Kind.LIST)}", literal(f"{subject} {problem}")))
    return faults


def assigned_faults(value: Value, prop: Property) -> list[Failure]:
    is_uuid = f"regexp_full_match(strip({value.text}), {literal(_UUID)})"
    subject = literal(f"{prop.name!r} is 'assigned', so it must be a UUID, not ")
    advice = literal("; for other ids, write 'identity' in place of 'assigned'")
    return [(f"NOT {is_uuid}", f"{subject} || {shown(value.text)} || {advice}")]


def combination_faults(branch: str, values: Sequence[Value]) -> list[Failure]:
    """For the fields of one branch, whose lists give a record every combination of their items."""
    lists = [value for value in values if value.may_be(Kind.LIST)]
    counts = [
        case([(value.is_a(Kind.LIST), f"CAST(len(json_items({value.text})) AS DOUBLE)")], "1")
        for value in lists
    ]
    message = f"the lists of the branch {branch!r} give over {MAX_COMBINATIONS:,} values"
    return [(f"{' * '.join(counts)} > {MAX_COMBINATIONS}", literal(message))] if counts else []


def rounding_faults(value: Value, prop: Property) -> list[Failure]:
    """For a key, or for what a function makes a key from."""
    if value.text == NO_TEXT or prop.type in ("FLOAT", "DOUBLE"):
        return []
    subject = literal(f"the key {prop.name!r} is ")
    why = literal(
        ", a long number that has lost its last digits, as spreadsheets do; save the column as "
        "text, or declare the property DOUBLE if it is a measure"
    )
    x = value.text
    starts = f"({x} < ':' OR {value.is_a(Kind.LIST)})" if value.may_be(Kind.LIST) else f"{x} < ':'"
    may_be = (
        f"{starts} AND NOT {x} BETWEEN '!' AND ',~' AND (contains({x}, 'E') OR contains({x}, 'e+'))"
    )
    is_rounded = f"{may_be} AND regexp_full_match({x}, {_ROUNDED})"
    return [(is_rounded, f"{subject} || {shown(value.text)} || {why}")]


def nesting_faults(value: Value, prop: Property) -> list[Failure]:
    if not value.may_be(NESTED):
        return []
    brackets = f"replace(regexp_replace({value.text}, {_NO_BRACKET}, '', 'g'), '{{', '[')"
    is_deep = f"{value.is_a(NESTED)} AND strlen({value.text}) > {2 * MAX_NESTING}"
    is_deep += f" AND contains({brackets}, repeat('[', {MAX_NESTING + 1}))"
    return [(is_deep, literal(f"{prop.name!r} is nested past the limit of {MAX_NESTING} levels"))]


def type_faults(value: Value, prop: Property) -> list[Failure]:
    if value.text == NO_TEXT or prop.type is None or prop.type == "STRING":
        return []
    declared = f"LIST of {prop.item_type}" if prop.item_type else prop.type
    subject = literal(f"{prop.name!r} is declared {declared}, but holds ")
    failed = fails_to_convert(value.text, prop.type, prop.item_type, prop.gathers)
    return [
        (failed, f"{subject} || {shown(as_written(value.text))} || {remedy(prop.type, value.text)}")
    ]
