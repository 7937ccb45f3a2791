"""A key that is proven, and how it grows from two resources to more."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from onefold.discovery.census import Census, take_census
from onefold.discovery.datasets import Column, Dataset
from onefold.discovery.findings import Agreement, Columns, KeyEvidence
from onefold.discovery.normalisation import Part, least_normalised
from onefold.discovery.views import View
from onefold.discovery.witnesses import Witness
from onefold.engine import Engine


@dataclass(frozen=True, eq=False)
class Key:
    parts: Sequence[Part]
    census: Census
    confidence: float
    reason: str
    witnesses: Sequence[Witness] = ()
    views: Sequence[dict[Dataset, View]] = ()
    """What each part was found by; none for a declared key."""

    @property
    def datasets(self) -> list[Dataset]:
        return list(self.parts[0])

    @property
    def columns(self) -> list[Columns]:
        return [named([derived.column for derived in part.values()]) for part in self.parts]

    def columns_in(self, dataset: Dataset) -> list[Column]:
        return [part[dataset].column for part in self.parts if dataset in part]

    def evidence(self) -> KeyEvidence:
        return KeyEvidence(
            self.columns,
            self.reason,
            round(self.confidence, 2),
            not self.views,
            self.census.shared,
            self.census.uniqueness,
            [{d.name: list(map(str, part[d].steps)) for d in part} for part in self.parts],
            [Agreement(named(w.pair.columns), w.agree, w.compared) for w in self.witnesses],
        )


def named(columns: Sequence[Column]) -> Columns:
    return {column.resource: column.name for column in columns}


def widened(engine: Engine, key: Key, other: Key, order: Sequence[Dataset]) -> Key | None:
    """One key from two that have the same columns in the one resource that they share."""
    common = [dataset for dataset in key.datasets if dataset in other.datasets]
    if len(common) != 1 or bool(key.views) != bool(other.views):
        return None
    ours, theirs = key.columns_in(common[0]), other.columns_in(common[0])
    if set(ours) != set(theirs):
        return None
    places = list(enumerate(map(theirs.index, ours)))
    views = [
        {d: found[d] for d in order if d in found}
        for found in ({**key.views[i], **other.views[j]} for i, j in places if key.views)
    ]
    parts = [least_normalised(engine, part) for part in views] or [
        {**key.parts[i], **other.parts[j]} for i, j in places
    ]
    census = take_census(engine, parts)
    if census.fault:
        return None
    weaker = min(key, other, key=lambda each: each.confidence)
    witnesses = [*key.witnesses, *other.witnesses]
    return Key(parts, census, weaker.confidence, weaker.reason, witnesses, views)
