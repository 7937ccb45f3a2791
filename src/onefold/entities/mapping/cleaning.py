"""Clean texts as the followthemoney package does.

Loading it takes each process half a second. So a text that is clean already skips it, and names,
dates and countries go straight to the small libraries beneath it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any
from unicodedata import is_normalized, normalize

from onefold.entities.mapping.countries import country_code
from onefold.entities.mapping.plan import PropertyPlan
from onefold.errors import OnefoldError, require

Cells = Sequence[str | None]
Values = tuple[str, ...]

_VERBATIM_TYPES = ("string", "text", "html", "number", "checksum", "json")
_BYTES_AROUND_TEXT = 170

_is_iso_moment = re.compile(
    r"[12]\d{3}-\d\d-\d\d([T ]([01]\d|2[0-3]):\d\d:\d\d)?", re.ASCII
).fullmatch
_has_address_break = re.compile(r"[;<]|ESQ|, ?[,.]").search
_is_clean_email = re.compile(
    r"[\w.+-]{1,64}@(?=.{1,63}$)([a-z0-9]+[.-])*[a-z0-9]+\.[a-z]{2,}", re.ASCII
).fullmatch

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


def _is_clean_name(text: str) -> bool:
    return text.isprintable() and "  " not in text and text[0] not in " '\"" and text[-1] != " "


def _is_clean_address(text: str) -> bool:
    return _is_clean_name(text) and not _has_address_break(text)


# Such texts seldom repeat, so a test is quicker than remembering them.
_IS_CLEAN: dict[str, Callable[[str], object]] = {
    "name": _is_clean_name,
    "address": _is_clean_address,
    "email": _is_clean_email,
}


class Cleaner(dict[str | None, Values]):
    """From a property's text to one value or none. It remembers each text that it has cleaned."""

    def __init__(self, plan: PropertyPlan) -> None:
        super().__init__({None: ()})
        self._plan = plan
        quick = {"name": self._name, "date": self._date, "country": self._country}
        self._clean: Callable[[str], Any] = quick.get(plan.type, self._by_package)
        self.size = 0
        """About how many bytes it remembers."""

    def __call__(self, texts: Cells) -> list[Values]:
        type = self._plan.type
        if type in _VERBATIM_TYPES or (type == "identifier" and not self._plan.format):
            return [() if text is None else (text,) for text in texts]
        if is_clean := _IS_CLEAN.get(type):
            return [(text,) if text and is_clean(text) else self[text] for text in texts]
        return list(map(self.__getitem__, texts))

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

    def _name(self, text: str) -> Any:
        cleaning = _library("normality.cleaning")
        return cleaning.squash_spaces(cleaning.strip_quotes(text)) or None

    def _date(self, text: str) -> Any:
        if self._plan.format:
            return _formatted_date(text, self._plan.format)
        if _is_iso_moment(text):
            with suppress(ValueError):  # there is no such day
                return datetime.fromisoformat(text).isoformat()[: len(text)]
        return _library("prefixdate").parse(text).text

    def _country(self, text: str) -> Any:
        code = country_code(text)
        if code is None and self._plan.fuzzy:
            return self._by_package(text)
        return code

    def _by_package(self, text: str) -> Any:
        kind = _library("followthemoney").registry.get(self._plan.type)
        return kind.clean_text(text, self._plan.fuzzy, self._plan.format)


def _formatted_date(text: str, format: str) -> str | None:
    """As `prefixdate.parse_format`, which also logs a line for each year of two digits."""
    try:
        moment = datetime.strptime(text, format)
    except ValueError:
        return None
    if moment.tzinfo:
        moment = moment.astimezone(UTC)
    return moment.isoformat()[: _date_length(format)]


@cache
def _date_length(format: str) -> int:
    return int(_library("prefixdate.formats").format_precision(format).value)
