"""What a database's foreign keys say about its tables."""

from __future__ import annotations

from collections.abc import Sequence

from onefold.discovery.findings import Reference
from onefold.discovery.proving.census import take_census
from onefold.discovery.proving.keys import KeyColumns, ProvenKey, widest
from onefold.discovery.proving.normalisation import Derived
from onefold.discovery.reading.extracts import Extract
from onefold.engine import Engine


def declared_links(
    engine: Engine, extracts: Sequence[Extract]
) -> tuple[list[ProvenKey], list[Reference]]:
    """A primary key that refers to another table extends its things; any other is a reference."""
    tables = {e.declared.table: e for e in extracts if e.declared.table}
    extensions: list[KeyColumns] = []
    references = []
    for extract in extracts:
        for foreign in extract.declared.foreign:
            if not (target := tables.get(foreign.table)):
                continue
            own, theirs = foreign.columns, foreign.target_columns
            if target is extract or set(own) != set(extract.declared.primary):
                references.append(Reference(extract.name, own, target.name, theirs))
                continue
            ends = {extract: own, target: theirs}
            extensions.append({e: tuple(e.columns[name] for name in ends[e]) for e in ends})
    keys = []
    for columns, ((extension, target), *_) in widest(extensions, dict, extracts):
        parts = [
            dict(zip(columns, map(Derived, part), strict=True))
            for part in zip(*columns.values(), strict=True)
        ]
        reason = f"the primary key of {extension.name} is a foreign key to {target.name}"
        keys.append(ProvenKey(parts, take_census(engine, parts), 1, reason, is_declared=True))
    return keys, references
