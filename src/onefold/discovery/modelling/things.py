"""One vertex type: the resources that describe it, its fields, and what identifies it."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from onefold.discovery.modelling.own_keys import WholeRow
from onefold.discovery.proving.keys import ProvenKey
from onefold.discovery.proving.normalisation import Derived, KeyPart
from onefold.discovery.reading.extracts import Extract, ExtractColumn
from onefold.manifest.patterns import exact_pattern
from onefold.sources import folded


class NamePool:
    """Gives out names that differ from all others, whatever their case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(map(folded, taken))

    def free(self, *wishes: str) -> str:
        numbered = (f"{wishes[-1]}_{number}" for number in itertools.count(2))
        name = next(n for n in itertools.chain(wishes, numbered) if folded(n) not in self._taken)
        self._taken.add(folded(name))
        return name


@dataclass(frozen=True)
class KeyBranch:
    """One way to identify a record: the fields, and how each resource fills each."""

    id: str
    fields: dict[str, KeyPart]
    required: tuple[str, ...] = ()
    link: bool = False
    limit: int = 1
    ignore: Sequence[str] = ()

    def declaration(self) -> dict[str, Any]:
        declared = {
            "id": self.id,
            "fields": list(self.fields),
            "when_all_present": list(self.required),
            "link": self.link,
            "limit": self.limit if self.limit > 1 else None,
            "ignore": list(self.ignore),
        }
        return {key: value for key, value in declared.items() if value}


@dataclass(frozen=True)
class ProposedIdentity:
    branches: Sequence[KeyBranch]
    is_hash: bool = False

    @property
    def fields(self) -> dict[str, KeyPart]:
        merged: dict[str, KeyPart] = {}
        for branch in self.branches:
            for name, part in branch.fields.items():
                merged[name] = {**merged.get(name, {}), **part}
        return merged

    @property
    def is_natural(self) -> bool:
        first, *others = self.branches
        return not (others or self.is_hash or first.required or first.ignore)

    def with_fields(self, moved: Mapping[str, tuple[str, KeyPart]]) -> ProposedIdentity:
        """The same identity, with other names and derivations for some fields."""
        branches = [
            replace(
                branch,
                fields=dict(moved.get(name, (name, part)) for name, part in branch.fields.items()),
                required=tuple(moved[n][0] if n in moved else n for n in branch.required),
            )
            for branch in self.branches
        ]
        return replace(self, branches=branches)

    def declaration(self, taken: Iterable[str]) -> dict[str, Any]:
        """The keys of a vertex that declare it. The digest's field avoids the `taken` names."""
        if self.is_natural:
            return {"identity": list(self.fields)}
        digest = NamePool([*taken, *self.fields]).free("id", "digest")
        declared: dict[str, Any] = {} if digest == "id" else {"identity": [digest]}
        if self.is_hash:
            return declared | {"hash_identity_properties": list(self.fields)}
        branches = [branch.declaration() for branch in self.branches]
        return declared | {"identity_funnel": {"branches": branches}}


@dataclass(frozen=True)
class Thing:
    extracts: Sequence[Extract]
    properties: dict[ExtractColumn, str]
    """It lacks those columns of a log that describe its events."""
    keys: Sequence[ProvenKey]
    own_keys: dict[Extract, list[ExtractColumn]] = field(default_factory=dict)
    whole_rows: dict[Extract, WholeRow] = field(default_factory=dict)
    """These two identify the rows that have none of the keys."""
    row_limit: int = 1
    """The `limit` of their branches."""
    varying: Collection[ExtractColumn] = ()
    """These differ between the rows of one thing."""
    unkeyed: dict[Extract, int] = field(default_factory=dict)
    """How many rows of each log make no vertex."""

    def identity(self, taken: Iterable[str] = ()) -> ProposedIdentity:
        """Derived fields get names that are not `taken`."""
        headers = (name for extract in self.extracts for name in extract.columns)
        names, ids = NamePool([*taken, *self.properties.values(), *headers]), NamePool()
        branches = []
        for key in self.keys:
            fields = {self._field(part, names): part for part in key.parts}
            label = ids.free("_".join(self._property(part) for part in key.parts))
            ignore = list(map(exact_pattern, key.ignored))
            branches.append(KeyBranch(label, fields, (), len(self.keys) > 1, key.limit, ignore))
        for extract, columns in self.own_keys.items():
            parts = [{extract: Derived(column)} for column in columns]
            fields = {self._field(part, names): part for part in parts}
            branches.append(KeyBranch(ids.free(extract.name), fields, limit=self.row_limit))
        if not self.whole_rows:
            return ProposedIdentity(branches)
        fields = self._row_fields(names)
        if not branches:
            return ProposedIdentity([KeyBranch("row", fields)], is_hash=True)
        for name, part in fields.items():
            if any(cell.column in self.whole_rows[d].anchors for d, cell in part.items()):
                branches.append(KeyBranch(ids.free("row"), fields, (name,), limit=self.row_limit))
        return ProposedIdentity(branches)

    def _property(self, part: KeyPart) -> str:
        return self.properties[next(iter(part.values())).column]

    def _field(self, part: KeyPart, names: NamePool, is_copy: bool = False) -> str:
        """The property itself, if the key is just that; source values are never rewritten."""
        name = self._property(part)
        holders = {column for column, held in self.properties.items() if held == name}
        is_plain = not is_copy and not any(derived.calls for derived in part.values())
        if is_plain and holders == {derived.column for derived in part.values()}:
            return name
        return names.free(f"{name}_key")

    def _row_fields(self, names: NamePool) -> dict[str, KeyPart]:
        parts: dict[str, KeyPart] = {}
        for extract in self.whole_rows:
            for column in extract.scalars:
                parts.setdefault(self.properties[column], {})[extract] = Derived(column)
        # As fields of this branch, the keys' own properties would lose or ignore other values.
        marred = {
            self.properties[c] for row in self.whole_rows.values() for c in row.with_placeholders
        } | {self._property(key.parts[0]) for key in self.keys if key.ignored}
        return {self._field(part, names, name in marred): part for name, part in parts.items()}


def property_names(
    extracts: Sequence[Extract], aligned: Iterable[tuple[ExtractColumn, ExtractColumn]]
) -> dict[ExtractColumn, str]:
    """Aligned columns share the first one's name; others with one name get their resource's too."""
    order = [column for extract in extracts for column in extract.columns.values()]
    groups = {column: [column] for column in order}
    for one, other in aligned:
        if one in groups and other in groups:
            joined = groups[one] + groups[other]
            if len({column.resource for column in joined}) == len(joined):
                groups.update(dict.fromkeys(joined, joined))
    names, properties = NamePool(), dict[ExtractColumn, str]()
    for column in order:
        if column not in properties:
            wish = "_".join(column.path)
            name = names.free(wish, f"{column.resource}_{wish}")
            properties.update(dict.fromkeys(groups[column], name))
    return {column: properties[column] for column in order}
