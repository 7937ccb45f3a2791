"""What one commit holds. The catalog keeps this as JSON, so the fields are the store's format."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from onefold.store.origins import Content, Origin

FORMAT = 2


@dataclass(frozen=True)
class End:
    """Vertex fragments of one type and use."""

    type: str
    use: Literal["write", "lookup", "find", "row"] = "write"
    """With `row`, these are the primary keys of the rows of the resource that `type` names."""
    match: tuple[str, ...] = ()
    """The secondary key that they are looked up by, if any."""

    @property
    def is_direct(self) -> bool:
        """Whether an edge's end is the vertex that its own record makes."""
        return self.use == "write" and not self.match


@dataclass(frozen=True)
class Shape:
    """What a file of fragments holds: vertices, or with a `target`, edges."""

    source: End
    target: End | None = None
    relation: str | None = None
    on_ambiguous: str | None = None
    fields: tuple[str, ...] = ()
    with_kinds: tuple[str, ...] = ()
    """The fields that are not all plain text, and so have a second column for their kind."""
    plain: tuple[str, ...] = ()
    """The key fields whose values are all ASCII without padding, and so need no cleaning."""

    @property
    def edge_key(self) -> tuple[str, str, str | None] | None:
        return (self.source.type, self.target.type, self.relation) if self.target else None


@dataclass(frozen=True)
class Part:
    """A file of fragments. Origins that were read together share one."""

    file: str
    shape: Shape
    origins: tuple[int, ...]
    rows: int
    """Those of its `origins`."""
    stale: int = 0
    """The rows of other origins, which have been replaced. Compaction removes them."""

    @property
    def cells(self) -> int:
        """About how many values a fold must hold for it, with each row's key and place."""
        return self.rows * (len(self.shape.fields) + 2)


@dataclass(frozen=True)
class Tier:
    """One of the files that a relation is kept in; see `tiers`."""

    file: str
    rows: int


Tiers = tuple[Tier, ...]
TableKey = tuple[str, str | None, str | None]


@dataclass(frozen=True)
class StoredTable:
    """The folded vertices of one type, or the edges of one declaration."""

    type: str
    """The vertex type, or the type that the edges start at."""
    target_type: str | None
    relation: str | None
    tiers: dict[str, Tiers]
    """Its `rows`, and for vertices the relations that `resolve` gave."""
    columns: dict[str, str]
    """Each property's type in the engine."""
    counts: dict[str, Any]
    rules: str = ""
    """A digest of the declarations that it was folded by."""
    evidence: dict[str, Any] = field(default_factory=dict)
    """Tallies that let an increment judge the whole table: its types and its suspects."""
    identity: tuple[str, ...] = ()
    """The properties that tell apart two edges between the same vertices."""
    based_at: int = 0
    """The last commit whose changes are in the first tier of `rows`."""
    feed: Tiers = ()

    @property
    def key(self) -> TableKey:
        return (self.type, self.target_type, self.relation)

    @property
    def is_edge(self) -> bool:
        return self.target_type is not None

    @property
    def files(self) -> list[str]:
        return [tier.file for tiers in (*self.tiers.values(), self.feed) for tier in tiers]


@dataclass(frozen=True)
class Commit:
    id: str = ""
    """Unique among all stores. Empty until the first commit."""
    number: int = 0
    store_id: str = ""
    secret: str = ""
    """The key of the store's keyed digests."""
    format: int = FORMAT
    manifest: dict[str, Any] = field(default_factory=dict)
    folder: str = ""
    """The absolute folder that the paths of the manifest's connectors start from."""
    origins: tuple[Origin, ...] = ()
    recipes: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    """For each mapping in use, how it filled each type's properties."""
    sequence_forms: dict[str, list[str]] = field(default_factory=dict)
    """By origin, the forms that its resource's `sequence` is written in."""
    parts: tuple[Part, ...] = ()
    tables: tuple[StoredTable, ...] = ()
    retired: Tiers = ()
    """The ids that moved or ended, with their heirs."""
    moved_at: int = 0
    """The last commit that moved any id."""
    feed_since: int = 0
    """The earliest commit that the tables' feeds reach back to."""
    decisions: str | None = None
    decided: int = 0
    """The number of the last decision, even if that was undone."""
    erased: str | None = None
    """The file of keyed digests that keep forgotten records out."""
    checksums: dict[str, int] = field(default_factory=dict)
    """The CRC-32 of each file; for a folder, the sum over its files."""
    stamps: dict[str, str] = field(default_factory=dict)
    """Each file's size and times when its checksum was last right."""

    @property
    def files(self) -> set[str]:
        files = {part.file for part in self.parts} | {tier.file for tier in self.retired}
        files.update(file for table in self.tables for file in table.files)
        return files | {file for file in (self.decisions, self.erased) if file}

    def table(self, key: TableKey) -> StoredTable | None:
        return next((table for table in self.tables if table.key == key), None)

    def vertex_table(self, name: str) -> StoredTable | None:
        return self.table((name, None, None))


@dataclass(frozen=True)
class LogEntry:
    """What one commit did. The counts are of vertices."""

    number: int
    id: str
    time: str
    command: str
    read: list[str] = field(default_factory=list)
    removed_origins: list[str] = field(default_factory=list)
    added: int = 0
    changed: int = 0
    removed: int = 0
    moved: int = 0


def commit_from(data: dict[str, Any]) -> Commit:
    origins = (Origin(**o | {"content": Content(**o["content"])}) for o in data["origins"])
    return replace(
        Commit(**data),
        origins=tuple(origins),
        parts=tuple(map(_part_from, data["parts"])),
        tables=tuple(map(_table_from, data["tables"])),
        retired=_tiers_from(data["retired"]),
    )


def _part_from(data: dict[str, Any]) -> Part:
    def end(found: dict[str, Any]) -> End:
        return End(found["type"], found["use"], tuple(found["match"]))

    found = data["shape"]
    shape = Shape(
        end(found["source"]),
        end(found["target"]) if found["target"] else None,
        found["relation"],
        found["on_ambiguous"],
        tuple(found["fields"]),
        tuple(found["with_kinds"]),
        tuple(found.get("plain", ())),
    )
    return replace(Part(**data), shape=shape, origins=tuple(data["origins"]))


def _table_from(data: dict[str, Any]) -> StoredTable:
    table = StoredTable(**data)
    tiers = {name: _tiers_from(found) for name, found in data["tiers"].items()}
    feed = _tiers_from(data.get("feed", ()))
    return replace(table, tiers=tiers, identity=tuple(table.identity), feed=feed)


def _tiers_from(data: list[dict[str, Any]]) -> Tiers:
    return tuple(Tier(**tier) for tier in data)
