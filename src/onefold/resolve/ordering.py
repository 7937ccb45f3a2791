"""Put values of no declared type in order: as numbers or as times, if all of them are such."""

from __future__ import annotations

from collections.abc import Collection

from onefold.engine.sql import case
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


def form_of(text: str) -> str:
    """SQL for how a value is written; NULL where there is none."""
    day_first, month_first = _times(text)
    return case(
        [
            (f"{present(text)} IS NULL", "NULL"),
            (f"{converted(text, 'DOUBLE')} IS NOT NULL", "'number'"),
            (f"{converted(text, 'DATETIME')} IS NOT NULL", "'time'"),
            (f"regexp_full_match({text}, {_SEPARATED_NUMBER})", "'number with a comma'"),
            (rf"NOT regexp_matches({text}, '\d\d')", "'text'"),
            (f"{day_first} = {month_first}", "'time'"),
            (f"{day_first} <> {month_first}", "'day or month first'"),
            (f"{day_first} IS NOT NULL", "'day first'"),
            (f"{month_first} IS NOT NULL", "'month first'"),
            (rf"regexp_matches({text}, '^\d\d?[-/.]\d\d?[-/.]\d\d\b')", "'date without a century'"),
        ],
        "'text'",
    )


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
    ways = spellings.candidates("DATETIME", Connector.model_construct())
    return [converted(respell(text), "DATETIME") for respell in ways]
