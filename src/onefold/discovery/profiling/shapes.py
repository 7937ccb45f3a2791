"""What the values of each column look like."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import case, literal, literals
from onefold.manifest.schema import FUNNEL_PLACEHOLDERS
from onefold.mapping.normalizers import PHONE
from onefold.mapping.placeholders import PROGRAM_WORDS, Screen
from onefold.mapping.spellings import CLOCKS, DAY_FIRST, MONTH_FIRST, PLAIN_DATES

GUARD = "'"
"""What exports put before a value, so that a spreadsheet leaves it as it is."""
SEPARATORS = "[ .:/-]"
_LONGEST_KEY = 256
_MOST, _SOME = 0.8, 0.2
_TIMES = (*CLOCKS, "T%H:%M:%S", "T%H:%M:%S.%f", "T%H:%M:%SZ")
_SCREEN = Screen(PROGRAM_WORDS, zeros=True, any_case=FUNNEL_PLACEHOLDERS, before_calls=True)

_PATTERNS = {
    "digits": r"[0-9]{7,17}",
    "phone": PHONE,
    "dialled": r".*[+(].*|(\D*\d){10,}",
    "number": r"-?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?",
    "fraction": r"-?[0-9]*\.[0-9]*[1-9][0-9]*([eE][+-]?[0-9]+)?",
    "date": r"(\d{8}|\w{1,9}[ ./-]\w{1,9},?[ ./-]\d{1,4})([ T]\d\d?:.*)?",
    "email": r"[^@\s]+@[^@\s]+",
    "coded": r"\S*[0-9@]\S*",
    "spaced": r".*\pL \pL.*",
    "grouped": rf"(\w*\d\w*{SEPARATORS}\w+|\w+{SEPARATORS}\w*\d\w*)({SEPARATORS}\w+)*",
    "word": r"\p{Lu}?[\p{Ll}\p{Lo}]+",
    "cased": r"[\w+=-]*([a-z][0-9]*[A-Z]|[0-9A-Z][A-Z][0-9A-Z]*[a-z])[\w+=-]*",
}


@dataclass(frozen=True)
class ColumnShape:
    """What most of a column's sampled values look like."""

    is_digits: bool
    is_phone: bool
    is_dialled: bool
    """Written as only a phone number is."""
    is_number: bool
    is_date: bool
    is_email: bool
    is_coded: bool
    """Made by a machine, and long enough that two do not agree by accident."""
    is_wordy: bool
    is_language: bool
    """Names or words, which unrelated lists have in common."""
    is_cased: bool
    """Codes that mix capitals and small letters, so that case may tell them apart."""
    is_grouped: bool
    """Codes that are written in groups, as a UUID or an IBAN is."""
    is_even: bool
    is_guarded: bool
    is_clean: bool
    """No sampled cell is padded or a placeholder."""
    may_be_key: bool
    """Neither a measurement nor prose."""
    date_readings: tuple[tuple[str, ...], ...] = ()
    """The layouts of its dates: two lists, where day and month could be swapped."""


def filled(q: Layers, cell: str) -> str:
    """A cell without its padding; NULL for a placeholder."""
    return q.let(_SCREEN.passed(q.let(f"strip_marks({cell})")))


def shapes_of(engine: Engine, cells: str) -> dict[int, ColumnShape]:
    """By its `number`, the shape of each column that has a value among the sampled `cells`."""
    q = Layers(f"SELECT number, cell FROM {cells}")
    kept = filled(q, "cell")
    x = f"nullif(ltrim({kept}, {literal(GUARD)}), '')"
    texts = engine.table(
        "texts", q.query({"number": "number", "cell": "cell", "kept": kept, "x": x})
    )
    shares = (f"avg(regexp_full_match(x, {literal(each)})::INT)" for each in _PATTERNS.values())
    found = engine.rows(f"""
        SELECT number, min(length(x)) = max(length(x)), median(length(x)),
          bool_or(x <> kept), bool_and(cell IS NOT DISTINCT FROM kept), {", ".join(shares)}
        FROM {texts} GROUP BY number HAVING count(x) > 0""")
    shapes = {
        number: _shape(dict(zip(_PATTERNS, matched, strict=True)), usual, is_even, guarded, clean)
        for number, is_even, usual, guarded, clean, *matched in found
    }
    if dated := [number for number, shape in shapes.items() if shape.is_date]:
        for number, readings in _date_readings(engine, texts, dated).items():
            shapes[number] = replace(shapes[number], date_readings=readings)
    engine.drop(texts)
    return shapes


def _shape(
    shares: dict[str, float], usual: float, is_even: bool, is_guarded: bool, is_clean: bool
) -> ColumnShape:
    most = {name for name, share in shares.items() if share >= _MOST}
    is_phone = "phone" in most and shares["number"] < 1
    return ColumnShape(
        is_digits="digits" in most,
        is_phone=is_phone,
        is_dialled=is_phone and "dialled" in most,
        is_number="number" in most,
        is_date="date" in most,
        is_email="email" in most,
        is_coded="coded" in most and usual >= 6,
        is_wordy=shares["spaced"] > _SOME,
        is_language=shares["spaced"] + shares["word"] >= _MOST and not is_even,
        is_cased=shares["cased"] > _SOME,
        is_grouped="grouped" in most and usual >= 6 and most.isdisjoint({"number", "phone"}),
        is_even=is_even,
        is_guarded=is_guarded,
        is_clean=is_clean,
        may_be_key=shares["fraction"] < _SOME and usual <= _LONGEST_KEY,
    )


def _date_readings(
    engine: Engine, texts: str, numbers: list[int]
) -> dict[int, tuple[tuple[str, ...], ...]]:
    days = (*PLAIN_DATES, *DAY_FIRST, *MONTH_FIRST)
    dates = f"{texts} WHERE x IS NOT NULL AND number IN ({literals(numbers)})"
    # Parsing is slow, so only the layouts with the same punctuation as some value are tried.
    punctuation = f"SELECT DISTINCT regexp_replace(x, '[^,./:-]', '', 'g') FROM {dates}"
    seen = {marks for (marks,) in engine.rows(punctuation)}
    layouts = [d + t for d in days for t in _TIMES if re.sub("[^,./:-]", "", d + t) in seen]
    if not layouts:
        return {}
    fitting = ", ".join(
        case([(f"year(parse_time(x, [{literal(layout)}])) >= 1000", literal(layout))])
        for layout in layouts
    )
    groups: dict[int, list[tuple[set[str], int]]] = {number: [] for number in numbers}
    for number, fits, count in engine.rows(
        f"SELECT number, [{fitting}] AS fits, count(*) FROM {dates} GROUP BY ALL"
    ):
        groups[number].append((set(fits) - {None}, count))
    return {number: _readings(found, layouts) for number, found in groups.items()}


def _readings(
    groups: list[tuple[set[str], int]], layouts: list[str]
) -> tuple[tuple[str, ...], ...]:
    read: dict[tuple[str, ...], int] = {}
    for other_order in (MONTH_FIRST, DAY_FIRST):
        allowed = [layout for layout in layouts if not layout.startswith(other_order)]
        firsts = [(next(filter(fits.__contains__, allowed), ""), count) for fits, count in groups]
        used = tuple(layout for layout in allowed if layout in dict(firsts))
        read[used] = sum(count for layout, count in firsts if layout)
    enough = max(*read.values(), _MOST * sum(count for _, count in groups))
    return tuple(formats for formats, count in read.items() if count >= enough)
