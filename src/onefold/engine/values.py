"""Every value travels as text with a kind, so sources of any type meet without loss."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntFlag

from onefold.engine.sql import NO_TEXT, case, coalesce


class Kind(IntFlag):
    """What a value was before it became text. The store holds these numbers."""

    TEXT = 1
    INT = 2
    FLOAT = 4
    BOOL = 8
    LIST = 16  # its text is JSON
    OBJECT = 32  # its text is JSON
    DATE = 64
    TIMESTAMP = 128
    INSTANT = 256  # a timestamp in UTC
    DECIMAL = 512


NESTED = Kind.LIST | Kind.OBJECT


@dataclass(frozen=True)
class Value:
    """SQL for a value's text, which is NULL where it is empty, and its kind or SQL for that."""

    text: str
    kind: Kind | str = Kind.TEXT

    @property
    def kind_sql(self) -> str:
        return self.kind if isinstance(self.kind, str) else str(int(self.kind))

    def may_be(self, kinds: Kind) -> bool:
        return self.text != NO_TEXT and (isinstance(self.kind, str) or bool(self.kind & kinds))

    def is_a(self, kinds: Kind) -> str:
        """The condition that the value has one of these kinds."""
        if isinstance(self.kind, str):
            return f"({self.kind} & {int(kinds)}) <> 0"
        return "TRUE" if self.kind & kinds else "FALSE"


NO_VALUE = Value(NO_TEXT)


def json_value(raw: str) -> Value:
    """The value that a column of JSON text spells."""
    return Value(f"json_text({raw})", f"json_kind({raw})")


def first_value(values: Iterable[Value]) -> Value:
    """The first that is not empty."""
    filled = [value for value in dict.fromkeys(values) if value.text != NO_TEXT] or [NO_VALUE]
    kinds = [(f"{value.text} IS NOT NULL", value.kind_sql) for value in filled[:-1]]
    same_kind = len({value.kind for value in filled}) == 1
    kind = filled[0].kind if same_kind else case(kinds, filled[-1].kind_sql)
    return Value(coalesce(value.text for value in filled), kind)


def either(condition: str, then: Value, otherwise: Value = NO_VALUE) -> Value:
    if then == otherwise:
        return then
    kinds = {value.kind for value in (then, otherwise) if value.text != NO_TEXT} or {Kind.TEXT}
    by_condition = case([(condition, then.kind_sql)], otherwise.kind_sql)
    text = case([(condition, then.text)], otherwise.text)
    return Value(text, kinds.pop() if len(kinds) == 1 else by_condition)
