"""From the numbers of identifiers to those of today's ids, with no query.

A query takes several milliseconds to plan, so this reads the relations that `resolve` stored. It
derives nothing: where a rule would have to be applied, it gives no answer.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from onefold.index.carriers import Carriers
from onefold.index.files import IndexedFile
from onefold.index.fragments import origin_at
from onefold.index.relations import ids_index, joins_index, retired_index, rows_index
from onefold.resolve import Fragments
from onefold.store import Snapshot, StoredTable


class Directory:
    """One type in one commit. Once it is made it needs no engine, no lock and no file's name."""

    def __init__(
        self, snapshot: Snapshot, fragments: Fragments, table: StoredTable, extra: Mapping[str, str]
    ) -> None:
        engine, manifest = fragments.engine, fragments.manifest
        carriers = Carriers(snapshot, fragments, table)
        self._type = table.type
        self._writing, self._finding = carriers.writing, carriers.finding
        self._superseded, self._taken_out = carriers.superseded, carriers.taken_out
        self._joins = joins_index(engine, snapshot, table)
        self._ids = ids_index(engine, snapshot, manifest, table)
        self._retired = None
        if snapshot.commit.format > 1:
            self._retired = retired_index(engine, snapshot, manifest, table.type)
        self.rows = rows_index(engine, snapshot, manifest, table, extra)
        indexes = [index for index in (self._joins, self._ids, self._retired, self.rows) if index]
        self._files = [
            *self._writing.values(),
            *self._finding.values(),
            *self._superseded,
            *self._taken_out,
            *(file for index in indexes for file in index.files),
        ]
        for file in self._files:
            file.stays_in_memory = True

    def is_untouched(self) -> bool:
        return all(file.is_untouched() for file in self._files)

    def ids(self, values: Collection[int]) -> dict[int, set[int]] | None:
        """The ids that each value leads to, if any.

        None if a `find` row may add to those, or a record that was taken out carries a value.
        """
        adding = [
            (value, own)
            for file in self._finding.values()
            for own, carried in file.cells("_carried", values, ["_own", "_carried"])
            for value in carried
            if own and value in values
        ]
        ids = self._written({*values, *(own for _, own in adding)})
        if ids is None or any(ids.get(own, set()) - ids.get(v, set()) for v, own in adding):
            return None
        return {value: ids[value] for value in values if value in ids}

    def _written(self, values: Collection[int]) -> dict[int, set[int]] | None:
        found = [
            (value, own, place)
            for part, file in self._writing.items()
            for place, own, carried in file.cells(
                "_carried", values, ["_place", "_own", "_carried"]
            )
            if own and (not part.stale or origin_at(place) in part.origins)
            for value in carried
            if value in values
        ]
        places = {place for _, _, place in found}
        if _among(self._taken_out, places):
            return None
        superseded = _among(self._superseded, places)
        groups = {(value, own) for value, own, place in found if place not in superseded}
        joined = self._joins.current((own for _, own in groups), ["_leads"])
        keys = {(value, joined.get(own, [own])[0]) for value, own in groups}
        kept = self._ids.current((key for _, key in keys), ["_leads"])
        ids = defaultdict(set)
        for value, key in keys:
            ids[value].add(kept.get(key, [key])[0])
        return ids

    def heirs(self, seal: int) -> set[int] | None:
        """The ids that a retired one passed to.

        None if they, or it, retired again, and for a store of format 1, which has no seals.
        """
        if self._retired is None:
            return None
        rows = self._passings(seal)
        commits = {commit for commit, _, _ in rows}
        if len(commits) > 1 or any(self._passings(to) for _, to, _ in rows if to):
            return None
        return {heir for _, _, heir in rows if heir}

    def _passings(self, seal: int) -> list[tuple[int, int, int]]:
        """Each commit at which an id retired, with an heir's seal and id."""
        assert self._retired
        rows = self._retired.cells({seal}, ["type", "commit", "_leads", "_heir"])
        return [(commit, to, heir) for _, type, commit, to, heir in rows if type == self._type]


def _among(files: Iterable[IndexedFile], places: set[int]) -> set[int]:
    listed = {place for file in files for (place,) in file.cells("_place", places, ["_place"])}
    return listed & places
