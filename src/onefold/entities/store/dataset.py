"""One dataset of a store: the commands' calls, and the Python API of `ftmstore`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from onefold.entities.fragments import Entity, EntityLike
from onefold.entities.lines import File, Source, reading
from onefold.entities.memory import Memory
from onefold.entities.merging import Merger, OnConflict
from onefold.entities.output import writing
from onefold.entities.shelves import Shelves, pack, unpack
from onefold.entities.store import rows
from onefold.entities.store.bulk import BulkWriter
from onefold.entities.store.database import BATCH_ROWS, Database, DatasetTable, Filters, Row, Stored
from onefold.entities.store.rows import NO_ORIGIN
from onefold.entities.summary import Summary
from onefold.entities.workers import collector_paused, map_here
from onefold.errors import StoreError, require
from onefold.files import refuse_to_replace

if TYPE_CHECKING:
    from followthemoney import EntityProxy

Ids = str | int | Iterable[str | int] | None


class Dataset:
    """Fragments by id, origin and name. Nothing is created until the first write."""

    def __init__(
        self, database: Database, table: DatasetTable, origin: str, memory: Memory
    ) -> None:
        self.name = table.dataset
        self.origin = origin or NO_ORIGIN
        self._database = database
        self._table = table
        self._memory = memory

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r} in {self._database.name}>"

    def __len__(self) -> int:
        """The number of distinct ids."""
        return self._database.count_entities(self._table)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[EntityProxy]:
        return self.iterate()

    def exists(self) -> bool:
        return self._database.exists(self._table)

    def origins(self) -> dict[str, int]:
        """How many fragments each origin has."""
        return self._database.count_origins(self._table)

    def write(self, source: Source, *, origin: str | None = None, replace: bool = False) -> Summary:
        """Store fragments, named by their content, in one transaction.

        What the origin already has is not stored again. With `replace`, it ends up with these
        fragments and no others.
        """
        if replace and origin == "":  # as an unset variable in a script gives
            raise StoreError(f"the origin to replace is empty; the default one is {NO_ORIGIN!r}")
        origin, summary = origin or self.origin, Summary()
        to_rows = partial(rows.lines_to_rows, origin, self._database.holds_nul)
        with reading(source) as chunks, self._memory.workers(rows.__name__) as pool:
            batches = summary.gather(pool.map(to_rows, chunks))
            if replace:
                batches = _not_empty(batches)
            replacing = origin if replace else None
            summary.written = self._database.write(self._table, batches, replacing, overwrite=False)
        return summary

    def bulk(self, size: int = BATCH_ROWS) -> BulkWriter:
        """A writer that stores all that it was given at each `flush`, or at the end of `with`."""
        return BulkWriter(self._database, self._table, self.origin, size)

    def put(
        self, entity: EntityLike, fragment: str | int | None = None, origin: str | None = None
    ) -> None:
        """Store one fragment, in place of any with the same id, origin and name."""
        with self.bulk() as writer:
            writer.put(entity, fragment, origin)

    def export(self, output: File, *, on_conflict: OnConflict = "refuse") -> Summary:
        """Write the merged entities as lines of JSON, in the order of their ids."""
        refuse_to_replace(output, [self._database.name])
        summary, to_lines = Summary(), partial(rows.to_lines, Merger(on_conflict))
        with writing(output, streaming=True) as file, self._memory.workers(rows.__name__) as pool:
            file.writelines(
                summary.gather(pool.map(to_lines, self._database.read(self._table, {})))
            )
        return summary

    def entities(
        self, entity_id: Ids = None, skip_errors: bool = False, on_conflict: OnConflict = "refuse"
    ) -> Iterator[Entity]:
        """The merged entities as dicts, in the order of their ids. Notices are warnings."""
        summary, merger = Summary(), Merger("skip" if skip_errors else on_conflict)
        to_entities = partial(rows.to_entities, merger, skip_errors)
        merged = map_here(to_entities, self._read({"id": _texts(entity_id)}))
        for entities in summary.gather(merged):
            yield from entities
        summary.warn()

    def iterate(self, entity_id: Ids = None, skip_errors: bool = False) -> Iterator[EntityProxy]:
        """The merged entities as proxies. `skip_errors` omits those that cannot be merged."""
        return _proxies(self.entities(entity_id, skip_errors))

    def get(self, entity_id: str | int | None) -> EntityProxy | None:
        found = [] if entity_id is None else list(self.iterate(entity_id))
        return found[0] if found else None

    def fragments(
        self, entity_ids: Ids = None, fragment: str | int | None = None
    ) -> Iterator[Entity]:
        """The stored fragments as dicts."""
        return self._fragments({"id": _texts(entity_ids), "fragment": _texts(fragment)}, False)

    def partials(self, entity_id: Ids = None, skip_errors: bool = False) -> Iterator[EntityProxy]:
        """The stored fragments as proxies."""
        return _proxies(self._fragments({"id": _texts(entity_id)}, skip_errors))

    def delete(
        self, entity_id: Ids = None, fragment: str | int | None = None, origin: str | None = None
    ) -> int:
        """Remove the fragments that match every filter given, and count them."""
        filters = {"id": _texts(entity_id), "fragment": _texts(fragment), "origin": _texts(origin)}
        return self._database.delete(self._table, filters)

    def drop(self) -> None:
        """Remove the dataset's table."""
        self._database.drop(self._table)

    def _fragments(self, filters: Filters, skip_errors: bool) -> Iterator[Entity]:
        summary = Summary()
        for batch in self._read(filters):
            with collector_paused():
                fragments = rows.to_fragments(batch, summary if skip_errors else None)
            yield from fragments
        summary.warn()

    def _read(self, filters: Filters) -> Iterator[list[Stored]]:
        """Batches between which the caller may write to the store."""
        batches = self._database.read(self._table, filters)
        if not self._database.readers_block_writers:
            yield from batches
            return
        with Shelves() as copy:
            for batch in batches:
                copy.put(0, pack(batch))
            yield from map(unpack, copy.blocks(0))


def _not_empty(batches: Iterator[list[Row]]) -> Iterator[list[Row]]:
    """A command that fails before us in a pipe leaves no input, which must not erase an origin."""
    first = next(filter(None, batches), None)
    if first is None:
        raise StoreError("the input is empty, so it replaces nothing; use `store delete` for that")
    return chain([first], batches)


def _texts(values: Ids) -> list[str] | None:
    if values is None:
        return None
    return [str(values)] if isinstance(values, str | int) else list(map(str, values))


def _proxies(entities: Iterable[Entity]) -> Iterator[EntityProxy]:
    with collector_paused():
        model = require("followthemoney", "ftm").model
    return map(model.get_proxy, entities)
