"""Run a manifest without a store, and show where each record goes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from onefold.engine import Engine
from onefold.engine.sql import NO_TEXT, union_all
from onefold.explain.tracing import EDGE_COLUMNS, RECORD_COLUMNS, edge_trace, record_trace
from onefold.graph.ingesting import ingested
from onefold.graph.reading import reading_of
from onefold.graph.summary import Summary, summarise
from onefold.manifest import ManifestLike, load_manifest
from onefold.resolve import resolutions_of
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
    declared = load_manifest(manifest)
    statements: list[str] = []
    with trial() as draft, Engine(memory, draft.scratch) as engine:
        engine.on_query, engine.lanes = statements.append, 1
        reading = reading_of(inputs, connections, allow_modules, skip_bad_rows=skip_bad_rows)
        revision, loaded = ingested(engine, draft, declared, reading, rekey=False)
        engine.on_query = lambda sql: None
        resolutions = resolutions_of(engine, replace(draft, commit=revision.after))

        def table(traces: Iterable[str], columns: tuple[str, ...]) -> pa.Table:
            nothing = ", ".join(f"{NO_TEXT} AS {name}" for name in ("_seq", *columns))
            numbered = (f"SELECT {i} AS _kind, * FROM ({trace})" for i, trace in enumerate(traces))
            rows = union_all(numbered) or f"SELECT 0 AS _kind, {nothing} WHERE FALSE"
            order = f"ORDER BY _seq, _kind, {', '.join(columns)}"
            if limit:
                lost = "starts_with(note, 'dropped') OR starts_with(note, 'unresolved')"
                lost += " OR starts_with(note, 'ambiguous')"
                rows = " UNION ".join(
                    f"(SELECT * FROM ({rows}) WHERE {kept} {order} LIMIT {limit})"
                    for kept in ("TRUE", lost)
                )
            return engine.arrow(f"SELECT {', '.join(columns)} FROM ({rows}) {order}")

        records = table(map(record_trace, resolutions.values()), RECORD_COLUMNS)
        edges = table((edge_trace(edge, resolutions) for edge in declared.edges), EDGE_COLUMNS)
        return Inspection(records, edges, summarise(revision.after, revision, loaded), statements)
