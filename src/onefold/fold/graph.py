"""Fold a whole graph, keeping each table whose fragments and rules have not changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from onefold.engine import Engine
from onefold.fold.edges import fold_edges
from onefold.fold.vertices import fold_vertices
from onefold.identity.fragments import Fragments
from onefold.identity.records import Records
from onefold.manifest import Manifest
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
    manifest: Manifest,
    records: dict[str, Records],
    draft: Draft,
    earlier: Iterable[Table],
    progress: Callable[[str], object],
) -> tuple[Table, ...]:
    reusable = {table.signature: table for table in earlier}
    model = manifest.ingestion_model
    tables, signatures = [], {}
    for name, each in records.items():
        rules = (each.vertex.to_data(), model.endpoints_on_ambiguous)
        sources = each.fragments.sources(each.parts() + each.parts("find"))
        signatures[name] = digest((rules, sources))
        if table := reusable.get(signatures[name]):
            each.link_files = {extra: draft.path(file) for extra, file in table.extras.items()}
        else:
            progress(f"Folding {name}")
            with each.engine.expecting(each.cells):
                table = fold_vertices(each, draft.new_file, signatures[name])
        tables.append(table)
    default = "last" if model.edges_on_duplicate == "upsert" else "first"
    for edge in manifest.edges:
        fragments = records[edge.source].fragments
        ends = signatures[edge.source], signatures[edge.target]
        signature = digest(
            (edge.to_data(), default, ends, fragments.sources(fragments.of_edge(edge)))
        )
        if not (table := reusable.get(signature)):
            progress(f"Folding {edge.label}")
            cells = records[edge.source].cells + records[edge.target].cells
            with fragments.engine.expecting(cells):
                table = fold_edges(edge, records, default, draft.new_file, signature)
        tables.append(table)
    return tuple(tables)
