"""Clean texts as the followthemoney package does.

Loading it takes each process half a second, and its first look-up of a country's name a second
more. So names, dates and well-known countries go straight to the small libraries beneath it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import is_normalized, normalize

import orjson

from onefold.entities.mapping.plan import PropertyPlan
from onefold.errors import OnefoldError, require

Cells = Sequence[str | None]
Values = tuple[str, ...]

COUNTRIES = Path(__file__).with_name("countries.json")
_VERBATIM_TYPES = ("string", "text", "html", "number", "checksum", "json")
_DAY_PARTS = {
    "%Y": "(?P<year>[12][0-9]{3})",
    "%m": "(?P<month>[0-9]{2})",
    "%d": "(?P<day>[0-9]{2})",
}
_BYTES_AROUND_TEXT = 170

_library = cache(lambda name: require(name, "ftm"))


def sanitized(cells: Cells) -> Cells:
    """Trimmed cells as ftm reads them: in NFC, and without invisible characters."""
    if _is_plain(" ".join(filter(None, cells))):
        return cells
    return [cell if not cell or _is_plain(cell) else _sanitized(cell) for cell in cells]


def _sanitized(cell: str) -> str | None:
    text: str = _library("normality.cleaning").remove_unsafe_chars(normalize("NFC", cell))
    return text.strip() or None


def _is_plain(text: str) -> bool:
    return text.isprintable() and is_normalized("NFC", text)


class Cleaner(dict[str | None, Values]):
    """From a property's text to one value or none. Each distinct text is cleaned once."""

    def __init__(self, plan: PropertyPlan) -> None:
        super().__init__({None: ()})
        self._plan = plan
        self._day = _day_pattern(plan.format or "%Y-%m-%d")
        quick = {"name": self._name, "date": self._date, "country": self._country}
        self._clean: Callable[[str], Any] = quick.get(plan.type, self._by_package)
        self.size = 0
        """About how many bytes it remembers."""

    def __call__(self, texts: Cells) -> list[Values]:
        if not self._are_clean(texts):
            return list(map(self.__getitem__, texts))
        return [() if text is None else (text,) for text in texts]

    def __missing__(self, text: str) -> Values:
        try:
            value = self._clean(text)
        except OnefoldError:
            raise
        except Exception as error:  # the cleaners document no errors, and raise several
            raise OnefoldError(
                f"cannot clean {text[:80]!r} for {self._plan.name!r} ({error}); "
                "check the property's 'format'"
            ) from error
        self.size += len(text) + _BYTES_AROUND_TEXT
        self[text] = values = () if value is None else (value,)
        return values

    def _are_clean(self, texts: Cells) -> bool:
        if self._plan.type == "name":
            return "" not in texts and _is_clean_name(" ".join(filter(None, texts)))
        if self._plan.type == "identifier":
            return not self._plan.format
        return self._plan.type in _VERBATIM_TYPES

    def _name(self, text: str) -> Any:
        if _is_clean_name(text):
            return text
        cleaning = _library("normality.cleaning")
        return cleaning.squash_spaces(cleaning.strip_quotes(text)) or None

    def _date(self, text: str) -> Any:
        if self._day and (parts := self._day.fullmatch(text)):
            with suppress(ValueError):  # there is no such day
                return date(*map(int, parts.group("year", "month", "day"))).isoformat()
        dates, format = _library("prefixdate"), self._plan.format
        return (dates.parse_format(text, format) if format else dates.parse(text)).text

    def _country(self, text: str) -> Any:
        code = _countries().get(text.lower()) if text.isascii() else None
        if code or (code == "" and not self._plan.fuzzy):
            return code or None
        return self._by_package(text)

    def _by_package(self, text: str) -> Any:
        kind = _library("followthemoney").registry.get(self._plan.type)
        return kind.clean_text(text, self._plan.fuzzy, self._plan.format)


def _is_clean_name(text: str) -> bool:
    """Whether it has only single spaces, between words that start with no quote."""
    padded = f" {text} "
    return text.isprintable() and not ("  " in padded or ' "' in padded or " '" in padded)


def _day_pattern(format: str) -> re.Pattern[str] | None:
    """A format of year, month and day in digits, as a pattern. It beats `strptime` tenfold."""
    if sorted(re.findall("%.?", format)) != sorted(_DAY_PARTS):
        return None
    pieces = re.split("(%.)", format)
    return re.compile("".join(_DAY_PARTS.get(piece) or re.escape(piece) for piece in pieces))


@cache
def _countries() -> dict[str, str]:
    """The code for each well-known spelling, in lower case. It is empty for no country."""
    table = orjson.loads(COUNTRIES.read_bytes())
    return {spelling: code for code, spellings in table.items() for spelling in spellings}
