"""Run a manifest without a store, and show where each record goes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from onefold.engine import Engine
from onefold.engine.sql import NO_TEXT, union_all
from onefold.explain.tracing import EDGE_COLUMNS, RECORD_COLUMNS, edge_trace, record_trace
from onefold.graph.loading import Reading
from onefold.graph.revision import Revision
from onefold.graph.summary import Summary
from onefold.manifest import ManifestLike, load_manifest
from onefold.sources import Connections, Input
from onefold.store import trial

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Inspection:
    records: pa.Table
    """origin, row, type, branch, key, id and note: why a record was dropped."""
    edges: pa.Table
    """origin, row, source_type, source, relation, target_type, target and note."""
    summary: Summary
    sql: list[str]
    """The statements that ran, in order."""


def inspect(
    manifest: ManifestLike,
    inputs: Mapping[str, Input] | None = None,
    *,
    connections: Connections | None = None,
    allow_modules: Collection[str] = (),
    skip_bad_rows: bool = False,
    limit: int | None = None,
    memory: str | int | None = None,
) -> Inspection:
    """What `ingest` would make of each record. It writes nothing.

    With a `limit`, each table has its first so many rows, and as many of those that were lost.
    """
    loaded = load_manifest(manifest)
    statements: list[str] = []
    with trial() as draft, Engine(memory, draft.scratch) as engine:
        engine.on_query, engine.lanes = statements.append, 1
        revision = Revision(engine, draft, loaded)
        revision.load(Reading(inputs or {}, connections or {}, allow_modules, skip_bad_rows))
        revision.fold()
        engine.on_query = lambda sql: None

        def table(traces: Iterable[str], columns: tuple[str, ...]) -> pa.Table:
            nothing = ", ".join(f"{NO_TEXT} AS {name}" for name in ("_seq", *columns))
            numbered = (f"SELECT {i} AS _kind, * FROM ({trace})" for i, trace in enumerate(traces))
            rows = union_all(numbered) or f"SELECT 0 AS _kind, {nothing} WHERE FALSE"
            order = f"ORDER BY _seq, _kind, {', '.join(columns)}"
            if limit:
                lost = "starts_with(note, 'dropped') OR starts_with(note, 'unresolved')"
                rows = " UNION ".join(
                    f"(SELECT * FROM ({rows}) WHERE {kept} {order} LIMIT {limit})"
                    for kept in ("TRUE", lost)
                )
            return engine.arrow(f"SELECT {', '.join(columns)} FROM ({rows}) {order}")

        records = table(map(record_trace, revision.records.values()), RECORD_COLUMNS)
        edges = table((edge_trace(edge, revision.records) for edge in loaded.edges), EDGE_COLUMNS)
        return Inspection(records, edges, revision.summary(), statements)
