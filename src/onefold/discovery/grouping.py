"""From the keys of each two resources to the vertex types that all of them describe."""

from __future__ import annotations

from collections.abc import Sequence

from onefold.discovery.census import keyed_rows
from onefold.discovery.comparison import WHOLE
from onefold.discovery.datasets import Column, Dataset
from onefold.discovery.keys import Key, widened
from onefold.discovery.overlap import Overlaps
from onefold.discovery.own_keys import own_key, whole_row
from onefold.discovery.things import Thing, property_names
from onefold.engine import Engine


def widest_keys(engine: Engine, keys: Sequence[Key], datasets: Sequence[Dataset]) -> list[Key]:
    """Each key in as many resources as have it; those in most come first."""
    grown: list[Key] = []
    for key in keys:
        if any(_includes(wider, key) for wider in grown):
            continue
        while wider := next(filter(None, (widened(engine, key, k, datasets) for k in keys)), None):
            key = wider
        grown.append(key)
    return sorted(grown, key=lambda key: len(key.datasets), reverse=True)


def _includes(wider: Key, key: Key) -> bool:
    return all(set(wider.columns_in(d)) == set(key.columns_in(d)) for d in key.datasets)


def connected(
    keys: Sequence[Key], datasets: Sequence[Dataset]
) -> tuple[list[Key], list[list[Dataset]]]:
    """The keys that it takes to join all resources that can be joined, and those groups."""
    groups, needed = [[dataset] for dataset in datasets], []
    for key in keys:
        touched = [group for group in groups if any(d in group for d in key.datasets)]
        if len(touched) > 1:
            needed.append(key)
            touched[0][:] = [d for d in datasets if any(d in group for group in touched)]
            groups = [group for group in groups if group not in touched[1:]]
    return needed, groups


def thing_of(
    overlaps: Overlaps,
    datasets: Sequence[Dataset],
    keys: Sequence[Key],
    aligned: Sequence[tuple[Column, Column]],
) -> Thing:
    engine = overlaps.engine
    keys = [key for key in keys if key.datasets[0] in datasets]
    needed, _ = connected(keys, datasets)
    further = [key for key in keys if key not in needed and _adds_rows(engine, key, needed)]
    uncovered = [dataset for dataset in datasets if not any(_covers(k, dataset) for k in needed)]
    own = {dataset: own_key(overlaps, dataset) for dataset in uncovered}
    if not needed and not all(own.values()):
        own = {dataset: [] for dataset in uncovered}
    return Thing(
        datasets,
        property_names(datasets, aligned),
        needed,
        further,
        {dataset: columns for dataset, columns in own.items() if columns},
        {dataset: whole_row(engine, dataset) for dataset, columns in own.items() if not columns},
    )


def _covers(key: Key, dataset: Dataset) -> bool:
    return dataset in key.datasets and not key.census.uniqueness[dataset.name].blanks


def _adds_rows(engine: Engine, key: Key, needed: Sequence[Key]) -> bool:
    """Whether a key is there in rows where a more trusted one, which many rows lack, is not."""
    return any(
        engine.count(
            f"({keyed_rows(key.parts, d)}) a JOIN ({keyed_rows(first.parts, d)}) b USING (row)"
            " WHERE a.key IS NOT NULL AND b.key IS NULL"
        )
        for first in needed
        for d in first.datasets
        if d in key.datasets and first.census.coverage < WHOLE
    )
