"""A commit's fragments as relations, numbered in the order that they fold in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from onefold.engine import Engine
from onefold.engine.sql import NO_TEXT, column, parquet, select, union_all
from onefold.engine.values import Kind
from onefold.errors import StoreError
from onefold.manifest import Edge, Manifest
from onefold.store import Origin, Part

_EDGE_COLUMNS = {
    "_source_seq": "_base + _row * _stride + _source_at",
    "_target_seq": "_base + _row * _stride + _target_at",
    "_relation": "_relation",
}


class Fragments:
    """`_seq` orders fragments by resource, file name, row, step and list position."""

    def __init__(
        self,
        engine: Engine,
        manifest: Manifest,
        origins: Iterable[Origin],
        parts: Iterable[Part],
        path: Callable[[str], Path],
    ) -> None:
        self.engine = engine
        self.path = path
        places = {name: place for place, name in enumerate(manifest.resources)}
        # A resource that has left the manifest yields to all that are in it.
        self.origins = sorted(
            origins,
            key=lambda o: (
                places.get(o.resource, -1),
                o.resource,
                PurePosixPath(o.source).name,
                o.source,
            ),
        )
        self._parts: dict[object, list[Part]] = defaultdict(list)
        self.cells = 0
        for part in parts:
            shape = part.shape
            self._parts[shape.edge_key or (shape.source.type, shape.source.use)].append(part)
            self.cells += part.cells

    def of_vertex(self, name: str, use: str) -> list[Part]:
        return self._parts.get((name, use), [])

    def of_edge(self, edge: Edge) -> list[Part]:
        return self._parts.get(edge.key, [])

    def sources(self, parts: Sequence[Part]) -> list[object]:
        """All that the rows of some parts and their order depend on."""
        used = {origin for part in parts for origin in part.origins}
        return [sorted(part.file for part in parts), [o.id for o in self.origins if o.id in used]]

    @cached_property
    def numbering(self) -> str:
        """A table of each `_origin`, with its `_name` and `_resource`."""
        rows: list[tuple[str | int, ...]] = [(-1, "", "", 0, 1, 1)]
        base = 0
        for origin in self.origins:
            content = origin.content
            rows.append(
                (origin.id, origin.name, origin.resource, base, content.stride, content.width)
            )
            base += (content.rows + 1) * content.stride
        if base >= 2**56:
            raise StoreError("rows times the items of their lists is past the limit of 2^56")
        names = ("_origin", "_name", "_resource", "_base", "_stride", "_width")
        return self.engine.constants("origins", rows, *names)

    def select(self, parts: Sequence[Part], fields: Iterable[str], edges: bool = False) -> str:
        """The parts' rows, with the raw text and the kind of each field."""
        fields = list(fields)
        alike: dict[tuple[tuple[str, ...], tuple[str, ...]], list[Path]] = defaultdict(list)
        for part in parts:
            alike[part.shape.fields, part.shape.with_kinds].append(self.path(part.file))
        placing = ["_origin", "_row", "_at", *(["_source_at", "_target_at"] if edges else [])]
        queries = []
        for (held, with_kinds), files in (alike or {((), ()): []}).items():
            columns = {name: name if files else "CAST(0 AS BIGINT)" for name in placing}
            if edges:
                columns["_relation"] = "_relation" if files else NO_TEXT
            for field in fields:
                text, kind = column(field), column(field, "k")
                columns[text] = text if field in held else NO_TEXT
                columns[kind] = kind if field in with_kinds else f"CAST({Kind.TEXT:d} AS SMALLINT)"
            rows = f"FROM {parquet(files)}" if files else "WHERE FALSE"
            queries.append(f"SELECT {select(columns)} {rows}")
        own = {name: name for name in ("_origin", "_name", "_resource", "_row", "_at", "_width")}
        own |= {"_seq": "_base + _row * _stride + _at"} | (_EDGE_COLUMNS if edges else {})
        own |= {name: name for field in fields for name in (column(field), column(field, "k"))}
        return (
            f"SELECT {select(own)}\nFROM ({union_all(queries)}) AS fragments"
            f" JOIN {self.numbering} USING (_origin)"
        )
