"""The expressions of one SELECT, as Spark's SQL."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

from sqlglot import exp

from onefold.engine.spark import equal
from onefold.engine.spark.dialect import called, for_duckdb, for_spark, refusal, written
from onefold.engine.spark.types import INTEGERS, Columns, Type, spark_type

_BARE = (exp.Literal, exp.Null, exp.Boolean, exp.Paren, exp.And, exp.Or)


class Host(Protocol):
    """What rendering needs of an engine."""

    @property
    def aggregates(self) -> Collection[str]:
        """The names of all functions that DuckDB applies to more than one row."""

    def columns(self, sql: str) -> Columns:
        """The columns that DuckDB would give a query."""

    def delegate(self, sql: str, inputs: Sequence[Type], result: Type) -> str:
        """The name of a Spark function that has DuckDB compute `sql` from `a0`, `a1`…"""


class Expressions:
    """`source` gives the select's FROM clause, and `subquery` renders a query that is nested."""

    def __init__(
        self,
        host: Host,
        source: Callable[[], str],
        subquery: Callable[[exp.Expr], str],
    ) -> None:
        self._host = host
        self._source = source
        self._subquery = subquery

    def render(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Column | exp.Star):
            return for_spark(node)
        if isinstance(node, exp.Subquery):
            return f"({self._subquery(node.this)})"
        if self._spans_rows(node):
            return self._over_rows(node)
        if isinstance(node, exp.Not) and (listed := node.this.args.get("query")):
            return equal.not_among(self.render(node.this.this), self.render(listed))
        if not self._stays_in_spark(node):
            return self._delegated(node)
        if word := equal.word_in_any_case(node):
            words = ", ".join(map(self.render, node.expressions))
            return f"({equal.lower_to_ascii(self.render(word))} IN ({words}))"
        if name := called(node):
            return equal.SCALARS[name].form(*map(self._operand, node.expressions))
        if isinstance(node, exp.Cast):
            target = spark_type(self._type(node)).simpleString()
            return f"CAST({self.render(node.this)} AS {target})"
        shell = node.copy()
        for part, copied in zip(_operands(node), list(_operands(shell)), strict=True):
            copied.replace(written(self.render(part)))
        # The engines rank all other operators differently.
        return for_spark(shell) if isinstance(node, _BARE) else f"({for_spark(shell)})"

    def _operand(self, node: exp.Expr) -> equal.Operand:
        return equal.Operand(self.render(node), lambda: self._type(node))

    def _spans_rows(self, node: exp.Expr) -> bool:
        return isinstance(node, exp.Window | exp.Filter) or called(node) in self._host.aggregates

    def _is_input(self, node: exp.Expr) -> bool:
        """Whether a node's value comes from outside the row's own arithmetic."""
        is_membership = isinstance(node, exp.In) and bool(node.args.get("query"))
        return (
            is_membership or isinstance(node, exp.Column | exp.Subquery) or self._spans_rows(node)
        )

    def _stays_in_spark(self, node: exp.Expr) -> bool:
        if not isinstance(node, exp.Case) and called(node) != "coalesce":
            return self._is_equal(node)
        # Spark calls Python for every row, also where a branch is not taken and would fail.
        return self._is_wholly_equal(node)

    def _is_wholly_equal(self, node: exp.Expr) -> bool:
        if word := equal.word_in_any_case(node):
            return self._is_wholly_equal(word)
        return self._is_input(node) or (
            self._is_equal(node) and all(map(self._is_wholly_equal, _operands(node)))
        )

    def _is_equal(self, node: exp.Expr) -> bool:
        """Whether Spark does this node's own operation as DuckDB does."""
        if isinstance(node, exp.Literal):
            return node.is_string or (node.is_int and len(node.name) < 19)
        if isinstance(node, exp.Null | exp.Boolean):
            return True
        if isinstance(node, exp.Cast):
            return not isinstance(node, exp.TryCast) and self._is_plain_cast(node)
        if scalar := equal.SCALARS.get(called(node)):
            takes = scalar.takes if scalar.arguments in (None, len(node.expressions)) else ()
        else:
            takes = equal.OPERATORS.get(type(node), ())
        return takes is None or (
            bool(takes) and all(str(self._type(part)) in takes for part in _operands(node))
        )

    def _is_plain_cast(self, cast: exp.Cast) -> bool:
        return isinstance(cast.this, exp.Null) or (
            str(self._type(cast)) in equal.TEXT_OR_INTEGERS
            and str(self._type(cast.this)) in INTEGERS
        )

    def _over_rows(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Window):
            return self._window(node)
        if called(node) == "unnest" and len(node.expressions) == 1:
            return f"explode({self.render(node.expressions[0])})"
        only = ""
        if isinstance(node, exp.Filter):
            node, only = node.this, f" FILTER (WHERE {self.render(node.expression.this)})"
        if called(node) == "list" and not isinstance(node.expressions[0], exp.Order | exp.Distinct):
            # Spark would drop NULL items, and give [] for no rows.
            entries = f"collect_list(named_struct('item', {self.render(node.expressions[0])}))"
            return f"IF(count(*){only} > 0, ({entries}{only}).item, NULL)"
        return self._call(node, equal.AGGREGATES) + only

    def _call(self, node: exp.Expr, forms: Mapping[str, Callable[..., str]]) -> str:
        name = called(node)
        is_ordered = any(isinstance(each, exp.Order) for each in node.expressions)
        if name not in forms or is_ordered:
            raise refusal(f"the aggregate {for_duckdb(node)}")
        if name == "sum" and str(self._type(node)) != "HUGEINT":  # fractions depend on the order
            raise refusal(f"the inexact {for_duckdb(node)}")
        return forms[name](*map(self._argument, node.expressions))

    def _argument(self, node: exp.Expr) -> equal.Operand:
        if isinstance(node, exp.Distinct):
            (value,) = node.expressions
            return equal.Operand(f"DISTINCT {self.render(value)}", lambda: self._type(value))
        if called(node) == "row":
            key = equal.row_key([self._operand(part) for part in node.expressions])
            return equal.Operand(key, lambda: self._type(node))
        return self._operand(node)

    def _window(self, window: exp.Window) -> str:
        if window.args.get("spec") or window.args.get("alias"):
            raise refusal(f"the window {for_duckdb(window)}")
        clauses = []
        if keys := window.args.get("partition_by"):
            clauses.append(f"PARTITION BY {', '.join(map(self.render, keys))}")
        if order := window.args.get("order"):
            clauses.append(f"ORDER BY {', '.join(map(self.ordered, order.expressions))}")
        return f"{self._call(window.this, equal.WINDOWS)} OVER ({' '.join(clauses)})"

    def ordered(self, key: exp.Ordered) -> str:
        direction = "DESC" if key.args.get("desc") else "ASC"
        nulls = "FIRST" if key.args.get("nulls_first") else "LAST"
        return f"{self.render(key.this)} {direction} NULLS {nulls}"

    def _delegated(self, node: exp.Expr) -> str:
        sql, inputs = _with_parameters(node, self._is_input)
        function = self._host.delegate(sql, list(map(self._type, inputs)), self._type(node))
        # A function without arguments would not learn how many rows there are.
        return f"{function}({', '.join(map(self.render, inputs)) or '0'})"

    def _type(self, node: exp.Expr) -> Type:
        """Asked of DuckDB, apart from the rest of the query wherever that can be done."""
        if isinstance(node, exp.Column) and not node.table and node.name in self._source_types:
            return self._source_types[node.name]
        if isinstance(node, exp.Column) or (self._is_input(node) and not self._spans_rows(node)):
            return self._host.columns(f"SELECT {for_duckdb(node)} {self._source()}")[0][1]
        sql, inputs = _with_parameters(node, self._is_input)
        cells = [f"CAST(NULL AS {self._type(each)}) AS a{i}" for i, each in enumerate(inputs)]
        return self._host.columns(f"SELECT {sql} FROM (SELECT {', '.join(cells) or 0})")[0][1]

    @cached_property
    def _source_types(self) -> dict[str, Type]:
        return dict(self._host.columns(f"SELECT * {self._source()}"))


def _operands(node: exp.Expr) -> Iterator[exp.Expr]:
    """The expressions that a node computes with; a WHEN is not one, but holds two."""
    for child in node.iter_expressions():
        if isinstance(node, exp.Case) and isinstance(child, exp.If):
            yield from child.iter_expressions()
        elif not isinstance(child, exp.DataType | exp.Identifier):
            yield child


def _with_parameters(
    node: exp.Expr, is_input: Callable[[exp.Expr], bool]
) -> tuple[str, list[exp.Expr]]:
    """DuckDB's SQL for an expression with `a0`, `a1`… in place of its inputs, and those."""
    places: dict[str, int] = {}
    inputs: list[exp.Expr] = []

    def swap(each: exp.Expr) -> exp.Expr:
        # The node may be an aggregate itself, alone or under its OVER or FILTER.
        is_wrapped = isinstance(each.parent, exp.Window | exp.Filter) and each.arg_key == "this"
        if each.parent is None or is_wrapped or not is_input(each):
            return each
        if (text := for_duckdb(each)) not in places:
            places[text] = len(inputs)
            inputs.append(each.copy())
        return exp.column(f"a{places[text]}")

    return for_duckdb(node.transform(swap)), inputs
