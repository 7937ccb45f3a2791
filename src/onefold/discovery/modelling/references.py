"""Columns that point to another resource's things."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from onefold.discovery.findings import Reference
from onefold.discovery.profiling.names import is_called_key
from onefold.discovery.profiling.overlap import Overlaps
from onefold.discovery.profiling.pairs import ColumnPair
from onefold.discovery.profiling.views import ColumnView
from onefold.discovery.proving.normalisation import Derived, least_normalised
from onefold.discovery.reading.extracts import Extract, ExtractColumn
from onefold.discovery.weighing.verdict import names_one_thing

_FEWEST_CODES = 20
_FOUND = 0.8
"""The share of a column's values that the key which it points to must hold."""


@dataclass(frozen=True)
class Pointer:
    """A reference, with the calls that make its two ends agree."""

    source: Extract
    target: Extract
    parts: Sequence[tuple[Derived, Derived]]

    @property
    def columns(self) -> list[ExtractColumn]:
        return [own.column for own, _ in self.parts]

    def reference(self) -> Reference:
        own, theirs = (tuple(d.column.name for d in end) for end in zip(*self.parts, strict=True))
        return Reference(self.source.name, own, self.target.name, theirs)


def declared_pointer(reference: Reference, extracts: Mapping[str, Extract]) -> Pointer:
    source, target = extracts[reference.resource], extracts[reference.target]
    ends = zip(reference.columns, reference.target_columns, strict=True)
    parts = [(Derived(source.columns[a]), Derived(target.columns[b])) for a, b in ends]
    return Pointer(source, target, parts)


def pointing_views(
    overlaps: Overlaps, pairs: Sequence[ColumnPair], is_key: Callable[[ExtractColumn], bool]
) -> dict[ExtractColumn, tuple[ColumnView, ColumnView]]:
    """Each column whose values repeat, and are those of a key elsewhere; and the views of both."""
    found: dict[ExtractColumn, tuple[ColumnView, ColumnView]] = {}
    for pair in sorted(pairs, key=lambda pair: (pair.score, not pair.folds_case), reverse=True):
        for own, key in ((pair.left, pair.right), (pair.right, pair.left)):
            ours, theirs = overlaps.spreads[own], overlaps.spreads[key]
            if ours.looks_unique or theirs.uniqueness < 0.98 or key.shape.is_date:
                continue
            share = pair.containment * min(1, theirs.distinct / ours.distinct)
            # A handful of short codes turn up in any long list of others.
            is_telling = pair.is_coded or pair.found >= _FEWEST_CODES
            is_sure = pair.genuine >= 0.8 and is_telling and not pair.folds_case
            if share < _FOUND or not (is_sure or names_one_thing(pair)):
                continue
            is_code = not (key.shape.is_language or key.shape.is_number)
            if is_code or is_called_key(key.column.name) or is_key(key.column):
                found.setdefault(own.column, (own, key))
    return found


def found_pointer(overlaps: Overlaps, own: ColumnView, key: ColumnView) -> Pointer:
    source, target = (overlaps.extracts[view.column.resource] for view in (own, key))
    part = least_normalised(overlaps.engine, {source: own, target: key})
    return Pointer(source, target, [(part[source], part[target])])
