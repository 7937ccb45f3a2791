"""Other ways to write numbers and dates, and which one a file's column uses."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from onefold.engine import Engine
from onefold.engine.sql import case, coalesce, literal, literals
from onefold.engine.values import Kind, Value, either
from onefold.manifest import Connector
from onefold.mapping.conversions import converted, present

Spelling = Callable[[str], str]
"""From text to its standard spelling; NULL if the text is not spelt that way."""

_NUMBER_TYPES = ("INT", "UINT", "FLOAT", "DOUBLE")
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y")
MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")
PLAIN_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)


def _number(decimal: str) -> Spelling:
    groups = "[" + (",", ".")[decimal == ","] + " '\u2019\u00a0\u202f]"
    whole = rf"(\d*|[1-9]\d{{0,2}}({groups}\d{{3}})+|[1-9]\d?({groups}\d\d)+{groups}\d{{3}})"
    shape = literal(rf"[+\x{{2212}}-]?{whole}([{decimal}]\d*)?([eE][+-]?\d+)?")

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
            parsed = case([(rf"regexp_matches({text}, '\d{{4}}')", parsed)])
        return coalesce([parsed, standard] if is_stated else [standard, parsed])

    return respell


def candidates(declared: str | None, options: Connector) -> list[Spelling]:
    if declared in _NUMBER_TYPES:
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
        if declared in _NUMBER_TYPES
        else declared == "DATETIME" and options.date_format
    )


def advice(declared: str) -> str:
    if declared in _NUMBER_TYPES:
        return (
            "; set the connector's 'decimal' to '.' or ',' if its separators are unclear, or "
            "'null_values' if it means no value"
        )
    if declared == "DATETIME":
        return "; if its order is unclear, set the connector's 'date_format', such as '%d/%m/%Y'"
    return '; write a list as JSON, such as ["a", "b"]' if declared == "LIST" else ""


def respelt(
    engine: Engine, rows: str, value: Value, declared: str | None, options: Connector
) -> Value:
    """A column in standard spelling, in each file where all its values allow only one reading."""
    if not (ways := candidates(declared, options)) or not value.may_be(Kind.TEXT):
        return value
    if is_stated(declared, options):
        # What does not fit must fail, even if it fits the standard spelling.
        stated = f"coalesce({ways[0](value.text)}, {present(value.text)} || ' (?)')"
        return either(value.is_a(Kind.TEXT), Value(stated), value)
    first, second = (way("text") for way in ways)
    texts = f"SELECT DISTINCT _file, {value.text} AS text FROM {rows} WHERE {value.is_a(Kind.TEXT)}"
    readings = engine.rows(
        "SELECT _file, bool_or(a IS NOT NULL AND b IS NULL), bool_or(b IS NOT NULL AND a IS NULL),"
        " coalesce(bool_or(a <> b), FALSE)"
        f" FROM (SELECT _file, {first} AS a, {second} AS b FROM ({texts})) GROUP BY _file"
    )
    files: tuple[list[int], list[int]] = ([], [])
    for file, only_first, only_second, differ in readings:
        if only_first != only_second or not (only_first or differ):
            files[only_second].append(file)
    chosen = [
        (f"_file IN ({literals(listed)}) AND {value.is_a(Kind.TEXT)}", way(value.text))
        for way, listed in zip(ways, files, strict=True)
        if listed
    ]
    return Value(f"coalesce({case(chosen)}, {value.text})", value.kind) if chosen else value
