"""What makes a value unfit for its property: SQL conditions, each with SQL for its message."""

from __future__ import annotations

from onefold.engine.sql import NO_TEXT, literal
from onefold.engine.values import NESTED, Value
from onefold.manifest import Property
from onefold.mapping.conversions import fails_to_convert
from onefold.mapping.functions import shown
from onefold.mapping.spellings import advice

Failure = tuple[str, str]

_ROUNDED = literal(r" *\d([.,]\d+)?[eE]\+[1-9]\d *")


def key_faults(value: Value, prop: Property) -> list[Failure]:
    x, subject = value.text, f"the key {prop.name!r} is "
    faults = []
    if value.may_be(NESTED):
        message = literal(f"{subject}a list or an object, and a key is one value")
        faults.append((f"{x} IS NOT NULL AND {value.is_a(NESTED)}", message))
    if x != NO_TEXT and prop.type not in ("FLOAT", "DOUBLE"):
        why = (
            ", a long number that has lost its last digits, as spreadsheets do; save the column "
            "as text, or declare the property DOUBLE if it is a measure"
        )
        is_rounded = f"strpos({x}, '+') > 2 AND regexp_full_match({x}, {_ROUNDED})"
        faults.append((is_rounded, f"{literal(subject)} || {shown(x)} || {literal(why)}"))
    return faults


def type_faults(value: Value, prop: Property) -> list[Failure]:
    if value.text == NO_TEXT or prop.type is None or prop.type == "STRING":
        return []
    declared = f"LIST of {prop.item_type}" if prop.item_type else prop.type
    subject = literal(f"{prop.name!r} is declared {declared}, but holds ")
    failed = fails_to_convert(value.text, prop.type, prop.item_type, prop.gathers)
    return [(failed, f"{subject} || {shown(value.text)} || {literal(advice(prop.type))}")]
