"""The view of a store's commit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from onefold.engine import Engine
from onefold.engine.sql import column, literal
from onefold.errors import StoreError
from onefold.store import LogEntry, Snapshot, StoredTable, StoreFolder, feed, tiers
from onefold.targets.text import item_type, strict_json
from onefold.targets.view import Elements, GraphView


def view_of(engine: Engine, snapshot: Snapshot, log: Callable[[], Sequence[LogEntry]]) -> GraphView:
    commit = snapshot.commit
    elements = (
        _elements(table, relation, count, partial(tiers.relation_of, snapshot, table))
        for table in commit.tables
        for relation, count in _counts(table).items()
    )
    return GraphView(
        engine,
        tuple(elements),
        commit.id,
        name=commit.manifest.get("schema", {}).get("metadata", {}).get("name", ""),
        store=commit.store_id,
        history=StoredPast(engine, snapshot, log),
        sources=(
            *_source_files(snapshot),
            snapshot.data,
            StoreFolder(snapshot.data.parent).catalog,
        ),
    )


@dataclass(frozen=True)
class StoredPast:
    engine: Engine
    snapshot: Snapshot
    log: Callable[[], Sequence[LogEntry]]

    @property
    def number(self) -> int:
        return self.snapshot.commit.number

    def number_of(self, commit: str) -> int | None:
        return next((entry.number for entry in self.log() if entry.id == commit), None)

    def has_changes_since(self, number: int) -> bool:
        return self.snapshot.commit.feed_since <= number <= self.number

    def changes_since(self, number: int) -> tuple[Elements, ...]:
        return tuple(
            kind for table in self.snapshot.commit.tables for kind in self._changes(table, number)
        )

    def _changes(self, table: StoredTable, number: int) -> Iterator[Elements]:
        @cache
        def read() -> str:
            return self.engine.table("changes", feed.changes_since(self.snapshot, table, number))

        relations = list(_counts(table))
        if table.is_edge and table.relation is None:  # the last edges of a relation may have gone
            named = self.engine.rows(f"SELECT DISTINCT _relation FROM {read()} ORDER BY 1")
            relations += [relation for (relation,) in named if relation not in relations]
        for relation in relations:
            yield _elements(table, relation, 0, read)

    def records(self) -> str:
        from onefold.resolve import crosswalk, resolutions_of

        return crosswalk(resolutions_of(self.engine, self.snapshot))

    def id_map(self, since: int | None) -> str:
        from onefold.history import id_map

        if since is not None and not 0 <= since <= self.number:
            raise StoreError(f"there is no commit {since}; the last is {self.number}")
        return id_map(self.engine, self.snapshot, since)


def _counts(table: StoredTable) -> dict[str | None, int]:
    """By relation: an edge without one of its own takes them from the data."""
    named = {name or None: count for name, count in table.counts.get("relations", {}).items()}
    return named or {table.relation: table.counts.get("vertices", 0)}


def _elements(
    table: StoredTable, relation: str | None, count: int, read: Callable[[], str]
) -> Elements:
    def rows() -> str:
        mended = [
            f"{strict_json(column(name), type)} AS {column(name)}"
            for name, type in table.columns.items()
            if item_type(type) == "JSON"
        ]
        columns = f"* REPLACE ({', '.join(mended)})" if mended else "*"
        query = f"SELECT {columns} FROM {read()}"
        if table.is_edge and table.relation is None:
            query += f" WHERE _relation IS NOT DISTINCT FROM {literal(relation)}"
        return f"({query}) AS elements"

    version = " ".join(tier.file for tier in table.tiers["rows"])
    names = table.type, table.target_type, relation
    return Elements(*names, rows, table.columns, count, version, table.identity)


def _source_files(snapshot: Snapshot) -> Iterator[Path]:
    commit = snapshot.commit
    folder = Path(commit.folder or snapshot.data.parent.parent)  # format 1 did not keep it
    return (folder / origin.source for origin in commit.origins if not origin.is_frame)
