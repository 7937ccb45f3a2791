"""What one commit holds. The catalog keeps this as JSON, so the fields are the store's format."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from onefold.store.origins import Content, Origin


@dataclass(frozen=True)
class End:
    """Vertex fragments of one type and use."""

    type: str
    use: Literal["write", "lookup", "find", "row"] = "write"
    """With `row`, these are the primary keys of the rows of the resource that `type` names."""
    match: tuple[str, ...] = ()
    """The secondary key that they are looked up by, if any."""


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
    trimmed: tuple[str, ...] = ()
    """The fields that are known to have no padding."""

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

    @property
    def cells(self) -> int:
        """About how many values a fold must hold for it, with each row's key and place."""
        return self.rows * (len(self.shape.fields) + 2)


@dataclass(frozen=True)
class Table:
    """The folded vertices of one type, or the edges of one declaration."""

    source: str
    """The vertex type, or the type that the edges start at."""
    target: str | None
    relation: str | None
    file: str
    columns: dict[str, str]
    """Each property's type in the engine."""
    counts: dict[str, Any]
    signature: str
    """A digest of all that it was folded from."""
    extras: dict[str, str] = field(default_factory=dict)
    """The files that explain its links."""

    @property
    def key(self) -> tuple[str, str | None, str | None]:
        return (self.source, self.target, self.relation)


@dataclass(frozen=True)
class Commit:
    id: str = ""
    manifest: dict[str, Any] = field(default_factory=dict)
    origins: tuple[Origin, ...] = ()
    recipes: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    """For each mapping in use, how it filled each type's properties."""
    parts: tuple[Part, ...] = ()
    tables: tuple[Table, ...] = ()
    id_map: str | None = None
    checksums: dict[str, int] = field(default_factory=dict)
    """The CRC-32 of each file; for a folder, the sum over its files."""

    @property
    def files(self) -> set[str]:
        folded = (file for table in self.tables for file in (table.file, *table.extras.values()))
        return {*(part.file for part in self.parts), *folded, *filter(None, [self.id_map])}


def commit_from(data: dict[str, Any]) -> Commit:
    def end(found: dict[str, Any]) -> End:
        return End(found["type"], found["use"], tuple(found["match"]))

    def part(found: dict[str, Any]) -> Part:
        s = found["shape"]
        ends = end(s["source"]), s["target"] and end(s["target"])
        names = (tuple(s[key]) for key in ("fields", "with_kinds", "trimmed"))
        shape = Shape(*ends, s["relation"], s["on_ambiguous"], *names)
        return Part(found["file"], shape, tuple(found["origins"]), found["rows"])

    origins = (Origin(**o | {"content": Content(**o["content"])}) for o in data["origins"])
    tables = tuple(Table(**table) for table in data["tables"])
    parts = tuple(map(part, data["parts"]))
    return replace(Commit(**data), origins=tuple(origins), parts=parts, tables=tables)
