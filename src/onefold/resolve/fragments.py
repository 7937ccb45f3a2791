"""A commit's fragments as relations, numbered in the order that they fold in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from onefold.engine import Engine
from onefold.engine.sql import NO_TEXT, column, literals, parquet, select, union_all, with_steps
from onefold.engine.values import Kind
from onefold.errors import StoreError
from onefold.manifest import Edge, Manifest
from onefold.resolve import ordering
from onefold.store import Commit, Origin, Part, in_fold_order

_EDGE_COLUMNS = {
    "_source_seq": "_base + _row * _stride + _source_at",
    "_target_seq": "_base + _row * _stride + _target_at",
    "_relation": "_relation",
}


@dataclass(frozen=True, eq=False)
class Fragments:
    """`_seq` orders fragments by resource, file, row, step and list position."""

    engine: Engine
    manifest: Manifest
    commit: Commit
    path: Callable[[str], Path]
    has_key_text: bool = False
    """Whether key fields hold key text already, as they do in the index."""

    def subset(self, parts: Iterable[Part], path: Callable[[str], Path]) -> Fragments:
        """Some of the fragments, in files that the index made."""
        commit = replace(self.commit, parts=tuple(parts))
        return replace(self, commit=commit, path=path, has_key_text=True)

    @cached_property
    def origins(self) -> list[Origin]:
        return in_fold_order(self.commit.origins, self.manifest.resources)

    @property
    def cells(self) -> int:
        return sum(part.cells for part in self.commit.parts)

    def of_vertex(self, name: str, *uses: str) -> list[Part]:
        return [part for use in uses for part in self._parts.get((name, use), ())]

    def of_edge(self, edge: Edge) -> list[Part]:
        return self._parts.get(edge.key, [])

    def row_keys(self, parts: Iterable[Part] | None = None) -> list[Part]:
        """The parts with the primary keys of the rows: all, or for the resources of some parts."""
        found = [part for part in self.commit.parts if part.shape.source.use == "row"]
        if parts is None or not found:
            return found
        used = {origin for part in parts for origin in part.origins}
        resources = {origin.resource for origin in self.origins if origin.id in used}
        return [part for part in found if part.shape.source.type in resources]

    @cached_property
    def _parts(self) -> dict[object, list[Part]]:
        found: dict[object, list[Part]] = defaultdict(list)
        for part in self.commit.parts:
            shape = part.shape
            found[shape.edge_key or (shape.source.type, shape.source.use)].append(part)
        return found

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

    def select(self, parts: Sequence[Part], fields: Iterable[str]) -> str:
        """The fragments that count, with the raw text and the kind of each field."""
        stored = self.stored(parts, fields)
        if not (self.row_keys(parts) and self._superseded):
            return stored
        return with_steps(
            {"all_versions": stored},
            f"SELECT * FROM all_versions ANTI JOIN {self._superseded} USING (_origin, _row)",
        )

    def count(self, parts: Sequence[Part]) -> int:
        """How many rows `select` gives."""
        if self.row_keys(parts) and self._superseded:
            return self.engine.count(f"({self.select(parts, ())})")
        return sum(part.rows for part in parts)

    def stored(self, parts: Sequence[Part], fields: Iterable[str]) -> str:
        """Like `select`, but with the fragments of rows that later ones have superseded."""
        fields = list(fields)
        is_edge = any(part.shape.target for part in parts)
        alike: dict[object, list[Part]] = defaultdict(list)
        for part in parts:
            alike[part.shape.fields, part.shape.with_kinds, part.stale and part.file].append(part)
        scans = [self._scan(group, fields, is_edge) for group in alike.values()]
        own = {name: name for name in ("_origin", "_name", "_resource", "_row", "_at", "_width")}
        own["_seq"] = "_base + _row * _stride + _at"
        if is_edge or not parts:
            own |= _EDGE_COLUMNS
        own |= {name: name for field in fields for name in (column(field), column(field, "k"))}
        return with_steps(
            {"fragments": union_all(scans or [self._scan([], fields, True)])},
            f"SELECT {select(own)}\nFROM fragments JOIN {self.numbering} USING (_origin)",
        )

    def unnumbered(self, part: Part, fields: Iterable[str]) -> str:
        """All rows of a part's file, stale ones too, with no origin's name and in no order."""
        scan = self._scan([replace(part, stale=0)], list(fields), bool(part.shape.target))
        blank = "0 AS _seq, '' AS _name, '' AS _resource, 1 AS _width"
        return with_steps({"fragments": scan}, f"SELECT *, {blank} FROM fragments")

    def _scan(self, parts: Sequence[Part], fields: Sequence[str], is_edge: bool) -> str:
        """Parts with the same columns; with none, no rows."""
        placing = ["_origin", "_row", "_at", *(["_source_at", "_target_at"] if is_edge else [])]
        columns = {name: name if parts else "CAST(0 AS BIGINT)" for name in placing}
        if is_edge:
            columns["_relation"] = "_relation" if parts else NO_TEXT
        for field in fields:
            text, kind = column(field), column(field, "k")
            columns |= {text: NO_TEXT, kind: f"CAST({Kind.TEXT:d} AS SMALLINT)"}
            if parts and field in parts[0].shape.fields:
                columns[text] = text
            if parts and field in parts[0].shape.with_kinds:
                columns[kind] = kind
        if not parts:
            return f"SELECT {select(columns)}\nWHERE FALSE"
        query = f"SELECT {select(columns)}\nFROM {parquet(self.path(p.file) for p in parts)}"
        if parts[0].stale:
            query += f"\nWHERE _origin IN ({literals(parts[0].origins)})"
        return query

    def primary_keys(self) -> str:
        """The `_record_key` of each `_origin` and `_row` that has one."""
        return with_steps(
            {"row_keys": self.stored(self.row_keys(), ["key"])},
            f"SELECT _origin, _row, {column('key')} AS _record_key FROM row_keys",
        )

    def sequence_readings(self) -> dict[str, str]:
        """How each resource with a `sequence` puts its rows in order."""
        forms: dict[str, set[str]] = defaultdict(set)
        for origin in self.origins:
            forms[origin.resource].update(self.commit.sequence_forms.get(str(origin.id), ()))
        advice = "write it as plain numbers, or as times such as 2026-01-31T09:30"
        return {
            name: ordering.reading_of(found, f"the 'sequence' of resource {name!r}", advice)
            for name, found in forms.items()
            if found
        }

    @cached_property
    def _superseded(self) -> str | None:
        """A table of each `_origin` and `_row` that is not the last with its primary key."""
        readings, queries = self.sequence_readings(), []
        for resource in dict.fromkeys(part.shape.source.type for part in self.row_keys()):
            last, key = "max(_seq)", column("key")
            if resource in readings:
                merits = ordering.merits(column("sequence"), readings[resource])
                merit = ", ".join([f"{merits[0]} IS NOT NULL", *merits, "_seq"])
                last = f"best(_seq, row({merit}))"
            steps = {
                "versions": self.stored(self.of_vertex(resource, "row"), ["key", "sequence"]),
                "repeated": f"""
                    SELECT {key}, {last} AS last_seq
                    FROM versions GROUP BY {key} HAVING count(*) > 1""",
            }
            earlier = f"FROM versions JOIN repeated USING ({key}) WHERE _seq <> last_seq"
            queries.append(with_steps(steps, f"SELECT _origin, _row {earlier}"))
        table = self.engine.table("superseded", union_all(queries))
        return table if self.engine.count(table) else None
