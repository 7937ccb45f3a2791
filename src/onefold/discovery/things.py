"""One vertex type: the resources that describe it, its fields, and what identifies it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from onefold.discovery.datasets import Column, Dataset
from onefold.discovery.keys import Key
from onefold.discovery.normalisation import Derived, Part
from onefold.discovery.own_keys import WholeRow
from onefold.sources.names import folded


class Names:
    """Gives out names that differ from all others, whatever their case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(map(folded, taken))

    def free(self, *wishes: str) -> str:
        numbered = (f"{wishes[-1]}_{number}" for number in itertools.count(2))
        name = next(n for n in itertools.chain(wishes, numbered) if folded(n) not in self._taken)
        self._taken.add(folded(name))
        return name


@dataclass(frozen=True)
class Branch:
    """One way to identify a record: the fields, and how each resource fills each."""

    id: str
    fields: dict[str, Part]
    required: tuple[str, ...] = ()
    link: bool = False


@dataclass(frozen=True)
class Identity:
    branches: Sequence[Branch]
    is_hash: bool = False

    @property
    def fields(self) -> dict[str, Part]:
        merged: dict[str, Part] = {}
        for branch in self.branches:
            for name, part in branch.fields.items():
                merged[name] = {**merged.get(name, {}), **part}
        return merged

    @property
    def is_natural(self) -> bool:
        return len(self.branches) == 1 and not self.is_hash and not self.branches[0].required

    def with_fields(self, moved: Mapping[str, tuple[str, Part]]) -> Identity:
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
        digest = Names([*taken, *self.fields]).free("id", "digest")
        declared: dict[str, Any] = {} if digest == "id" else {"identity": [digest]}
        if self.is_hash:
            return declared | {"hash_identity_properties": list(self.fields)}
        branches = [
            {"id": branch.id, "fields": list(branch.fields)}
            | ({"when_all_present": list(branch.required)} if branch.required else {})
            | ({"link": True} if branch.link else {})
            for branch in self.branches
        ]
        return declared | {"identity_funnel": {"branches": branches}}


@dataclass(frozen=True)
class Thing:
    datasets: Sequence[Dataset]
    properties: dict[Column, str]
    keys: Sequence[Key]
    further_keys: Sequence[Key]
    """Those that the linked funnel adds."""
    own_keys: dict[Dataset, list[Column]]
    whole_rows: dict[Dataset, WholeRow]
    """These two identify the rows that have no shared key."""

    def identity(self, linked: bool = False, taken: Iterable[str] = ()) -> Identity:
        """Derived fields get names that are not `taken`."""
        headers = (name for dataset in self.datasets for name in dataset.columns)
        names, ids = Names([*taken, *self.properties.values(), *headers]), Names()
        keys = [*self.keys, *(self.further_keys if linked else ())]
        branches = []
        for key in keys:
            fields = {self._field(part, names): part for part in key.parts}
            label = "_".join(self._property(part) for part in key.parts)
            branches.append(Branch(ids.free(label), fields, link=len(keys) > 1))
        for dataset, columns in self.own_keys.items():
            parts = [{dataset: Derived(column)} for column in columns]
            fields = {self._field(part, names): part for part in parts}
            branches.append(Branch(ids.free(dataset.name), fields))
        if not self.whole_rows:
            return Identity(branches)
        fields = self._row_fields(names)
        if not branches:
            return Identity([Branch("row", fields)], is_hash=True)
        for name, part in fields.items():
            if any(cell.column in self.whole_rows[d].anchors for d, cell in part.items()):
                branches.append(Branch(ids.free("row"), fields, required=(name,)))
        return Identity(branches)

    def _property(self, part: Part) -> str:
        return self.properties[next(iter(part.values())).column]

    def _field(self, part: Part, names: Names, is_copy: bool = False) -> str:
        """The property itself, if the key is just that; source values are never rewritten."""
        name = self._property(part)
        holders = {column for column, held in self.properties.items() if held == name}
        is_plain = not is_copy and not any(derived.steps for derived in part.values())
        if is_plain and holders == {derived.column for derived in part.values()}:
            return name
        return names.free(f"{name}_key")

    def _row_fields(self, names: Names) -> dict[str, Part]:
        parts: dict[str, Part] = {}
        for dataset in self.whole_rows:
            for column in dataset.scalars:
                parts.setdefault(self.properties[column], {})[dataset] = Derived(column)
        marred = {
            self.properties[c] for row in self.whole_rows.values() for c in row.with_placeholders
        }
        return {self._field(part, names, name in marred): part for name, part in parts.items()}


def property_names(
    datasets: Sequence[Dataset], aligned: Iterable[tuple[Column, Column]]
) -> dict[Column, str]:
    """Aligned columns share the first one's name; others with one name get their resource's too."""
    order = [column for dataset in datasets for column in dataset.columns.values()]
    groups = {column: [column] for column in order}
    for one, other in aligned:
        if one in groups and other in groups:
            joined = groups[one] + groups[other]
            if len({column.resource for column in joined}) == len(joined):
                groups.update(dict.fromkeys(joined, joined))
    names, properties = Names(), dict[Column, str]()
    for column in order:
        if column not in properties:
            name = names.free(column.name, f"{column.resource}_{column.name}")
            properties.update(dict.fromkeys(groups[column], name))
    return {column: properties[column] for column in order}
