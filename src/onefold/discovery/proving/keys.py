"""A key that is proven, and how it grows from two resources to more."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from onefold.discovery.findings import Agreement, Columns, KeyEvidence
from onefold.discovery.proving.census import Census
from onefold.discovery.proving.normalisation import KeyPart
from onefold.discovery.reading.extracts import Extract, ExtractColumn
from onefold.discovery.weighing.verdict import Candidate
from onefold.discovery.weighing.witnesses import Witness

WHOLE = 0.98
"""A key that so many rows have needs no other beside it."""

Claim = TypeVar("Claim")
KeyColumns = dict[Extract, tuple[ExtractColumn, ...]]
"""A key's parts in each resource, in one order."""


@dataclass(frozen=True, eq=False)
class ProvenKey:
    parts: Sequence[KeyPart]
    census: Census
    confidence: float
    reason: str
    witnesses: Sequence[Witness] = ()
    candidates: Sequence[Candidate] = ()
    """What spoke for it in the samples of each two resources."""
    ignored: Sequence[str] = ()
    is_declared: bool = False
    may_repeat: bool = False
    """Whether many rows may speak of one thing."""
    is_device: bool = False
    """Whether a person has any number of them, as of cookies."""
    limit: int = 1
    busiest: str | None = None
    """The value with most devices, if their branch's `limit` was raised to let it pass."""

    @property
    def extracts(self) -> list[Extract]:
        return list(self.parts[0])

    @property
    def columns(self) -> list[Columns]:
        return [named(derived.column for derived in part.values()) for part in self.parts]

    def columns_in(self, extract: Extract) -> list[ExtractColumn]:
        return [part[extract].column for part in self.parts if extract in part]

    def blanks_in(self, extract: Extract) -> int:
        found = self.census.uniqueness.get(extract)
        return found.blanks if found else extract.rows

    def evidence(self) -> KeyEvidence:
        return KeyEvidence(
            self.columns,
            self.reason,
            round(self.confidence, 2),
            self.is_declared,
            self.census.shared,
            {extract.name: found for extract, found in self.census.uniqueness.items()},
            [{e.name: list(map(str, part[e].calls)) for e in part} for part in self.parts],
            [Agreement(named(w.pair.columns), w.agree, w.compared) for w in self.witnesses],
            list(self.ignored),
        )


def named(columns: Iterable[ExtractColumn]) -> Columns:
    return {column.resource: column.name for column in columns}


def widest(
    claims: Iterable[Claim], columns_of: Callable[[Claim], KeyColumns], order: Sequence[Extract]
) -> list[tuple[KeyColumns, list[Claim]]]:
    """Gather the claims that speak of one key, because they have the same columns where they meet.

    Of two claims that cannot both hold, the earlier one is gathered.
    """
    waiting, keys = [(claim, columns_of(claim)) for claim in claims], []
    while waiting:
        first, columns = waiting[0]
        key, gathered, waiting, size = dict(columns), [first], waiting[1:], 0
        while size < len(key):
            size, others = len(key), []
            for claim, columns in waiting:
                if fitted := _fitted(columns, key):
                    key |= fitted
                    gathered.append(claim)
                else:
                    others.append((claim, columns))
            waiting = others
        keys.append(({extract: key[extract] for extract in order if extract in key}, gathered))
    return keys


def _fitted(columns: KeyColumns, key: KeyColumns) -> KeyColumns | None:
    """The columns with their parts in a key's order, if they are the key's wherever they meet."""
    common = [extract for extract in columns if extract in key]
    if not common or set(columns[common[0]]) != set(key[common[0]]):
        return None
    places = [columns[common[0]].index(column) for column in key[common[0]]]
    fitted = {extract: tuple(own[place] for place in places) for extract, own in columns.items()}
    return fitted if all(fitted[extract] == key[extract] for extract in common) else None


def families(keys: Iterable[ProvenKey], extracts: Sequence[Extract]) -> list[list[Extract]]:
    """The groups of resources that keys join."""
    groups = [[extract] for extract in extracts]
    for key in keys:
        touched = [group for group in groups if any(e in key.parts[0] for e in group)]
        if len(touched) > 1:
            touched[0][:] = [e for e in extracts if any(e in group for group in touched)]
            groups = [group for group in groups if group not in touched[1:]]
    return groups


def are_joined(keys: Iterable[ProvenKey], some: Iterable[Extract], all_: Sequence[Extract]) -> bool:
    wanted = set(some)
    return any(wanted.issubset(family) for family in families(keys, all_))
