"""What a database's foreign keys say about two of its tables."""

from __future__ import annotations

from collections.abc import Sequence

from onefold.discovery.census import take_census
from onefold.discovery.datasets import Dataset
from onefold.discovery.findings import Reference
from onefold.discovery.keys import Key
from onefold.discovery.normalisation import Derived
from onefold.engine import Engine


def declared_links(
    engine: Engine, datasets: Sequence[Dataset]
) -> tuple[list[Key], list[Reference]]:
    """A primary key that refers to another table extends its things; any other is a reference."""
    tables = {d.declared.table: d for d in datasets if d.declared.table}
    keys, references = [], []
    for dataset in datasets:
        for foreign in dataset.declared.foreign:
            if not (target := tables.get(foreign.table)):
                continue
            if target is dataset or set(foreign.columns) != set(dataset.declared.primary):
                references.append(
                    Reference(dataset.name, foreign.columns, target.name, foreign.target_columns)
                )
                continue
            parts = [
                {
                    d: Derived(d.columns[name if d is dataset else target_name])
                    for d in datasets
                    if d in (dataset, target)
                }
                for name, target_name in zip(foreign.columns, foreign.target_columns, strict=True)
            ]
            reason = f"the primary key of {dataset.name} is a foreign key to {target.name}"
            keys.append(Key(parts, take_census(engine, parts), 1, reason))
    return keys, references
