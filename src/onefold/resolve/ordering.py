"""Put values of no declared type in order: as numbers or as times, if all of them are such."""

from __future__ import annotations

from collections.abc import Collection

from onefold.engine import Engine
from onefold.engine.sql import case, with_steps
from onefold.errors import OnefoldError
from onefold.manifest import Connector
from onefold.mapping import spellings
from onefold.mapping.conversions import converted, present

_READINGS = {
    "text": {"text"},
    "number": {"number"},
    "time": {"time"},
    "day first": {"time", "day first", "day or month first"},
    "month first": {"time", "month first", "day or month first"},
}
"""Each way to read a column, with the forms of value that it can take."""
_SEPARATED_NUMBER = r"'[+-]?\d[\d.,]*,[\d.,]*\d'"


def forms(engine: Engine, rows: str, text: str) -> dict[str, int]:
    """How many of a query's rows have each form of value in the column `text`."""
    plain = [
        (f"{converted(text, 'DOUBLE')} IS NOT NULL", "'number'"),
        (f"{converted(text, 'DATETIME')} IS NOT NULL", "'time'"),
        (f"regexp_full_match({text}, {_SEPARATED_NUMBER})", "'number with a comma'"),
        (rf"NOT regexp_matches({text}, '\d\d')", "'text'"),
    ]
    steps = {
        "compared": rows,
        "plain": f"""
            SELECT {text}, {case(plain)} AS form
            FROM compared WHERE {present(text)} IS NOT NULL""",
    }
    counts = dict(engine.rows(with_steps(steps, "SELECT form, count(*) FROM plain GROUP BY form")))
    if counts.pop(None, 0):  # only these are tried against the many layouts of dates
        day_first, month_first = _times(text)
        steps["dated"] = f"""
            SELECT {text}, {day_first} AS day_first, {month_first} AS month_first
            FROM plain WHERE form IS NULL"""
        query = f"SELECT {_dated_form(text)}, count(*) FROM dated GROUP BY 1"
        for form, count in engine.rows(with_steps(steps, query)):
            counts[form] = counts.get(form, 0) + count
    return dict(sorted(counts.items()))


def _dated_form(text: str) -> str:
    found = [
        ("day_first = month_first", "'time'"),
        ("day_first <> month_first", "'day or month first'"),
        ("day_first IS NOT NULL", "'day first'"),
        ("month_first IS NOT NULL", "'month first'"),
        (rf"regexp_matches({text}, '^\d\d?[-/]\d\d?[-/]\d\d\b')", "'date without a century'"),
    ]
    return case(found, "'text'")


def reading_of(forms: Collection[str], subject: str, advice: str) -> str:
    """The one way to read all values of these forms."""
    fitting = [name for name, taken in _READINGS.items() if taken.issuperset(forms)]
    if fitting and fitting != ["day first", "month first"]:
        return fitting[0]
    found = ", ".join(sorted(forms))
    cause = "can be read in two ways" if fitting or len(forms) == 1 else "are of several kinds"
    raise OnefoldError(f"cannot put {subject} in order: its values {cause} ({found}); {advice}")


def merits(text: str, reading: str) -> list[str]:
    """Numbers that are in the values' order, if they are compared in turn; for text, itself."""
    if reading == "text":
        return [text]
    if reading == "number":  # a double cannot tell apart two long whole numbers
        return [converted(text, "DOUBLE"), f"TRY_CAST({text} AS DECIMAL(38, 0))"]
    return [f"epoch_us({_times(text)[reading == 'month first']})"]


def _times(text: str) -> list[str]:
    """The time that a text spells with its day first, and with its month first."""
    ways = spellings.candidates("DATETIME", Connector())
    return [converted(respell(text), "DATETIME") for respell in ways]
