"""Lay out a query as named steps, so that it reads from top to bottom."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping

# Text in quotes or in a comment is passed over whole, so a user's text is never taken for SQL.
_OPAQUE = r"""'[^']*'|"[^"]*"|--.*"""
_LINE = re.compile(rf"""(?:[^'"\n-]+|{_OPAQUE}|.)+""")
_BRACKET = re.compile(rf"{_OPAQUE}|[()]")
_READ = re.compile(rf"{_OPAQUE}|(?:\bFROM|\bJOIN|,)\s+(\w+)", re.IGNORECASE)
_HEAD = re.compile(r"(?:\AWITH |,\n)(\w+) AS (?:NOT MATERIALIZED )?\((?=\n)")


def with_steps(steps: Mapping[str, str], final: str) -> str:
    """A query in which each step, and `final`, may read the steps before it by name.

    A step costs what a subquery in its place would: one that is read twice is computed twice.
    If a part was itself made here, its steps join the list, unless a name would then be ambiguous.
    """
    parts = {name: _dedented(sql) for name, sql in [*steps.items(), ("", final)]}
    opened = {name: _opened(sql) for name, sql in parts.items()}
    taken = set(steps)
    for inner, rest in opened.values():
        taken |= _reads(*inner.values(), rest).keys() - inner.keys()
    listed: dict[str, str] = {}
    for name, (inner, rest) in opened.items():
        if all(listed[n] == sql if n in listed else n not in taken for n, sql in inner.items()):
            listed |= inner | {name: rest}
        else:
            listed[name] = parts[name]
    return _laid_out(listed, listed.pop(""))


def _laid_out(steps: Mapping[str, str], final: str) -> str:
    if not steps:
        return final
    if final.startswith("WITH"):  # a query has one list of steps
        final = f"SELECT * FROM (\n{_indented(final)}\n)"
    # DuckDB would hold in memory all the rows of a step that is read twice, also through another.
    reads = _reads(final)
    for name, sql in reversed(list(steps.items())):
        reads.update({read: times * reads[name] for read, times in _reads(sql).items()})
    heads = {name: "AS NOT MATERIALIZED" if reads[name] > 1 else "AS" for name in steps}
    blocks = (f"{name} {heads[name]} (\n{_indented(sql)}\n)" for name, sql in steps.items())
    return "WITH " + ",\n".join(blocks) + f"\n{final}"


def _opened(sql: str) -> tuple[dict[str, str], str]:
    """The steps that `_laid_out` put at the start of a query, and the rest of it."""
    steps, at = {}, 0
    while head := _HEAD.match(sql, at):
        depth = 1
        for bracket in _BRACKET.finditer(sql, head.end()):
            depth += {"(": 1, ")": -1}.get(bracket[0], 0)
            if depth == 0:
                break
        steps[head[1]], at = _dedented(sql[head.end() : bracket.start()]), bracket.end()
    if sql.startswith(",", at):  # a list that was laid out by hand
        return {}, sql
    return steps, sql[at:].lstrip()


def _reads(*queries: str) -> Counter[str]:
    """How often each name stands where a relation may. A column can be counted too."""
    return Counter(name for sql in queries for name in _READ.findall(sql))


def _dedented(sql: str) -> str:
    """Less the first line's margin. A line with a smaller one was put in by an f-string."""
    lines = [line.rstrip() for line in _LINE.findall(sql) if not line.isspace()]
    margin = " " * (len(lines[0]) - len(lines[0].lstrip(" ")))
    return "\n".join(line.removeprefix(margin) for line in lines)


def _indented(sql: str) -> str:
    return "\n".join(f"  {line}" for line in _LINE.findall(sql))
