"""A DuckDB query as Spark's SQL that gives the same rows, or a refusal that names what differs."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Protocol

from sqlglot import exp

from onefold.engine.spark import expressions
from onefold.engine.spark.dialect import (
    called,
    for_duckdb,
    for_spark,
    parse,
    refusal,
    unescaped,
    written,
)

_CLAUSES = {"expressions", "distinct", "from_", "joins", "where", "group", "having"}
_ENDINGS = {"order", "limit"}


class QueryHost(expressions.Host, Protocol):
    def table_view(self, table: str, with_rowid: bool) -> str:
        """The name in Spark of one of the engine's tables."""

    def files_view(self, files: tuple[Path, ...]) -> str:
        """A name in Spark for the rows of Parquet files."""


def render(host: QueryHost, sql: str) -> str:
    return _query(host, _without_steps(_without_named_windows(parse(sql)), {}))


def inputs(sql: str) -> tuple[set[str], set[Path]]:
    """The tables and the Parquet files that a query reads. Anything else counts as a table."""
    tables: set[str] = set()
    files: set[Path] = set()
    for node in _without_steps(parse(sql), {}).find_all(exp.Table):
        if called(node.this) == "read_parquet":
            files.update(_files(node.this))
        else:
            tables.add(node.name)
    return tables, files


def _files(call: exp.Expr) -> tuple[Path, ...]:
    return tuple(unescaped(file.name) for file in call.expressions[0].expressions)


def _without_named_windows(query: exp.Expr) -> exp.Expr:
    """With each window of a WINDOW clause where it is used."""
    for select in list(query.find_all(exp.Select)):
        named = {window.name: window for window in select.args.pop("windows", None) or ()}
        for use in list(select.find_all(exp.Window)):
            if use.alias in named and use.parent_select is select:
                _allow(use, {"this", "alias", "over"})
                definition = named[use.alias].copy()
                for part in ("alias", "partition_by", "order", "spec"):
                    use.set(part, definition.args.get(part))
    return query


def _without_steps(node: exp.Expr, steps: Mapping[str, exp.Expr]) -> exp.Expr:
    """With each step of a WITH where it is read, so that any part can be typed by itself."""
    if clause := node.args.get("with_"):
        _allow(clause, {"expressions"})
        node.set("with_", None)
        for step in clause.expressions:
            _allow(step.args["alias"], {"this"})
            steps = {**steps, step.alias: _without_steps(step.this, steps)}
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier) and node.name in steps:
        _allow(node, {"this", "alias"})
        alias = node.args.get("alias") or exp.TableAlias(this=node.this)
        return exp.Subquery(this=steps[node.name].copy(), alias=alias)
    for child in list(node.iter_expressions()):
        if (changed := _without_steps(child, steps)) is not child:
            child.replace(changed)
    return node


def _query(host: QueryHost, node: exp.Expr) -> str:
    if isinstance(node, exp.Subquery):
        _allow(node, {"this"})
        return f"({_query(host, node.this)})"
    if isinstance(node, exp.Union):
        _allow(node, {"this", "expression", "distinct"})
        operator = "UNION" if node.args["distinct"] else "UNION ALL"
        return f"{_query(host, node.this)} {operator} {_query(host, node.expression)}"
    if not isinstance(node, exp.Select):
        raise refusal(f"the statement {node.key.upper()}")
    _allow(node, _CLAUSES | _ENDINGS)
    return _Select(host, node).render()


def _allow(node: exp.Expr, known: Collection[str]) -> None:
    for name, value in node.args.items():
        if value and name not in known:
            raise refusal(f"a query with {name.rstrip('_').replace('_', ' ').upper()}")


