"""Fold a whole graph, keeping each table whose fragments and rules have not changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from onefold.engine import Engine
from onefold.fold.edges import fold_edges
from onefold.fold.vertices import fold_vertices
from onefold.identity.fragments import Fragments
from onefold.identity.records import Records
from onefold.manifest import Edge, Manifest
from onefold.mapping.fields import digest
from onefold.store import Commit, Draft, Table


def records_of(
    engine: Engine, manifest: Manifest, commit: Commit, path: Callable[[str], Path]
) -> dict[str, Records]:
    """Each type's records in a commit, following the links of its tables."""
    fragments = Fragments(engine, manifest, commit.origins, commit.parts, path)
    policy = manifest.ingestion_model.endpoints_on_ambiguous
    records = {name: Records(fragments, v, policy) for name, v in manifest.vertices.items()}
    for table in commit.tables:
        if table.extras:
            records[table.source].link_files = {name: path(f) for name, f in table.extras.items()}
    return records


def fold_graph(
    engine: Engine,
    manifest: Manifest,
    records: dict[str, Records],
    draft: Draft,
    earlier: Iterable[Table],
    progress: Callable[[str], object],
) -> tuple[Table, ...]:
    reusable = {table.signature: table for table in earlier}
    model = manifest.ingestion_model
    default = "last" if model.edges_on_duplicate == "upsert" else "first"
    signatures = {
        name: digest(
            (
                (each.vertex.to_data(), model.endpoints_on_ambiguous),
                each.fragments.sources(each.parts() + each.parts("find")),
            )
        )
        for name, each in records.items()
    }

    def vertex_table(name: str) -> Table:
        each = records[name]
        if table := reusable.get(signatures[name]):
            each.link_files = {extra: draft.path(file) for extra, file in table.extras.items()}
            return table
        progress(f"Folding {name}")
        with engine.expecting(each.cells):
            return fold_vertices(each, draft.new_file, signatures[name])

    def edge_table(edge: Edge) -> Table:
        fragments = records[edge.source].fragments
        ends = signatures[edge.source], signatures[edge.target]
        sources = fragments.sources(fragments.of_edge(edge))
        signature = digest((edge.to_data(), default, ends, sources))
        if table := reusable.get(signature):
            return table
        progress(f"Folding {edge.label}")
        with engine.expecting(records[edge.source].cells + records[edge.target].cells):
            return fold_edges(edge, records, default, draft.new_file, signature)

    cells = max((each.fragments.cells for each in records.values()), default=0)
    vertices = engine.each(vertex_table, records, cells)
    return (*vertices, *engine.each(edge_table, manifest.edges, cells))
