"""Functions whose SQL differs between engines, or that SQL's namesakes get wrong.

Queries call these by name. Each gives Python's answer: common text stays in the engine, and the
rest goes through `python_text`.
"""

from __future__ import annotations

import json.encoder
import re
import unicodedata
from collections.abc import Callable

from onefold.engine.sql import literal
from onefold.engine.values import Kind

WHITE_SPACE = "".join(c for c in map(chr, range(0x3001)) if c.isspace())
MARKS = (
    "\u00ad\u061c\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e"
    "\u2060\u2061\u2062\u2063\u2064\u2066\u2067\u2068\u2069\ufeff"
)
"""Characters without width: the soft hyphen, joiners, and marks of direction and byte order."""

TEXT_OPERATIONS: dict[str, Callable[[str], str]] = {
    "casefold": str.casefold,
    "lower": str.lower,
    "capitalize": str.capitalize,
    "nfc": lambda text: unicodedata.normalize("NFC", text),
    "nfkc": lambda text: unicodedata.normalize("NFKC", text),
    "words": lambda text: " ".join(re.findall(r"[^\W_]+", text)),
    "digits": lambda text: re.sub(r"\d", lambda digit: str(int(digit[0])), text),
    "json": json.encoder.encode_basestring_ascii,
    "json_unescaped": json.encoder.encode_basestring,
}


def _stripping(characters: str) -> str:
    """Trimming is slow and seldom needed, so cheaper tests come first."""
    rare = "".join(f"\\x{{{ord(c):x}}}" for c in characters if c != " ")
    return f"""CASE
        WHEN x IS NULL OR x BETWEEN '!' AND '~' AND x[-1] BETWEEN '!' AND '~' THEN x
        WHEN regexp_matches(x, '[{rare}]') THEN trim(x, {literal(characters)})
        WHEN starts_with(x, ' ') OR ends_with(x, ' ') THEN trim(x)
        ELSE x END"""


def _has_only(characters: str) -> str:
    return f"x IS NULL OR is_ascii(x) OR regexp_full_match(x, '[{characters}]*')"


# Most of Latin, Greek and Cyrillic, and Chinese, Japanese and Korean. These never combine.
_UNCOMBINED = r"\x00-\x{2ff}\x{388}-\x{482}\x{3041}-\x{3096}\x{4e00}-\x{9fff}\x{ac00}-\x{d7a3}"
# Latin but for µ, ß and a few more; Cyrillic; and scripts without case. These fold to lower case.
_SIMPLY_CASED = (
    r"\x00-\xb4\xb6-\xde\xe0-\x{12f}\x{131}-\x{148}\x{14a}-\x{17e}\x{180}-\x{1ef}\x{1f1}-\x{24f}"
    r"\x{400}-\x{52f}\x{590}-\x{fff}\x{1ea0}-\x{1eff}\x{2010}-\x{2027}\x{3000}-\x{9fff}"
    r"\x{ac00}-\x{d7a3}"
)

# A double gives back up to 15 digits as they were, so such a number need not be parsed.
_IS_SHORTEST = """j >= '1' AND j < ':' AND strlen(j) <= 15
        AND NOT (ends_with(j, '0') OR contains(j, 'e') OR contains(j, 'E'))"""

