"""Entities as a graph, for the same exports and databases as a store's."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from onefold.engine import Engine
from onefold.engine.sql import column, literal, literals, parquet, select
from onefold.entities.aggregation import aggregate
from onefold.entities.lattice import schemata
from onefold.entities.lines import Source, paths_in
from onefold.entities.merging import OnConflict
from onefold.entities.relation import entity_relation, label_of
from onefold.entities.store.dataset import Dataset
from onefold.entities.summary import Summary
from onefold.errors import StoreError
from onefold.targets import Deliverable, Elements, GraphView


class DatasetGraph(Deliverable):
    """A stored dataset, or files of entities, with a vertex type for each schema.

    A reference is an edge, and so is a relationship such as a Directorship. `name` tells graphs
    apart in one database; by default it is the dataset's, or the files'. `notify` hears of missing
    ends, and of whatever merging left out.
    """

    def __init__(
        self,
        source: Dataset | Source,
        *,
        name: str | None = None,
        on_conflict: OnConflict = "refuse",
        memory: str | int | None = None,
        notify: Callable[[str], object] = warnings.warn,
    ) -> None:
        self._source = source
        self._files = paths_in(source)
        file_names = ", ".join(sorted({file.name for file in self._files})) or "-"
        self._name = name or (source.name if isinstance(source, Dataset) else file_names)
        self._on_conflict = on_conflict
        self._memory = memory
        self._notify = notify

    @contextmanager
    def _view(self) -> Iterator[GraphView]:
        with Engine(self._memory) as engine:
            lines = engine.scratch / "entities.jsonl"
            summary = self._merge(lines)
            with lines.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            network = _Network(engine, lines, digest)
            network.note_missing_ends(summary)
            for notice in summary.notices:
                self._notify(notice)
            elements = (*network.vertices(), *network.relationships(), *network.references())
            yield GraphView(
                engine,
                elements,
                digest,
                f"dataset {self._name}",
                plain_lists=True,
                sources=self._files,
            )

    def _merge(self, lines: Path) -> Summary:
        if isinstance(self._source, Dataset):
            if not self._source.exists():  # or a misspelt name would be pushed as an empty graph
                raise StoreError(f"there is no dataset {self._source.name!r}")
            return self._source.export(lines, on_conflict=self._on_conflict)
        summary = aggregate(self._source, lines, on_conflict=self._on_conflict, memory=self._memory)
        if not summary.read:  # as from a command that failed, or a stream that was read before
            raise StoreError("the input holds no entity, so there is no graph")
        return summary


class _Network:
    """Merged entities, sorted into a file for each kind of vertex and edge."""

    def __init__(self, engine: Engine, lines: Path, version: str) -> None:
        self._engine, self._version = engine, version
        stored = lines.with_suffix(".parquet")
        engine.write(f"SELECT * FROM {entity_relation(lines)}", stored)
        lines.unlink()
        self._entities = parquet([stored])
        self._ends = {name: schema.edge for name, schema in schemata().items() if schema.edge}
        self._references = engine.table("references", self._find_references())
        self._loose = engine.table("loose", self._find_loose())

    def _find_references(self) -> str:
        """Each id that an entity holds. Its `target_type` is NULL if there is no such entity."""
        roles = [
            (name, prop, dict(zip(schema.edge or (), ("from", "to"), strict=False)).get(prop, ""))
            for name, schema in schemata().items()
            for prop in sorted(schema.references)
        ]
        roles_table = self._engine.constants("roles", roles, "schema", "property", "role")
        return f"""
            WITH properties AS (
                SELECT id, schema, unnest(map_keys(properties)) AS property,
                    unnest(map_values(properties)) AS ids
                FROM {self._entities}),
            named AS (
                SELECT id, schema, property, role, unnest(ids) AS target
                FROM properties JOIN {roles_table} USING (schema, property))
            SELECT named.*, found.schema AS target_type
            FROM named LEFT JOIN {self._entities} AS found ON found.id = named.target"""

    def _find_loose(self) -> str:
        """The relationships that lack an end, or name one that does not exist."""
        return f"""
            WITH whole AS (
                SELECT id FROM {self._references} WHERE role <> ''
                GROUP BY id HAVING min(role) <> max(role) AND count(target_type) = count(*))
            SELECT id FROM {self._entities} ANTI JOIN whole USING (id)
            WHERE schema IN ({literals(self._ends)})"""

    def note_missing_ends(self, summary: Summary) -> None:
        count, examples = self._engine.row(f"SELECT count(*), min(id, 3) FROM {self._loose}")
        if count:
            what = "{} with a missing end kept as vertices"
            summary.note("relationship", what, *examples, count=count)
        count, examples = self._engine.row(f"""
            SELECT count(*), min(target, 3) FROM {self._references}
            WHERE role = '' AND target_type IS NULL""")
        if count:
            summary.note("reference", "no edge for {} to an absent entity", *examples, count=count)

    def _vertex_rows(self) -> str:
        """A relationship is also a vertex if its edges alone would lose something."""
        return f"""
            WITH needed AS (
                SELECT id FROM {self._loose}
                UNION ALL
                SELECT target FROM {self._references} WHERE target_type IN ({literals(self._ends)})
                UNION ALL
                SELECT id FROM {self._references} WHERE role = '' AND target_type IS NOT NULL)
            SELECT * FROM {self._entities}
            WHERE schema NOT IN ({literals(self._ends)}) OR id IN (SELECT id FROM needed)"""

    def vertices(self) -> Iterator[Elements]:
        for (schema,), stored, count in self._kinds(self._vertex_rows(), "schema"):
            names = self._property_names(stored)
            own = {"_id": "id", column("label"): label_of(schemata()[schema])}
            properties = {"label": "VARCHAR"} | dict.fromkeys(names, "VARCHAR[]")
            rows = _spread(stored, own, names)
            yield Elements(schema, None, None, rows, properties, count, self._version)

    def relationships(self) -> Iterator[Elements]:
        """An edge from each source of a relationship to each of its targets."""
        rows = f"""
            WITH found AS (SELECT * FROM {self._references} WHERE target_type IS NOT NULL),
            sources AS (
                SELECT id, target AS _source, target_type AS source_type
                FROM found WHERE role = 'from'),
            targets AS (SELECT id, target AS _target, target_type FROM found WHERE role = 'to')
            SELECT * FROM sources JOIN targets USING (id) JOIN {self._entities} USING (id)"""
        kinds = self._kinds(rows, "source_type, schema, target_type")
        for (source, schema, target), stored, count in kinds:
            names = [n for n in self._property_names(stored) if n not in self._ends[schema]]
            own = {"_source": "_source", "_target": "_target", column("id"): "id"}
            properties = {"id": "VARCHAR"} | dict.fromkeys(names, "VARCHAR[]")
            rows = _spread(stored, own, names)
            yield Elements(source, target, schema, rows, properties, count, self._version, ("id",))

    def references(self) -> Iterator[Elements]:
        """An edge, named for its property, from a vertex to each entity that it refers to."""
        rows = f"""
            WITH vertices AS ({self._vertex_rows()})
            SELECT id AS _source, schema, property, target AS _target, target_type
            FROM {self._references} SEMI JOIN vertices USING (id)
            WHERE target_type IS NOT NULL"""
        kinds = self._kinds(rows, "schema, property, target_type")
        for (source, relation, target), stored, count in kinds:
            rows = _spread(stored, {"_source": "_source", "_target": "_target"}, [])
            yield Elements(source, target, relation, rows, {}, count, self._version)

    def _kinds(self, rows: str, by: str) -> Iterator[tuple[tuple[str, ...], str, int]]:
        """Each group's key, its rows, and their number."""
        folder = self._engine.scratch / self._engine.name("kinds")
        self._engine.rows(
            f"COPY (SELECT *, concat_ws('-', {by}) AS kind FROM ({rows}))"
            f" TO {literal(str(folder))} (FORMAT parquet, PARTITION_BY kind)"
        )
        for part in sorted(folder.glob("kind=*")):
            stored = parquet(part.iterdir())
            key = self._engine.row(f"SELECT {by} FROM {stored} LIMIT 1")
            yield key, stored, self._engine.count(stored)

    def _property_names(self, rows: str) -> list[str]:
        used = f"SELECT DISTINCT unnest(map_keys(properties)) FROM {rows} ORDER BY 1"
        return [name for (name,) in self._engine.rows(used)]


def _spread(rows: str, own: dict[str, str], names: list[str]) -> str:
    """A relation with a column for each property."""
    columns = own | {column(name): f"properties[{literal(name)}]" for name in names}
    return f"(SELECT {select(columns)} FROM {rows}) AS elements"
