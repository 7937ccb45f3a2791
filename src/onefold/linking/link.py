"""Merge by id, link as any graph does, and write the entities again."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import reduce
from operator import and_
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from onefold.engine import Engine
from onefold.engine.sql import parquet
from onefold.entities import (
    File,
    OnConflict,
    Source,
    Summary,
    aggregated,
    paths_in,
    rename,
    writing,
)
from onefold.errors import counted
from onefold.explain.refusals import Refusal, refusals
from onefold.explain.selecting import StoredGraph
from onefold.files import StrPath, refuse_to_replace, replacing
from onefold.linking import changes, resolver_files
from onefold.linking.clusters import NO_CLUSTERS, Clusters
from onefold.linking.entity_table import EntityTable
from onefold.linking.manifest import ENTITIES, REFERENCES, TYPE, funnel, manifest_for, schema_fields
from onefold.linking.pending import PendingGraph, PendingStore
from onefold.linking.records import all_records, fillable, linkable_records
from onefold.linking.resolver_files import PairJudgement
from onefold.linking.rules import DEFAULT_RULES, read_rules
from onefold.manifest import Branch
from onefold.store import StoreFolder

if TYPE_CHECKING:
    import pyarrow as pa

_REFUSALS_SHOWN = 3


@dataclass(frozen=True)
class LinkSummary:
    fragments: int
    ids: int
    """The entities after merging by id."""
    entities: int
    """Those after linking."""
    notices: list[str]


def link_entities(
    source: Source,
    output: File,
    *,
    rules: StrPath | None = None,
    resolver: StrPath | None = None,
    write_resolver: StrPath | None = None,
    store: StrPath | None = None,
    accept_losses: bool = False,
    on_conflict: OnConflict = "refuse",
    memory: str | int | None = None,
) -> LinkSummary:
    """Write one entity for each real thing, with references that point to it.

    `rules` is a funnel's file. `resolver` and `write_resolver` are nomenklatura's files. A `store`
    keeps the result as a graph, and the decisions made there count in the next run.
    """
    refuse_to_replace(output, [rules, resolver, write_resolver])
    refuse_to_replace(write_resolver, [rules, *paths_in(source)])
    branches = funnel(read_rules(rules or DEFAULT_RULES))
    judgements = resolver_files.read_resolver(resolver) if resolver else []
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="onefold-")))
        folder = StoreFolder(store or scratch / "store")
        pending = PendingStore(folder, stack.enter_context(folder.writing()))
        resolver_draft = stack.enter_context(replacing(write_resolver)) if write_resolver else None
        run = _LinkRun(scratch, pending, bool(store), memory)
        delivery = stack.enter_context(ExitStack())
        file = delivery.enter_context(writing(output))

        merged = Summary()
        with run.lines.open("wb") as lines:
            lines.writelines(aggregated(source, on_conflict, memory, merged))
        manifest, decisions = run.prepare(branches, judgements)
        run.link(manifest, decisions, accept_losses)
        unlinked, joins = run.find_changes(list_joins=bool(write_resolver))
        renamed = rename(run.lines, run.changes, file, on_conflict, memory)
        if write_resolver and resolver_draft:
            aparts = changes.unjudged_aparts(run.graph.decisions(), decisions)
            text = resolver_files.resolver_text(write_resolver, judgements, joins, aparts)
            resolver_draft.write_bytes(text)

        # Whatever can fail comes before the commit. After it, files only take their names.
        file.flush()
        if not isinstance(output, str | PathLike):
            delivery.close()
        if store:
            modes = [path.stat().st_mode for path in paths_in(source)]
            pending.publish(reduce(and_, modes) if modes else None)
    notices = [*merged.notices, *unlinked, *renamed.notices]
    return LinkSummary(merged.read, merged.written, renamed.written, notices)


class _LinkRun:
    """The steps hand each other files, so that one engine at a time has all the memory."""

    def __init__(
        self, folder: Path, store: PendingStore, is_kept: bool, memory: str | int | None
    ) -> None:
        self.lines, self.changes = folder / "entities.jsonl", folder / "changes.jsonl"
        self.graph = PendingGraph(store, memory)
        self._folder, self._store, self._is_kept, self._memory = folder, store, is_kept, memory

    def _file(self, name: str) -> Path:
        return self._folder / f"{name}.parquet"

    def _relation(self, name: str) -> str:
        return parquet([self._file(name)])

    def prepare(
        self, branches: Sequence[Branch], judgements: Sequence[PairJudgement]
    ) -> tuple[dict[str, object], pa.Table | None]:
        """Write the records. Gives their manifest, and the resolver's judgements as decisions."""
        with Engine(self._memory) as engine:
            entities = EntityTable(engine, self.lines)
            engine.write(entities.ids(), self._file("ids"))
            engine.write(entities.references(), self._file(REFERENCES))
            members, decisions = NO_CLUSTERS, None
            if judgements:
                clusters = Clusters(engine, judgements, self._relation("ids"))
                clusters.refuse_contradictions()
                members, decisions = f"FROM {clusters.members}", engine.arrow(clusters.decisions())
            engine.write(members, self._file("clusters"))
            branches = fillable(entities, branches)
            if self._is_kept:
                records = all_records(entities, branches)
            else:
                records = linkable_records(entities, branches, self._relation("clusters"))
            engine.write(records, self._file(ENTITIES))
            return manifest_for(branches, entities.properties if self._is_kept else None), decisions

    def link(
        self, manifest: dict[str, object], decisions: pa.Table | None, accept_losses: bool
    ) -> None:
        resources = [ENTITIES, REFERENCES] if self._is_kept else [ENTITIES]
        # With a name of its own, each file takes the place of the last run's.
        inputs = {name: {self._file(name).name: self._file(name)} for name in resources}
        self.graph.ingest(manifest, inputs, rekey=True, accept_losses=accept_losses)
        if decisions:
            self.graph.load_decisions(decisions)

    def find_changes(self, list_joins: bool) -> tuple[list[str], list[tuple[str, str]]]:
        """Write `changes`. Tells of what is not linked, and lists joins new to the resolver."""
        ids, clusters = self._relation("ids"), self._relation("clusters")
        with Engine(self._memory) as engine, self.changes.open("wb") as file:
            graph = StoredGraph(engine, self._store.draft)
            joined = changes.find_joined(engine, ids, graph.of_type(TYPE).members(), clusters)
            lines = changes.changes_by_line(ids, self._relation(REFERENCES), joined, clusters)
            engine.write_lines(lines, file)
            joins = engine.rows(changes.unjudged_joins(joined, clusters)) if list_joins else []
            return [*self._forgotten(graph, ids), *self._refusals(graph)], joins

    def _forgotten(self, graph: StoredGraph, ids: str) -> list[str]:
        if not self._store.draft.commit.erased:
            return []
        (count,) = graph.engine.row(changes.count_unstored(ids, graph.of_type(TYPE).members()))
        if not count:
            return []
        forgotten = counted(count, "forgotten entity", "forgotten entities")
        return [f"the input still has {forgotten}, which the output has too, unlinked"]

    def _refusals(self, graph: StoredGraph) -> list[str]:
        counts = self.graph.summary().vertices[TYPE]
        if not (counts.contested or counts.refused_sets):
            return []
        kinds = {"shared value": counts.contested, "chain": counts.refused_sets}
        shown = refusals(graph, TYPE, limit=_REFUSALS_SHOWN, with_vertices=False)
        return [
            "not linked: " + " and ".join(counted(n, kind) for kind, n in kinds.items() if n),
            *(f"  {_reason(one)}" for one in shown),
        ]


def _reason(refusal: Refusal) -> str:
    """The branches that guard the schemata are in no user's rules, so they are not named."""
    if refusal.against not in schema_fields():
        return refusal.reason
    return f"{refusal.value} would join schemata that exclude each other"