MACROS = {
    "is_ascii(x)": "strlen(x) = length(x)",
    "strip(x)": _stripping(WHITE_SPACE),
    "strip_marks(x)": _stripping(WHITE_SPACE + MARKS),
    "strip_chars(x, chars)": "trim(x, chars)",
    "nfc(x)": f"""CASE WHEN {_has_only(_UNCOMBINED)} THEN x
        WHEN contains(x, chr(0)) THEN python_text('nfc', x) ELSE nfc_normalize(x) END""",
    "nfkc(x)": "CASE WHEN is_ascii(x) THEN x ELSE python_text('nfkc', x) END",
    "casefold(x)": f"""CASE WHEN {_has_only(_SIMPLY_CASED)} THEN lower(x)
        ELSE python_text('casefold', x) END""",
    "lower_text(x)": f"""CASE WHEN {_has_only(_SIMPLY_CASED)} THEN lower(x)
        ELSE python_text('lower', x) END""",
    "capitalize(x)": """CASE WHEN is_ascii(x) THEN upper(x[1]) || lower(x[2:])
        ELSE python_text('capitalize', x) END""",
    "words(x)": """CASE WHEN is_ascii(x)
        THEN trim(regexp_replace(x, '[^A-Za-z0-9]+', ' ', 'g'), ' ')
        ELSE python_text('words', x) END""",
    "ascii_digits(x)": "CASE WHEN is_ascii(x) THEN x ELSE python_text('digits', x) END",
    # DuckDB's own escapes differ from Python's. `json_ascii` quotes NULL as "".
    "needs_no_escape(x)": "strlen(CAST(to_json(x) AS VARCHAR)) = strlen(x) + 2",
    "json_ascii(x)": """CASE
        WHEN x IS NULL OR is_ascii(x) AND needs_no_escape(x) AND NOT contains(x, chr(127))
        THEN concat('"', x, '"') ELSE python_text('json', x) END""",
    "json_quote(x)": """CASE WHEN needs_no_escape(x) THEN concat('"', x, '"')
        WHEN x IS NOT NULL THEN python_text('json_unescaped', x) END""",
    # 42.0 reads "42", so that it is the same key as 42.
    "number_text(x)": """CASE
        WHEN x = trunc(x) AND abs(x) < 1e16 THEN CAST(CAST(x AS BIGINT) AS VARCHAR)
        WHEN NOT isnan(x) THEN CAST(x AS VARCHAR) END""",
    "rounded(x, digits)": "CAST(printf('%.' || digits || 'f', x) AS DOUBLE)",
    "time_text(x)": "replace(CAST(CAST(x AS TIMESTAMP) AS VARCHAR), ' ', 'T')",
    "parse_time(x, formats)": "try_strptime(x, formats)",
    # These take JSON text without padding, whose first character tells its type.
    # The engine takes `nan` and `inf` for numbers, in any case.
    "json_kind(j)": f"""CAST(CASE
        WHEN j < '#' THEN {Kind.TEXT:d}
        WHEN j < ':' AND NOT (contains(j, '.') OR contains(j, 'e') OR contains(j, 'E')
            OR j BETWEEN '-A' AND '-z') THEN {Kind.INT:d}
        WHEN j < '[' THEN {Kind.FLOAT:d}
        WHEN j < 'a' THEN {Kind.LIST:d}
        WHEN j = 'true' OR j = 'false' OR j = 'null' THEN {Kind.BOOL:d}
        WHEN j < '{{' THEN {Kind.FLOAT:d}
        ELSE {Kind.OBJECT:d} END AS SMALLINT)""",
    "json_text(j)": f"""CASE
        WHEN j < '#' THEN CASE WHEN j <> '""' THEN json_extract_string(j, '$') END
        WHEN {_IS_SHORTEST} THEN j
        WHEN json_kind(j) = {Kind.FLOAT:d} THEN number_text(CAST(j AS DOUBLE))
        WHEN j <> 'null' THEN j END""",
    "json_members(j, pointers)": "CAST(json_extract(j, pointers) AS VARCHAR[])",
    "json_items(j)": "CAST(json_extract(j, '$[*]') AS VARCHAR[])",
    "json_values(j)": "CAST(json_extract(j, '$.*') AS VARCHAR[])",
    "best(value, merit)": "arg_max(value, merit)",  # of the values that are not NULL
    "first_of_each(items)": "list_filter(items, lambda item, i: list_position(items, item) = i)",
    "fingerprint(x)": "CAST(md5_number(x) AS UUID)",
    "shuffled(number, salt)": "hash(xor(hash(number), salt))",
}
