"""Texts that stand for no value."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from onefold.engine.sql import NO_TEXT, case, literal, literals
from onefold.manifest import Vertex
from onefold.manifest.patterns import wildcard_regex
from onefold.manifest.schema import FUNNEL_PLACEHOLDERS

_SPREADSHEET_ERRORS = "REF! VALUE! DIV/0! NAME? NUM! NULL! SPILL! CALC! FIELD! ERROR! GETTING_DATA"
PROGRAM_WORDS = (
    *("NaN", "NaT", "<NA>", "undefined", "(null)", "[object Object]"),
    *(f"#{error}" for error in _SPREADSHEET_ERRORS.split()),
)
"""What programs write for nothing. They count only as spelt: `NAN` is an airport."""

_PADDING = r"[\pZ\p{Cc}\p{Cf}]*"
_AND = "\n      AND "
_ZEROS = "[-+(){}./: _]*(0[-+(){}./: _]*){7,}"
_SAFE_RANGES = (
    *(("1", "9~"), ("=", "NaM"), ("NaU", "Zz"), ("a", "nam"), ("nao", "unc"), ("une", "zz")),
    *(("+1", "+:"), ("01", "0:")),
)
"""No such placeholder sorts into one of these, and most keys do. That spares them the pattern."""


@dataclass(frozen=True)
class Screen:
    """The placeholders that the mapping finds in a source's text, on its way to one key."""

    as_spelt: tuple[str, ...] = ()
    zeros: bool = False
    """Whether seven or more zeros count too, as in the nil UUID."""
    any_case: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    """Patterns in any case, with `*` for any text."""
    before_calls: bool = False
    """Padding goes too, since a call may hide it as it may hide a placeholder."""
    takes_lists: bool = False

    @classmethod
    def of_key(cls, vertex: Vertex, field: str, before_calls: bool) -> Self:
        """Without a call, `resolve` finds those in any case, so a change needs no new read."""
        has_defaults = vertex.placeholders is None
        # A record that loses a natural key is dropped, and `nan` may be the code of a language.
        has_fallback = vertex.mode == "funnel" or field not in vertex.primary_fields
        as_spelt = (*PROGRAM_WORDS, "nan") if has_fallback else PROGRAM_WORDS
        return cls(
            as_spelt=as_spelt if has_defaults else (),
            zeros=has_defaults and has_fallback,
            any_case=vertex.placeholders_of(field) if before_calls else (),
            ignored=vertex.ignored(field) if before_calls else (),
            before_calls=before_calls,
            takes_lists=before_calls or bool(vertex.branches and field in vertex.primary_fields),
        )

    def passed(self, text: str) -> str:
        """`text`, unless it is a placeholder. Before calls, it must come without padding."""
        found = [self._is_spelt(text)] if self.as_spelt else []
        if self.before_calls:
            found.append(_is_placeholder(text, self.any_case, self.ignored))
        if not found:
            return text
        whens = "".join(f"\n    WHEN {condition}\n    THEN NULL" for condition in found)
        return f"CASE{whens}\n    ELSE {text} END"

    def _is_spelt(self, text: str) -> str:
        may_be = _AND.join(f"{text} NOT BETWEEN {a!r} AND {b!r}" for a, b in _SAFE_RANGES)
        words = "|".join([*map(re.escape, self.as_spelt), *([_ZEROS] if self.zeros else [])])
        padding = "" if self.before_calls else _PADDING
        return f"{may_be}{_AND}regexp_full_match({text}, {literal(f'{padding}({words}){padding}')})"


def unless_placeholder(text: str, placeholders: Sequence[str], ignored: Sequence[str] = ()) -> str:
    """`text`, unless it is empty or, in any case, a placeholder or like an ignored pattern.

    Both lists are case-folded, as `Vertex.placeholders_of` and `Vertex.ignored` give them.
    """
    if text == NO_TEXT:
        return text
    return case([(_is_placeholder(text, placeholders, ignored), "NULL")], text)


def is_like(text: str, patterns: Sequence[str]) -> str:
    """Whether text fits, in any case, one of the case-folded patterns with `*` for any text."""
    return f"regexp_full_match(casefold({text}), {literal(wildcard_regex(patterns))})"


def _is_placeholder(text: str, placeholders: Sequence[str], ignored: Sequence[str]) -> str:
    words = ("", *placeholders)
    longest = max(map(len, words))
    if set(placeholders) <= set(FUNNEL_PLACEHOLDERS):  # these need no more than ASCII's cases
        found = f"strlen({text}) <= {longest} AND lower({text}) IN ({literals(words)})"
    else:
        found = f"length({text}) <= {longest} AND casefold({text}) IN ({literals(words)})"
    return f"{found} OR {is_like(text, ignored)}" if ignored else found
