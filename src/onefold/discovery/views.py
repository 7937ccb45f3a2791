"""The ways to read a column: as text, and perhaps as phone numbers or dates.

A view is loose on purpose. It shortlists, and `normalisation` then finds how little is needed.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from onefold.discovery.datasets import Column, Dataset
from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import case, literal, literals
from onefold.engine.values import Value
from onefold.manifest.schema import FUNNEL_PLACEHOLDERS
from onefold.mapping.normalizers import PHONE, normalized_date, plain_number
from onefold.mapping.placeholders import unless_placeholder
from onefold.mapping.spellings import CLOCKS, DAY_FIRST, MONTH_FIRST, PLAIN_DATES

SAMPLE_ROWS = 2000
LONGEST_KEY = 256
PHONE_TAIL = 8
"""The last digits of a phone number are the same however it is dialled."""
_MOST = 0.8
_TIMES = (*CLOCKS, "T%H:%M:%S", "T%H:%M:%S.%f", "T%H:%M:%SZ")
_DATE = r"(\d{8}|\w{1,9}[ ./-]\w{1,9},?[ ./-]\d{1,4})([ T]\d\d?:.*)?"

_SHAPES = {
    "digits": r"[0-9]{7,17}",
    "phone": PHONE,
    "dialled": r".*[+(].*|(\D*\d){10,}",
    "number": r"-?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?",
    "fraction": r"-?[0-9]*\.[0-9]*[1-9][0-9]*([eE][+-]?[0-9]+)?",
    "date": _DATE,
    "email": r"[^@\s]+@[^@\s]+",
    "coded": r"\S*[0-9@]\S*",
    "spaced": r".*\pL \pL.*",
}


@dataclass(frozen=True)
class Shape:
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
    is_even: bool
    may_be_key: bool
    """Neither a measurement nor prose."""


@dataclass(frozen=True, eq=False)
class View:
    number: int
    column: Column
    shape: Shape
    kind: Literal["text", "phone", "date"]
    formats: tuple[str, ...] = ()
    is_ambiguous: bool = False
    """Whether the dates could as well be read with day and month swapped."""

    @property
    def hashed(self) -> str:
        """Its column in its resource's table of hashes."""
        return f"h{self.number}"

    def text(self, q: Layers, cell: str = "") -> str:
        """What it makes of its column, or of another `cell`."""
        x = _filled(q, cell or self.column.sql)
        if self.kind == "date":
            return normalized_date(q, Value(x), self.formats).text
        if self.kind == "phone":
            return f"nullif(right(regexp_replace({x}, '[^0-9]', '', 'g'), {PHONE_TAIL}), '')"
        # By way of upper case, so that the sharp s and the final sigma meet their capitals.
        wide = f"replace(lower(upper(nfc({x}))), 'ß', 'ss')"
        return plain_number(q.let(case([(f"is_ascii({x})", f"lower({x})")], wide)))


def _filled(q: Layers, cell: str) -> str:
    return q.let(unless_placeholder(q.let(f"strip({cell})"), FUNNEL_PLACEHOLDERS))


def stacked(rows: str, cells: Mapping[int, str], *carried: str) -> str:
    """A row for each cell that is filled: its number as `view`, its `value` and carried columns."""
    numbers = f"unnest([{literals(cells)}]) AS view"
    values = f"unnest([{', '.join(cells.values())}]) AS value"
    listed = f"SELECT {', '.join([*carried, numbers, values])} FROM {rows}"
    return f"(SELECT * FROM ({listed}) WHERE value IS NOT NULL)"


def sampled_rows(table: str, rows: int = SAMPLE_ROWS) -> str:
    """The same rows on every run, from all over a table; `row` is each one's number."""
    chosen = f"SELECT rowid FROM {table} ORDER BY hash(rowid) LIMIT {rows}"
    return f"SELECT rowid AS row, * FROM {table} WHERE rowid IN ({chosen})"


