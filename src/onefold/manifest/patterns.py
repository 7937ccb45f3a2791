"""The patterns that a manifest may hold: texts with `*`, and regular expressions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from unicodedata import normalize

_WILDCARD = re.compile(r"(?<!\\)\*")


def case_folded(texts: Iterable[str]) -> tuple[str, ...]:
    """Texts as they are compared in any case."""
    return tuple(sorted({normalize("NFC", text.strip()).casefold() for text in texts}))


def exact_pattern(text: str) -> str:
    """The pattern that fits only this text, even if that has a `*` of its own."""
    return text.replace("*", "\\*")


def wildcard_regex(patterns: Iterable[str]) -> str:
    """A regular expression for the texts that fit any of the patterns."""
    options = (
        ".*".join(re.escape(part.replace("\\*", "*")) for part in _WILDCARD.split(pattern))
        for pattern in patterns
    )
    return f"(?s:{'|'.join(options)})"


@cache
def regex_fault(pattern: str, replacement: str) -> str | None:
    """Why the engine cannot use a regular expression, or a replacement with it."""
    import duckdb

    # Not as parameters, which would import pandas.
    quoted = ", ".join("'" + text.replace("'", "''") + "'" for text in (pattern, replacement))
    try:
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.execute(f"SELECT regexp_replace('', {quoted})")
    except duckdb.Error as error:
        return f"the regular expression {pattern!r} (RE2's syntax) cannot be used so: {error}"
    return None


def has_group(pattern: str) -> bool:
    return regex_fault(pattern, r"\1") is None
