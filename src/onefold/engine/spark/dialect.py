"""DuckDB's SQL as a tree that keeps each call as it was written.

SQLGlot's own dialect turns a call into its likeness in other engines, and likenesses differ in
silence. Here a function has only its name, until `equal` gives it a form in Spark.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import ClassVar

import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.generators.duckdb import DuckDBGenerator
from sqlglot.parsers.duckdb import DuckDBParser

from onefold.errors import OnefoldError


class Verbatim(DuckDB):
    INDEX_OFFSET = 0  # so that no subscript is renumbered

    class Parser(DuckDBParser):
        FUNCTIONS: ClassVar = {}
        FUNCTION_PARSERS: ClassVar = {
            name: DuckDBParser.FUNCTION_PARSERS[name] for name in ("CAST", "TRY_CAST")
        }

    class Generator(DuckDBGenerator):
        def subquery_sql(self, expression: exp.Subquery, sep: str = " AS ") -> str:
            # Each level of a query asks for the text of all that is below it.
            if "text" not in expression.meta:
                expression.meta["text"] = super().subquery_sql(expression, sep)
            return str(expression.meta["text"])


def parse(sql: str) -> exp.Expr:
    try:
        return sqlglot.parse_one(sql, Verbatim)
    except sqlglot.ParseError as error:
        raise refusal(f"this SQL ({str(error).splitlines()[0]})") from error


def for_duckdb(node: exp.Expr) -> str:
    return node.sql(Verbatim, copy=False, normalize_functions="lower")


def for_spark(node: exp.Expr) -> str:
    return node.sql("spark", copy=False, identify=True)


def written(spark_sql: str) -> exp.Expr:
    """A node that stands for finished text."""
    return exp.Var(this=spark_sql)


def called(node: exp.Expr | None) -> str:
    """The name of the function that a node calls, if it is a call."""
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


def unescaped(pattern: str) -> Path:
    """The file that an item of `sql.paths` stands for."""
    return Path(re.sub(r"\[([*?[])\]", r"\1", pattern))


def refusal(what: str) -> OnefoldError:
    return OnefoldError(f"Spark cannot run {what} as DuckDB does; use --engine duckdb")