def views_of(engine: Engine, samples: dict[Dataset, str]) -> list[View]:
    """The views of all columns that have values."""
    found: list[tuple[Column, Shape, list[tuple[str, ...]]]] = []
    for dataset, sample in samples.items():
        with engine.temporary():
            found += _described(engine, dataset.scalars, sample) if dataset.scalars else []
    has_phones = any(shape.is_phone and not dates for _, shape, dates in found)
    views: list[View] = []
    for column, shape, dates in found:
        views.append(View(len(views), column, shape, "text"))
        for formats in dates:
            views.append(View(len(views), column, shape, "date", formats, len(dates) > 1))
        if has_phones and not dates and (shape.is_phone or shape.is_digits):
            views.append(View(len(views), column, shape, "phone"))
    return views


def _described(
    engine: Engine, columns: Sequence[Column], sample: str
) -> list[tuple[Column, Shape, list[tuple[str, ...]]]]:
    q = Layers(f"SELECT DISTINCT * FROM {stacked(sample, {c.place: c.sql for c in columns})}")
    filled = q.query({"place": "view", "x": _filled(q, "value")})
    texts = engine.table("texts", f"SELECT * FROM ({filled}) WHERE x IS NOT NULL")
    shares = (f"avg(regexp_full_match(x, {literal(shape)})::INT)" for shape in _SHAPES.values())
    shapes = {
        place: _shape(dict(zip(_SHAPES, found, strict=True)), shortest, usual, longest)
        for place, shortest, usual, longest, *found in engine.rows(
            f"SELECT place, min(length(x)), median(length(x)), max(length(x)), {', '.join(shares)}"
            f" FROM {texts} GROUP BY place"
        )
    }
    dates = _date_formats(engine, texts, [place for place in shapes if shapes[place].is_date])
    return [(c, shapes[c.place], dates.get(c.place, [])) for c in columns if c.place in shapes]


def _shape(shares: dict[str, float], shortest: int, usual: float, longest: int) -> Shape:
    most = {name for name, share in shares.items() if share >= _MOST}
    is_phone = "phone" in most and shares["number"] < 1
    return Shape(
        is_digits="digits" in most,
        is_phone=is_phone,
        is_dialled=is_phone and "dialled" in most,
        is_number="number" in most,
        is_date="date" in most,
        is_email="email" in most,
        is_coded="coded" in most and usual >= 6,
        is_wordy=shares["spaced"] > 1 - _MOST,
        is_even=shortest == longest,
        may_be_key=shares["fraction"] < 1 - _MOST and usual <= LONGEST_KEY,
    )


def _date_formats(
    engine: Engine, texts: str, places: list[int]
) -> dict[int, list[tuple[str, ...]]]:
    """The layouts of each column of dates: two lists, where day and month could be swapped."""
    if not places:
        return {}
    days = (*PLAIN_DATES, *DAY_FIRST, *MONTH_FIRST)
    dates = f"{texts} WHERE place IN ({literals(places)})"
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
    groups: dict[int, list[tuple[set[str], int]]] = {place: [] for place in places}
    for place, fits, count in engine.rows(
        f"SELECT place, [{fitting}] AS fits, count(*) FROM {dates} GROUP BY ALL"
    ):
        groups[place].append((set(fits) - {None}, count))
    return {place: _readings(found, layouts) for place, found in groups.items()}


def _readings(groups: list[tuple[set[str], int]], layouts: list[str]) -> list[tuple[str, ...]]:
    read: dict[tuple[str, ...], int] = {}
    for other_order in (MONTH_FIRST, DAY_FIRST):
        allowed = [layout for layout in layouts if not layout.startswith(other_order)]
        firsts = [(next(filter(fits.__contains__, allowed), ""), count) for fits, count in groups]
        used = tuple(layout for layout in allowed if layout in dict(firsts))
        read[used] = sum(count for layout, count in firsts if layout)
    enough = max(*read.values(), _MOST * sum(count for _, count in groups))
    return [formats for formats, count in read.items() if count >= enough]
