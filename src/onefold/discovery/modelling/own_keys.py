"""How a resource tells its own rows apart, where no shared key does."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from onefold.discovery.profiling.names import is_called_key, words
from onefold.discovery.profiling.overlap import Overlaps
from onefold.discovery.profiling.views import ColumnView
from onefold.discovery.proving.census import take_census
from onefold.discovery.proving.keys import ProvenKey
from onefold.discovery.proving.normalisation import Derived, least_normalised
from onefold.discovery.reading.extracts import Extract, ExtractColumn
from onefold.engine import Engine
from onefold.engine.layers import Layers

_MOST_TRIED = 5
_MOST_PARTS = 8
_MONTHLY = 0.03  # of all days
_NO_KEYS = {"first", "last", "given", "surname", "description", "note", "notes", "comment", "memo"}
_ROW_NUMBERS = {"row", "line", "index", "unnamed"}


@dataclass(frozen=True)
class WholeRow:
    """All of a row's values as its identity."""

    anchors: list[ExtractColumn]
    """Each row that has any value has one in these."""
    with_placeholders: list[ExtractColumn]
    """As fields of a key, these would lose a value such as `unknown`."""
    copies: int


def own_key(overlaps: Overlaps, extract: Extract) -> list[ExtractColumn]:
    """The declared primary key, or a column with another value in every row; else nothing."""
    primary = [extract.columns[name] for name in extract.declared.primary]
    if primary and _is_unique(overlaps.engine, extract, primary):
        return primary

    def doubts(view: ColumnView) -> tuple[bool, ...]:
        name, shape = view.column.name, view.shape
        is_row_number = not _ROW_NUMBERS.isdisjoint(words(name))
        looks_like_key = is_called_key(name) or shape.is_email
        return is_incidental(overlaps, view), is_row_number, not looks_like_key, shape.is_wordy

    hopeful = [view for view in overlaps.columns_in(extract) if _may_be_key(overlaps, view)]
    return _first_unique(overlaps, extract, [(view,) for view in sorted(hopeful, key=doubts)])


def lone_key(overlaps: Overlaps, extract: Extract, columns: Sequence[ExtractColumn]) -> ProvenKey:
    """The own key of the only resource, with its evidence."""
    views = [view for column in columns if (view := overlaps.view(column))]
    parts = [least_normalised(overlaps.engine, {extract: view}) for view in views]
    census = take_census(overlaps.engine, parts)
    if tuple(column.name for column in columns) == extract.declared.primary:
        return ProvenKey(parts, census, 1, "it is the primary key", is_declared=True)
    confidence, reason = 0.9 * extract.rows / (extract.rows + 10), "each row has another value"
    if any(is_incidental(overlaps, view) or view.shape.is_language for view in views):
        confidence, reason = confidence / 2, f"{reason}, though perhaps by luck"
    return ProvenKey(parts, census, confidence, reason)


def _may_be_key(overlaps: Overlaps, view: ColumnView) -> bool:
    name = view.column.name
    is_remark = not (_NO_KEYS.isdisjoint(words(name)) or is_called_key(name) or view.shape.is_email)
    return view.shape.may_be_key and not is_remark and not _has_scattered_days(overlaps, view)


def _has_scattered_days(overlaps: Overlaps, view: ColumnView) -> bool:
    """As birthdays are, which the next row may repeat. A calendar is fuller."""
    dates = overlaps.view(view.column, "date")
    if not dates or dates.kind != "date" or is_called_key(view.column.name):
        return False
    spread = overlaps.spreads[dates]
    return not any("%H" in layout for layout in dates.formats) and spread.density < _MONTHLY


def own_composite(overlaps: Overlaps, extract: Extract) -> list[ExtractColumn]:
    """The first two or three columns that are unique together; else nothing."""
    views = [
        view
        for view in overlaps.columns_in(extract)
        if view.shape.may_be_key and overlaps.spreads[view].uniqueness <= 0.5
    ][:_MOST_PARTS]
    sets = [*itertools.combinations(views, 2), *itertools.combinations(views, 3)]
    return _first_unique(overlaps, extract, sets)


def is_incidental(overlaps: Overlaps, view: ColumnView) -> bool:
    """Whether a column holds times or amounts, which can be unique by luck."""
    shape = view.shape
    is_amount = shape.is_number and not shape.is_even and overlaps.spreads[view].density < 0.5
    return (is_amount or bool(shape.date_readings)) and not is_called_key(view.column.name)


def _first_unique(
    overlaps: Overlaps, extract: Extract, sets: list[tuple[ColumnView, ...]]
) -> list[ExtractColumn]:
    def is_unique_in_sample(views: tuple[ColumnView, ...]) -> bool:
        sample = overlaps.samples[extract]
        return sample.repeats(views) == (len(sample.keys(views)), 0)

    for views in itertools.islice(filter(is_unique_in_sample, sets), _MOST_TRIED):
        columns = [view.column for view in views]
        if overlaps.is_sampled_whole(extract) or _is_unique(overlaps.engine, extract, columns):
            return columns
    return []


def _is_unique(engine: Engine, extract: Extract, columns: Sequence[ExtractColumn]) -> bool:
    with engine.temporary():
        parts = [{extract: Derived(column)} for column in columns]
        census = take_census(engine, parts, may_repeat=True)
    return census.uniqueness[extract].distinct == extract.rows


def whole_row(engine: Engine, extract: Extract) -> WholeRow:
    columns, q = extract.scalars, Layers(f"SELECT * FROM {extract.table}")
    counts = {f"keys_{c.place}": f"count({Derived(c).text(q)})" for c in columns}
    counts |= {f"cells_{c.place}": f"count({c.sql})" for c in columns}
    found = dict(zip(counts, engine.row(q.query(counts)), strict=True))
    different = f"(SELECT DISTINCT {', '.join(c.sql for c in columns)} FROM {extract.table})"
    return WholeRow(
        [c for c in columns if found[f"keys_{c.place}"] == extract.rows][:1] or columns,
        [c for c in columns if found[f"keys_{c.place}"] < found[f"cells_{c.place}"]],
        extract.rows - engine.count(different),
    )
