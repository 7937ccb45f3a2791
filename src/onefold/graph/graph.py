"""The graph in one store."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from onefold.engine import Engine
from onefold.engine.choosing import EngineChoice, open_engine
from onefold.errors import OnefoldError
from onefold.explain.handle import Handle
from onefold.explain.questions import Questions
from onefold.files import Output, StrPath
from onefold.graph.deciding import Deciding
from onefold.graph.forgetting import Forgetting
from onefold.graph.matching import Matching
from onefold.graph.summary import OriginSummary, Summary, origin_summaries, summarise
from onefold.store import Draft, LogEntry, Snapshot, StoreFolder, origins_named, trial
from onefold.targets import GraphView, StoreDelivery, view_of

if TYPE_CHECKING:
    from onefold.graph.planning import MigrationPlan
    from onefold.graph.verifying import Verification
    from onefold.manifest import ManifestLike
    from onefold.revision import Revision
    from onefold.sources import Connections, Input


class Graph(StoreDelivery, Questions, Deciding, Forgetting, Matching):
    """A graph store: the folder `store`, else `$ONEFOLD_STORE`, else `.onefold`.

    `memory`, such as "700MB", bounds each operation. `engine` runs `ingest` and `drop`.
    Nothing is opened until one runs.
    """

    def __init__(
        self,
        store: StrPath | None = None,
        *,
        memory: str | int | None = None,
        engine: EngineChoice = None,
    ) -> None:
        self._store = StoreFolder(store)
        self._memory = memory
        self._engine = engine
        self._handle = Handle(self._store, memory)

    def ingest(
        self,
        manifest: ManifestLike,
        inputs: Mapping[str, Input] | None = None,
        *,
        connections: Connections | None = None,
        allow_modules: Collection[str] = (),
        skip_bad_rows: bool = False,
        prune: bool = False,
        fresh: bool = False,
        rekey: bool = False,
        accept_losses: bool = False,
        dry_run: bool = False,
        progress: Callable[[str], object] | None = None,
    ) -> Summary:
        """Load what changed, fold it and commit. `inputs` stand in for resources' bindings."""
        from onefold.graph.ingesting import ingested, refuse_suspects
        from onefold.graph.reading import reading_of
        from onefold.manifest import load_manifest

        declared = load_manifest(manifest)
        reading = reading_of(
            inputs,
            connections,
            allow_modules,
            skip_bad_rows=skip_bad_rows,
            prune=prune,
            fresh=fresh,
            accept_losses=accept_losses,
        )
        with (
            self._store.writing() as draft,
            open_engine(self._engine, self._memory, draft.scratch) as engine,
        ):
            revision, loaded = ingested(engine, draft, declared, reading, rekey, progress)
            refuse_suspects(engine, draft, declared, revision.after)
            if not dry_run:
                self._store.commit(
                    draft, revision.after, revision.log, revision.erases, loaded.mode
                )
            summary = summarise(revision.after, revision, loaded)
            return replace(summary, is_dry_run=dry_run, kept_out=revision.kept_out)

    def drop(self, *names: str) -> Summary:
        """Take origins or whole resources out, and fold what is left."""
        from onefold.erasure import without_traces
        from onefold.revision import CommitProposal, revise

        if not names:
            raise OnefoldError("name an origin or a resource to drop")
        with self._correcting(self._engine) as (engine, draft):
            stored = draft.commit.origins
            named = {origin.id for name in names for origin in origins_named(stored, name)}
            staying = tuple(origin for origin in stored if origin.id not in named)
            proposal = CommitProposal.unchanged("drop", draft.commit)
            proposal = replace(proposal, origins=staying, erases=True)
            revision = revise(engine, draft, proposal)
            return self._commit(draft, without_traces(engine, draft, revision))

    def plan(
        self,
        manifest: ManifestLike,
        inputs: Mapping[str, Input] | None = None,
        *,
        connections: Connections | None = None,
        allow_modules: Collection[str] = (),
        skip_bad_rows: bool = False,
    ) -> MigrationPlan:
        """What a manifest would change, and where the stored vertices would go. Writes nothing."""
        from onefold.graph.planning import measure
        from onefold.graph.reading import reading_of
        from onefold.manifest import load_manifest

        declared = load_manifest(manifest)
        reading = reading_of(
            inputs, connections, allow_modules, skip_bad_rows=skip_bad_rows, accept_losses=True
        )
        with self._reading() as (engine, snapshot), trial(snapshot) as draft:
            return measure(engine, draft, declared, reading)

    def origins(self) -> list[OriginSummary]:
        """What is loaded."""
        with self._store.reading() as snapshot:
            return origin_summaries(snapshot.commit)

    def summary(self) -> Summary:
        """The counts of the current commit."""
        with self._store.reading() as snapshot:
            return summarise(snapshot.commit)

    def log(self) -> list[LogEntry]:
        """What each commit did, oldest first."""
        return self._store.log()

    def verify(self) -> Verification:
        """Check every byte of the store, and then the graph against a fresh fold."""
        from onefold.graph.verifying import verified

        with self._reading() as (engine, snapshot):
            return verified(engine, snapshot)

    def report(self, output: Output) -> None:
        """Write one self-contained HTML page on what the identity rules did."""
        from onefold.report import write_report

        with self._handle.stored() as (graph, _):
            write_report(graph, output)

    @contextmanager
    def _correcting(self, choice: EngineChoice = "duckdb") -> Iterator[tuple[Engine, Draft]]:
        """Hold the writer's lock of a store that has a graph."""
        self.origins()  # refuses a folder that holds none, before the lock would make it a store
        with (
            self._store.writing() as draft,
            open_engine(choice, self._memory, draft.scratch) as engine,
        ):
            yield engine, draft

    def _commit(self, draft: Draft, revision: Revision) -> Summary:
        self._store.commit(draft, revision.after, revision.log, revision.erases)
        return summarise(revision.after, revision)

    @contextmanager
    def _reading(self) -> Iterator[tuple[Engine, Snapshot]]:
        with self._store.reading() as snapshot, Engine(self._memory) as engine:
            yield engine, snapshot

    @contextmanager
    def _view(self) -> Iterator[GraphView]:
        with self._reading() as (engine, snapshot):
            yield view_of(engine, snapshot, self._store.log)
