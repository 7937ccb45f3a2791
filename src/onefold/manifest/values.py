"""What a key of a model may hold. Its type says so, with `Before` and `After` for the rest."""

from __future__ import annotations

import re
from collections.abc import Callable, Sized
from typing import Annotated, Any, NamedTuple

from onefold.manifest.document import plain


class Before(NamedTuple):
    """Turns what was written into what the type takes. It may raise a `ValueError`."""

    step: Callable[[Any], Any]


class After(NamedTuple):
    """Gives the value to keep, once it has the type. It may raise a `ValueError`."""

    step: Callable[[Any], Any]


class Unfit(ValueError):
    """Its message goes on from the name of the key, as in `must be text`."""


def expected(what: str, given: Any) -> Unfit:
    return Unfit(f"must be {what}, not {repr(plain(given))[:60]}")


def text(given: Any) -> str:
    if isinstance(given, bool) or not isinstance(given, str | int | float):
        raise expected("text", given)
    return str(given)


def truth(given: Any) -> bool:
    """With the words of YAML 1.1, in which many manifests were written."""
    word = str(given).lower()
    if word in ("true", "yes", "on", "t", "y", "1"):
        return True
    if word in ("false", "no", "off", "f", "n", "0"):
        return False
    raise expected("true or false", given)


def whole_number(given: Any) -> int:
    if match := re.fullmatch(r"\s*([-+]?\d+(?:_\d+)*)(\.0*)?\s*", str(given)):
        return int(match[1])
    raise expected("a whole number", given)


def listed(value: Any) -> Any:
    """One item stands for a list of it."""
    return value if value is None or isinstance(value, list | tuple) else [value]


def between(least: int, most: int) -> After:
    def checked(number: int) -> int:
        if number < least:
            raise expected(f"at least {least}", number)
        if number > most:
            raise expected(f"at most {most:,}", number)
        return number

    return After(checked)


def _not_empty(value: Sized) -> Sized:
    if not value:
        raise Unfit("cannot be empty")
    return value


def _texts(value: Any) -> Any:
    # An unquoted `null` or `NULL` in such a list means that word.
    texts = []
    for item in () if value is None else listed(value):
        if item is None:
            texts += ["null", "NULL"]
        else:
            texts.append(str(item).lower() if isinstance(item, bool) else item)
    return texts


LISTED = Before(listed)
NOT_EMPTY = After(_not_empty)

Name = Annotated[str, NOT_EMPTY]
Names = Annotated[tuple[Name, ...], LISTED]
Texts = Annotated[tuple[str, ...], Before(_texts)]
Free = Annotated[Any, Before(plain)]
Params = Annotated[dict[str, Any], Before(plain)]
