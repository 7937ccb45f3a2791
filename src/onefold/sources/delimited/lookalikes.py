"""Rows of the header's width that are no records: empty ones, and the header again.

Either test may also find a record. That only costs time, since Python then decides.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from onefold.engine.sql import any_of, literals
from onefold.sources.delimited.header import Header

_MOST_NAMES = 50
# The bytes of white space and of a byte-order mark. Some other characters are made of them too.
_PADDING = rb"\t\v\f\r\x1c-\x20\x80-\x8a\x9a\x9f\xa0\xa8\xa9\xaf\xbb\xbf\xc2\xe1-\xe3\xef"


def is_in_block(block: bytes, header: Header) -> bool:
    return bool(_pattern(header).search(b"\n" + block))


def is_in_row(cells: Sequence[str], header: Header) -> str:
    """SQL over some of a row's cells, which include its first two."""
    visible = any_of(f"{cell} >= '!' AND {cell} < '~'" for cell in cells)
    is_empty = f"CASE WHEN {visible} THEN FALSE ELSE strip(concat({', '.join(cells)})) = '' END"
    names = _names(header)
    if len(names) < 2:
        return is_empty
    # A bit for each first letter, in either case, spares most rows the slower test.
    initials = sum({1 << ord(c) % 32 for name in names for c in name[0] + name[0].upper()} | {1})
    may_be_name = f"({initials} >> (ascii(c1) % 32)) % 2 = 1"
    listed = f"[{literals([*names, ''])}]"
    are_names = " AND ".join(
        f"list_contains({listed}, lower(strip_marks(coalesce({c}, ''))))" for c in ("c0", "c1")
    )
    return f"({is_empty} OR CASE WHEN {may_be_name} THEN {are_names} ELSE FALSE END)"


def _names(header: Header) -> list[str]:
    return [name.lower() for name in header.names if name][:_MOST_NAMES]


@lru_cache(maxsize=32)
def _pattern(header: Header) -> re.Pattern[bytes]:
    """Finds each line that has only empty cells, or that starts with two of the header's names."""
    marks = (header.dialect.delimiter + header.dialect.quote).encode()
    between = b"[%b%b]" % (_PADDING, re.escape(marks))
    empty = rb"\n" if header.width == 1 else rb"(?<!\n)(?<!\n\r)\n"  # not a paragraph's end
    names = _names(header)
    spelt = {form.encode().lower() for name in names for form in (name, name.title(), name.upper())}
    name = b"(?i:%b)" % b"|".join(map(re.escape, sorted(spelt)))
    again = b"|%b%b++%b(?![a-z])" % (name, between, name) if len(names) > 1 else b""
    return re.compile(rb"\n%b*+(?:%b%b)" % (between, empty, again))
