"""A dataset as a graph, for the same exports and databases as a store's."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from onefold.engine import Engine
from onefold.engine.sql import case, column, literal, literals, parquet, paths, select
from onefold.entities.lattice import schemata
from onefold.entities.merging import OnConflict
from onefold.entities.store.dataset import Dataset
from onefold.errors import StoreError
from onefold.targets.delivery import Deliverable
from onefold.targets.view import Elements, GraphView

_COLUMNS = "{id: 'VARCHAR', schema: 'VARCHAR', properties: 'MAP(VARCHAR, VARCHAR[])'}"
_IS_WHOLE = "source_type IS NOT NULL AND target_type IS NOT NULL"


class DatasetGraph(Deliverable):
    """A vertex type for each schema, and edges for relationships such as Directorship.

    A relationship with a missing end, or that is itself an end, is also a vertex, so that nothing
    is lost. `notify` hears of those, and of whatever merging left out.
    """

    def __init__(
        self,
        dataset: Dataset,
        *,
        on_conflict: OnConflict = "refuse",
        memory: str | int | None = None,
        notify: Callable[[str], object] = warnings.warn,
    ) -> None:
        self._dataset = dataset
        self._on_conflict = on_conflict
        self._memory = memory
        self._notify = notify

    @contextmanager
    def _view(self) -> Iterator[GraphView]:
        if not self._dataset.exists():  # or a misspelt name would be pushed as an empty graph
            raise StoreError(f"there is no dataset {self._dataset.name!r}")
        with Engine(self._memory) as engine:
            lines = engine.scratch / "entities.jsonl"
            summary = self._dataset.export(lines, on_conflict=self._on_conflict)
            with lines.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            tables = _Tables(engine, lines, digest)
            count, examples = engine.row(f"SELECT count(*), min(id, 3) FROM {tables.loose}")
            if count:
                what = "{} with a missing end kept as vertices"
                summary.note("relationship", what, *examples, count=count)
            for notice in summary.notices:
                self._notify(notice)
            elements = (*tables.vertices(), *tables.edges())
            yield GraphView(engine, elements, digest, f"dataset {self._dataset.name}")


class _Tables:
    """Merged entities, sorted into a file for each kind of vertex and edge."""

    def __init__(self, engine: Engine, lines: Path, version: str) -> None:
        self._engine, self._version = engine, version
        with lines.open("rb") as file:
            longest = max(map(len, file), default=0)
        stored = lines.with_suffix(".parquet")
        engine.write(
            f"SELECT * FROM read_json({paths([lines])}, format = 'newline_delimited',"
            f" columns = {_COLUMNS}, maximum_object_size = {max(longest, 2**20)},"
            " hive_partitioning = false)",
            stored,
        )
        lines.unlink()
        self._entities = parquet([stored])
        self._ends = {name: schema.edge for name, schema in schemata().items() if schema.edge}
        self._relationships = f"({literals(self._ends)})"
        self._pairs = engine.table(
            "pairs",
            "SELECT id, s.named AS _source, s.type AS source_type, t.named AS _target,"
            f" t.type AS target_type FROM {self._side(0)} AS s"
            f" JOIN {self._side(1)} AS t USING (id)",
        )
        self.loose = f"(SELECT DISTINCT id FROM {self._pairs} WHERE NOT ({_IS_WHOLE}))"

    def _side(self, side: int) -> str:
        """Each id that is `named` at one end of a relationship, and its `type` if it exists."""
        ids = case(
            (f"schema = {literal(name)}", f"properties[{literal(ends[side])}]")
            for name, ends in self._ends.items()
        )
        links = f"{self._entities} WHERE schema IN {self._relationships}"
        named = (
            "SELECT id, unnest(CASE WHEN len(ids) > 0 THEN ids ELSE [NULL] END) AS named"
            f" FROM (SELECT id, {ids} AS ids FROM {links})"
        )
        return (
            f"(SELECT link.id, named, found.schema AS type FROM ({named}) AS link"
            f" LEFT JOIN {self._entities} AS found ON found.id = named)"
        )

    def vertices(self) -> Iterator[Elements]:
        ends = (
            f"SELECT _{side} FROM {self._pairs} WHERE {side}_type IN {self._relationships}"
            for side in ("source", "target")
        )
        kept = " UNION ALL ".join([f"SELECT id FROM {self.loose}", *ends])
        is_vertex = f"schema NOT IN {self._relationships} OR id IN ({kept})"
        rows = f"SELECT * FROM {self._entities} WHERE {is_vertex}"
        for (schema,), rows_of_kind, names, count in self._kinds(rows, "schema"):
            rows = _spread(rows_of_kind, {"_id": "id"}, names)
            properties = dict.fromkeys(names, "VARCHAR[]")
            yield Elements(schema, None, None, rows, properties, count, self._version)

    def edges(self) -> Iterator[Elements]:
        rows = f"SELECT * FROM {self._pairs} JOIN {self._entities} USING (id) WHERE {_IS_WHOLE}"
        kinds = self._kinds(rows, "source_type, schema, target_type")
        for (source, schema, target), rows_of_kind, names, count in kinds:
            names = [name for name in names if name not in self._ends[schema]]
            ids = {"_source": "_source", "_target": "_target", column("id"): "id"}
            rows = _spread(rows_of_kind, ids, names)
            properties = {"id": "VARCHAR"} | dict.fromkeys(names, "VARCHAR[]")
            yield Elements(source, target, schema, rows, properties, count, self._version, ("id",))

    def _kinds(self, rows: str, by: str) -> Iterator[tuple[list[str], str, list[str], int]]:
        """Each group's key, its rows, the properties that they have, and their number."""
        folder = self._engine.scratch / self._engine.name("kinds")
        self._engine.rows(
            f"COPY (SELECT *, concat_ws('-', {by}) AS kind FROM ({rows}))"
            f" TO {literal(str(folder))} (FORMAT parquet, PARTITION_BY kind)"
        )
        for part in sorted(folder.glob("kind=*")):
            stored = parquet(part.iterdir())
            used = f"SELECT DISTINCT unnest(map_keys(properties)) FROM {stored} ORDER BY 1"
            names = [name for (name,) in self._engine.rows(used)]
            key = list(self._engine.row(f"SELECT {by} FROM {stored} LIMIT 1"))
            yield key, stored, names, self._engine.count(stored)


def _spread(rows: str, ids: dict[str, str], names: list[str]) -> str:
    """A relation with a column for each property."""
    columns = ids | {column(name): f"properties[{literal(name)}]" for name in names}
    return f"(SELECT {select(columns)} FROM {rows}) AS elements"
