"""Find the rows of a relation that is kept in tiers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from onefold.engine import Engine
from onefold.engine.sql import parquet, select
from onefold.index.arrays import Numbers, numbers_in, unite
from onefold.index.cache import indexed
from onefold.index.files import write_rows
from onefold.index.numbers import digest_number, id_number, prefix_number, value_number
from onefold.manifest import Manifest
from onefold.store import Snapshot, StoredTable, Tier, Tiers


class TierIndex:
    """Each tier's rows, with further columns of `numbers` to search by, and of anything `extra`.

    The first of the numbers is that of the relation's key.
    """

    def __init__(
        self,
        engine: Engine,
        snapshot: Snapshot,
        tiers: Tiers,
        numbers: Mapping[str, str],
        extra: Mapping[str, str] | None = None,
        kept: str = "*",
    ) -> None:
        self._added = {**numbers, **(extra or {})}
        self._key = next(iter(numbers))

        def query(tier: Tier) -> str:
            return (
                f"SELECT {kept}, {select(self._added)} FROM {parquet([snapshot.path(tier.file)])}"
            )

        searches = {name: [name] for name in numbers}
        self.files = [
            indexed(
                engine, snapshot, tier.file, (kept, self._added), partial(query, tier), searches
            )
            for tier in tiers
        ]

    def ever(self, search: str, numbers: Numbers, column: str) -> Numbers:
        """A column of the rows that a search finds, though later tiers may have replaced them."""
        tables = (file.take(file.find(search, numbers), [column]) for file in self.files)
        return numbers_in(table.column(0) for table in tables)

    def subset(self, wanted: Mapping[str, Numbers], new_file: Callable[[], Path]) -> list[Path]:
        """A file for each tier, with the rows that some searches find."""
        paths = []
        for file in self.files:
            rows = unite(file.find(search, numbers) for search, numbers in wanted.items())
            names = [name for name in file.schema.names if name not in self._added]
            paths.append(new_file())
            write_rows(file.take(rows, names), paths[-1])
        return paths

    def cells(self, keys: Collection[int], columns: Sequence[str]) -> Iterator[Sequence[Any]]:
        """For a relation that only grows: the key and some columns of each row with such a key."""
        for file in self.files:
            yield from (
                r for r in file.cells(self._key, keys, [self._key, *columns]) if r[0] in keys
            )

    def current(self, keys: Iterable[int], columns: Sequence[str]) -> dict[int, Sequence[Any]]:
        """Some columns of the row that each key has now, if it has one."""
        waiting, found = set(keys), dict[int, Sequence[Any]]()
        for file in reversed(self.files):
            marks = ["_removed"] if file is not self.files[0] else []
            for key, *cells in file.cells(self._key, waiting, [self._key, *columns, *marks]):
                if key in waiting:
                    waiting.remove(key)
                    if not (marks and cells.pop()):
                        found[key] = cells
        return found

    def table(self, keys: Sequence[int], columns: Sequence[str]) -> pa.Table:
        """Some columns of the last row of each key, in order. A key that has none gives nulls."""
        numbers, names = np.array(keys, np.uint64), [self._key, *columns]
        tables = [file.take(file.find(self._key, numbers), names) for file in self.files]
        stacked = pa.concat_tables(tables)
        last = {key: row for row, key in enumerate(stacked.column(0).to_pylist())}
        return stacked.select(columns).take(pa.array(map(last.get, keys), pa.int64()))


def joins_index(engine: Engine, snapshot: Snapshot, table: StoredTable) -> TierIndex:
    """From a group's `_number` to that of the key it `_leads` to, and back."""
    numbers = {"_number": value_number("_own_key"), "_leads": value_number("_key")}
    return TierIndex(engine, snapshot, table.tiers.get("joins", ()), numbers)


def ids_index(
    engine: Engine, snapshot: Snapshot, manifest: Manifest, table: StoredTable
) -> TierIndex:
    """From a key's `_number` to that of the stable id it `_leads` to, and back."""
    leads = id_number(manifest.vertices[table.type], "_id")
    numbers = {"_number": value_number("_key"), "_leads": leads}
    return TierIndex(engine, snapshot, table.tiers.get("ids", ()), numbers)


def rows_index(
    engine: Engine,
    snapshot: Snapshot,
    manifest: Manifest,
    table: StoredTable,
    extra: Mapping[str, str],
) -> TierIndex:
    """Vertices by the `_number` or `_prefix` of their id; edges by the numbers of their ends."""
    vertex = manifest.vertices[table.type]
    numbers = {"_number": id_number(vertex, "_source" if table.is_edge else "_id")}
    if table.target_type:
        numbers["_leads"] = id_number(manifest.vertices[table.target_type], "_target")
    elif vertex.mode != "natural":
        numbers["_prefix"] = prefix_number("_id")
    return TierIndex(engine, snapshot, table.tiers["rows"], numbers, extra)


def retired_index(engine: Engine, snapshot: Snapshot, manifest: Manifest, name: str) -> TierIndex:
    """From the `_number` of a retired id's seal to that of its heir's, which it `_leads` to."""
    extra = {
        "_leads": digest_number("new_seal"),
        "_heir": id_number(manifest.vertices[name], "new_id"),
    }
    numbers = {"_number": digest_number("old_seal")}
    return TierIndex(engine, snapshot, snapshot.commit.retired, numbers, extra, "type, commit")