class _Select:
    """Builds a second tree, since types are asked of the first until the end."""

    def __init__(self, host: QueryHost, select: exp.Select) -> None:
        self.host = host
        self.select = select
        self.start: exp.From | None = select.args.get("from_")
        self.joins: list[exp.Join] = select.args.get("joins") or []
        self.source = cache(
            lambda: " ".join(map(for_duckdb, filter(None, [self.start, *self.joins])))
        )
        self.expressions = expressions.Expressions(host, self.source, lambda q: _query(host, q))
        columns = (c for each in select.expressions for c in each.find_all(exp.Column))
        self.reads_rowid = any(column.name == "rowid" for column in columns)

    def render(self) -> str:
        given = self.select.args
        if sum(called(n) == "unnest" for each in given["expressions"] for n in each.walk()) > 1:
            raise refusal("two unnests side by side")
        result = exp.Select(expressions=[written(self._output(e)) for e in given["expressions"]])
        if distinct := given.get("distinct"):
            _allow(distinct, ())
            result.set("distinct", exp.Distinct())
        if self.start:
            result.set("from_", exp.From(this=self._relation(self.start.this)))
        result.set("joins", [self._join(join) for join in self.joins])
        for name in ("where", "having"):
            if clause := given.get(name):
                result.set(name, type(clause)(this=self._value(clause.this)))
        if group := given.get("group"):
            _allow(group, {"expressions"})
            result.set("group", exp.Group(expressions=[self._value(e) for e in group.expressions]))
        if order := given.get("order"):
            result = self._sorted(result, order.expressions)
        if limit := given.get("limit"):
            result.set("limit", limit.copy())
        return for_spark(result)

    def _sorted(self, result: exp.Select, order: list[exp.Ordered]) -> exp.Select:
        """Beside a window, Spark sorts by an aggregate only if that is a column."""
        has_window = any(output.find(exp.Window) for output in self.select.expressions)
        keys = []
        added: list[str] = []
        for key in order:
            if has_window and called(key.this) in self.host.aggregates:
                added.append(name := f"_order{len(added)}")
                result.append("expressions", written(f"{self._value(key.this).name} AS {name}"))
                key = exp.Ordered(**key.args | {"this": exp.column(name)})
            keys.append(written(self.expressions.ordered(key)))
        if added:
            result = exp.Select(
                expressions=[written(f"* EXCEPT ({', '.join(added)})")],
                from_=exp.From(this=written(f"({for_spark(result)})")),
            )
        result.set("order", exp.Order(expressions=keys))
        return result

    def _value(self, node: exp.Expr) -> exp.Expr:
        return written(self.expressions.render(node))

    def _output(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Alias):
            return for_spark(
                exp.Alias(this=self._value(node.this), alias=node.args["alias"].copy())
            )
        if isinstance(node, exp.Star):
            _allow(node, {"except_"})
            # Spark puts the columns of USING first, and has rowid among the others.
            if self.reads_rowid or any(join.args.get("using") for join in self.joins):
                columns = self.host.columns(f"SELECT {for_duckdb(node)} {self.source()}")
                return ", ".join(for_spark(exp.column(name)) for name, _ in columns)
        return self.expressions.render(node)

    def _join(self, join: exp.Join) -> exp.Join:
        _allow(join, {"this", "side", "kind", "on", "using"})
        condition = join.args.get("on")
        return exp.Join(
            this=self._relation(join.this),
            side=join.side,
            kind=join.kind,
            on=condition and self._value(condition),
            using=[name.copy() for name in join.args.get("using") or ()],
        )

    def _relation(self, node: exp.Expr) -> exp.Expr:
        _allow(node, {"this", "expressions", "alias"})
        alias = for_spark(node.args["alias"]) if node.args.get("alias") else ""
        if isinstance(node, exp.Subquery):
            rows = f"({_query(self.host, node.this)})"
        elif isinstance(node, exp.Values):
            rows = self._constants(node)
        elif called(node.this) == "read_parquet":
            rows = self.host.files_view(_files(node.this))
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            rows = self.host.table_view(node.name, self.reads_rowid)
            alias = alias or for_spark(node.this)
        else:
            raise refusal(f"a query over {for_duckdb(node)[:80]}")
        return written(f"{rows} AS {alias}" if alias else rows)

    def _constants(self, values: exp.Values) -> str:
        rows = (", ".join(map(self.expressions.render, r.expressions)) for r in values.expressions)
        return f"VALUES ({'), ('.join(rows)})"
