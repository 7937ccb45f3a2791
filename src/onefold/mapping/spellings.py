"""Other ways to write numbers and dates, and which one a file's column uses."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from enum import IntFlag

from onefold.engine import Engine
from onefold.engine.sql import case, coalesce, literal, literals, with_steps
from onefold.engine.values import Kind, Value, either
from onefold.manifest import Connector
from onefold.mapping.conversions import converted, present

Spelling = Callable[[str], str]
"""From text to its standard spelling; NULL if the text is not spelt that way."""

NUMBER_TYPES = ("INT", "UINT", "FLOAT", "DOUBLE")
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y")
MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")
PLAIN_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_UNFIT = " (?)"
"""Follows a text that must fail to convert, though it fits the standard spelling."""


class Shown(IntFlag):
    """Which of two spellings some values fit: a decimal point or comma, the day or month first."""

    FIRST = 1
    SECOND = 2
    EITHER = 4
    """They fit both, with different results."""
    COMMA = 8
    """And they hold a comma."""


def _groups(decimal: str) -> str:
    return "[" + ("." if decimal == "," else ",") + " '\u2019\u00a0\u202f]"


def _number_shape(decimal: str) -> str:
    groups = _groups(decimal)
    whole = rf"(\d*|[1-9]\d{{0,2}}({groups}\d{{3}})+|[1-9]\d?({groups}\d\d)+{groups}\d{{3}})"
    return literal(rf"[+\x{{2212}}-]?{whole}([{decimal}]\d*)?([eE][+-]?\d+)?")


def _number(decimal: str) -> Spelling:
    groups, shape = _groups(decimal), _number_shape(decimal)

    def respell(text: str) -> str:
        plain = f"translate(regexp_replace({text}, {literal(groups)}, '', 'g'), ',\u2212', '.-')"
        short = rf"regexp_replace({plain}, '\.0*$', '')"
        return case([(f"regexp_full_match({text}, {shape})", short)])

    return respell


def _date(layouts: Sequence[str], is_stated: bool = False) -> Spelling:
    def respell(text: str) -> str:
        parsed = f"time_text(parse_time({text}, [{literals(layouts)}]))"
        standard = case([(f"{converted(text, 'DATETIME')} IS NOT NULL", text)])
        if "%Y" in layouts[0]:  # it would read 01/02/03 as the year 3
            has_year = rf"regexp_matches({text}, '\d{{4}}') AND NOT starts_with({text}, '0000')"
            parsed = case([(has_year, parsed)])
        return coalesce([parsed, standard] if is_stated else [standard, parsed])

    return respell


def candidates(declared: str | None, options: Connector) -> list[Spelling]:
    if declared in NUMBER_TYPES:
        return [_number(decimal) for decimal in options.decimal or ".,"]
    if declared != "DATETIME":
        return []
    if options.date_format:
        return [_date([options.date_format], is_stated=True)]
    return [
        _date([day + clock for day in (*order, *PLAIN_DATES) for clock in CLOCKS])
        for order in (DAY_FIRST, MONTH_FIRST)
    ]


def is_stated(declared: str | None, options: Connector) -> bool:
    """Whether the connector says how this type is spelt."""
    return bool(
        options.decimal
        if declared in NUMBER_TYPES
        else declared == "DATETIME" and options.date_format
    )


def decimal_shown(text: str) -> str:
    """SQL for what one number shows of its decimal mark. The usual ones are settled first."""
    point, comma = (f"regexp_full_match({text}, {_number_shape(mark)})" for mark in ".,")
    has_point, has_comma = f"contains({text}, '.')", f"contains({text}, ',')"
    return case(
        [
            (f"NOT {has_point} AND NOT {has_comma}", "0"),
            (rf"regexp_full_match({text}, '-?\d+\.(\d\d?|\d{{4,}})')", f"{Shown.FIRST:d}"),
            (f"NOT regexp_matches({text}, '[0-9]')", "0"),
            (f"{point} AND {comma} AND {has_comma}", f"{Shown.EITHER | Shown.COMMA:d}"),
            (f"{point} AND {comma}", f"{Shown.EITHER:d}"),
            (point, f"{Shown.FIRST:d}"),
            (comma, f"{Shown.SECOND:d}"),
        ],
        "0",
    )


def date_orders(
    engine: Engine, rows: str, value: Value, ways: Sequence[Spelling]
) -> dict[int, Shown]:
    """The order of day and month in each file whose values allow only one reading."""
    first, second = (way("text") for way in ways)
    steps = {
        "texts": f"""
            SELECT DISTINCT _file, {value.text} AS text FROM {rows}
            WHERE {value.is_a(Kind.TEXT)}""",
        "readings": f"SELECT _file, {first} AS a, {second} AS b FROM texts",
    }
    evidence = """
        SELECT _file, bool_or(a IS NOT NULL AND b IS NULL), bool_or(b IS NOT NULL AND a IS NULL),
          coalesce(bool_or(a <> b), FALSE)
        FROM readings GROUP BY _file"""
    return {
        file: Shown.SECOND if only_second else Shown.FIRST
        for file, only_first, only_second, differ in engine.rows(with_steps(steps, evidence))
        if only_first != only_second or not (only_first or differ)
    }


def as_stated(value: Value, way: Spelling) -> Value:
    """A column in standard spelling. What does not fit `way` fails to convert."""
    stated = f"coalesce({way(value.text)}, {present(value.text)} || {literal(_UNFIT)})"
    return either(value.is_a(Kind.TEXT), Value(stated), value)


def by_file(value: Value, ways: Sequence[Spelling], readings: Mapping[int, Shown]) -> Value:
    """A column in standard spelling. In a file that is read EITHER way, what differs fails."""
    first, second = (way(value.text) for way in ways)
    unclear = case([(f"{first} <> {second}", f"{value.text} || {literal(_UNFIT)}")], first)
    branches = []
    for reading, text in ((Shown.FIRST, first), (Shown.SECOND, second), (Shown.EITHER, unclear)):
        if files := [file for file, its in readings.items() if its == reading]:
            branches.append((f"_file IN ({literals(files)}) AND {value.is_a(Kind.TEXT)}", text))
    return Value(f"coalesce({case(branches)}, {value.text})", value.kind) if branches else value


def as_written(text: str) -> str:
    """A value that failed to convert, as its source has it."""
    return f"regexp_replace({text}, {literal(re.escape(_UNFIT) + '$')}, '')"


def remedy(declared: str, text: str) -> str:
    """SQL for what would help with a text that does not fit its type."""

    def looks(pattern: str) -> str:
        return f"regexp_full_match({as_written(text)}, {literal(pattern)})"

    no_value = "; if it means no value, list it in the connector's 'null_values'"
    hints: dict[str, str] = {}
    if declared in NUMBER_TYPES:
        if declared in ("INT", "UINT"):
            hints[r"[+-]?\d+"] = (
                "; that is outside the type's range, so declare it STRING or DOUBLE"
            )
            hints[r"[+-]?\d*\.(\d\d?|\d{4,})"] = "; declare it DOUBLE to keep a fraction"
        hints[r"[+-]?[\d '.,]*\d[.,][\d '.,]*\d"] = (
            "; set the connector's 'decimal' to '.' or ',' to say which is its decimal mark"
        )
        hints[r"[^#]*\pN.*"] = (
            "; a number has only the digits 0-9, separators and a leading sign, so declare it "
            "STRING, or clean it with a function"
        )
    elif declared == "DATETIME":
        hints[r"[^1-9]*"] = no_value
        hints["(0000|0001-01-01|9999-12-31).*"] = f"; it is outside the years 1 to 9999{no_value}"
        hints[r"\d{5}([.,]\d+)?"] = "; if a spreadsheet counts days so, save the column as dates"
        hints[r"\d{4}-\d\d-\d\d"] = f"; there is no such day{no_value}"
        hints[".*"] = "; set the connector's 'date_format' to its order, such as '%d/%m/%Y'"
    elif declared == "LIST":
        return literal('; write a list as JSON, such as ["a", "b"]')
    return case(
        [(looks(pattern), literal(hint)) for pattern, hint in hints.items()], literal(no_value)
    )
