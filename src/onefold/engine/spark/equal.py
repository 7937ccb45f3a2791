"""All that Spark computes by itself: the constructs that give DuckDB's answers, and their forms.

A scalar that is not here goes to DuckDB on the workers. An aggregate that is not here is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase

from sqlglot import exp

from onefold.engine.macros import MARKS, WHITE_SPACE
from onefold.engine.spark.dialect import called
from onefold.engine.spark.types import INTEGERS, Type, item_type


@dataclass(frozen=True)
class Operand:
    """An argument as Spark's SQL. Its type is looked up only if a form asks for it."""

    sql: str
    type: Callable[[], Type]

    def __str__(self) -> str:
        return self.sql


@dataclass(frozen=True)
class Scalar:
    form: Callable[..., str]
    takes: Collection[str] | None
    """The types of argument that it is equal for; None for all."""
    arguments: int | None = None


_TEXT = {"VARCHAR"}
TEXT_OR_INTEGERS = _TEXT | INTEGERS


def _listed(operands: Sequence[object]) -> str:
    return ", ".join(map(str, operands))


def _same(name: str) -> Callable[..., str]:
    return lambda *operands: f"{name}({_listed(operands)})"


def _concat(*parts: Operand) -> str:
    return f"concat_ws('', {_listed([f'CAST({part} AS STRING)' for part in parts])})"


SCALARS = {
    "coalesce": Scalar(_same("coalesce"), None),
    "nullif": Scalar(_same("nullif"), _TEXT, 2),
    "concat": Scalar(_concat, TEXT_OR_INTEGERS),
    "contains": Scalar(_same("contains"), _TEXT, 2),
    "starts_with": Scalar(_same("startswith"), _TEXT, 2),
    "ends_with": Scalar(_same("endswith"), _TEXT, 2),
    "strlen": Scalar(lambda x: f"CAST(octet_length({x}) AS BIGINT)", _TEXT, 1),
    "length": Scalar(lambda x: f"CAST(length({x}) AS BIGINT)", _TEXT, 1),
    "strip": Scalar(lambda x: f"btrim({x}, '{WHITE_SPACE}')", _TEXT, 1),
    "strip_marks": Scalar(lambda x: f"btrim({x}, '{WHITE_SPACE}{MARKS}')", _TEXT, 1),
    "sha256": Scalar(lambda x: f"sha2({x}, 256)", _TEXT, 1),
    "fingerprint": Scalar(_same("md5"), _TEXT, 1),
    "least": Scalar(_same("least"), TEXT_OR_INTEGERS, 2),
    "greatest": Scalar(_same("greatest"), TEXT_OR_INTEGERS, 2),
}

# Operators that SQLGlot writes for Spark, and the types of operand that they are equal for.
OPERATORS: dict[type[exp.Expr], Collection[str] | None] = {
    **dict.fromkeys((exp.Paren, exp.And, exp.Or, exp.Not, exp.Is, exp.In, exp.Case, exp.If)),
    **dict.fromkeys((exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)),
    **dict.fromkeys((exp.LT, exp.LTE, exp.GT, exp.GTE), TEXT_OR_INTEGERS | {"HUGEINT", "UBIGINT"}),
    **dict.fromkeys((exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.BitwiseAnd), INTEGERS),
    **dict.fromkeys((exp.IntDiv, exp.Mod), INTEGERS),
    exp.DPipe: TEXT_OR_INTEGERS,
}


def word_in_any_case(node: exp.Expr) -> exp.Expr | None:
    """The `x` of `lower(x) IN (…)` over ASCII words, which every key is tested with."""
    if isinstance(node, exp.In) and called(node.this) == "lower" and node.expressions:
        is_ascii = all(word.is_string and word.name.isascii() for word in node.expressions)
        return node.this.expressions[0] if is_ascii else None
    return None


def lower_to_ascii(text: str) -> str:
    """Lower only the letters that become ASCII: the engines disagree on some others."""
    return f"translate({text}, '{ascii_uppercase}\u0130\u212a', '{ascii_lowercase}ik')"


def not_among(value: str, query: str) -> str:
    """NOT IN, without the NULLs for whose sake Spark would take the list through the driver."""
    stop = "raise_error('onefold has no form in Spark for NOT IN with a NULL')"
    same = f"coalesce(_member, {stop}) = coalesce({value}, {stop})"
    return f"(NOT EXISTS (SELECT 1 FROM {query} AS members(_member) WHERE {same}))"


def sort_key(value: Operand) -> str:
    """What sorts in Spark as the value does in DuckDB, where NULL is the greatest item."""
    if value.type().id != "list":
        return value.sql
    item = Operand("item", lambda: item_type(value.type()))
    return f"transform({value}, item -> {row_key([item])})"


def row_key(parts: Sequence[Operand]) -> str:
    return f"struct({_listed([f'({part}) IS NULL, {sort_key(part)}' for part in parts])})"


def _extreme(name: str) -> Callable[[Operand], str]:
    def form(value: Operand) -> str:
        key = sort_key(value)
        return f"{name}({value})" if key == value.sql else f"{name}_by({value}, {key})"

    return form


def _winner(name: str) -> Callable[[Operand, Operand], str]:
    # Spark would let a NULL value win.
    return lambda value, merit: f"{name}({value}, IF(({value}) IS NULL, NULL, {merit}))"


AGGREGATES: dict[str, Callable[..., str]] = {
    "count": _same("count"),
    "sum": _same("sum"),
    "count_if": lambda holds: f"sum(CAST({holds} AS INT))",  # NULL for no rows, unlike Spark's
    "bit_or": _same("bit_or"),
    "bool_or": _same("bool_or"),
    "bool_and": _same("bool_and"),
    "min": _extreme("min"),
    "max": _extreme("max"),
    "arg_min": _winner("min_by"),
    "arg_max": _winner("max_by"),
    "best": _winner("max_by"),
}
WINDOWS = AGGREGATES | {"row_number": _same("row_number")}
