"""The graph in one store."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from onefold.engine import Engine
from onefold.engine.choosing import EngineChoice, open_engine
from onefold.engine.sql import parquet
from onefold.explain.questions import Questions
from onefold.files import Output, StrPath, writing_to
from onefold.graph.summary import OriginSummary, Summary, origin_summaries, summarise
from onefold.store import Draft, Snapshot, Store, trial
from onefold.store.origins import origins_named
from onefold.targets.delivery import Deliverable
from onefold.targets.view import GraphView, view_of

if TYPE_CHECKING:
    import pyarrow as pa

    from onefold.graph.planning import MigrationPlan
    from onefold.manifest import ManifestLike
    from onefold.sources import Connections, Input


class Graph(Deliverable, Questions):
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
        self._store = Store(store)
        self._memory = memory
        self._engine = engine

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
        progress: Callable[[str], object] | None = None,
    ) -> Summary:
        """Load what changed, fold it and commit. `inputs` stand in for resources' bindings."""
        from onefold.graph.loading import Reading
        from onefold.graph.revision import Revision
        from onefold.manifest import load_manifest

        loaded = load_manifest(manifest)
        reading = Reading(inputs or {}, connections or {}, allow_modules, skip_bad_rows)
        with self._store.writing() as draft, self._engine_for(draft) as engine:
            revision = Revision(engine, draft, loaded, fresh, progress)
            revision.refuse_other_schema()
            revision.refuse_rekey({} if rekey else revision.rekeyed_types())
            revision.load(reading, prune)
            revision.fold()
            revision.refuse_rekey({} if rekey else revision.moved_by_mapping())
            self._store.commit(draft, revision.after)
            return revision.summary()

    def drop(self, *names: str) -> Summary:
        """Take origins or whole resources out, and fold what is left."""
        from onefold.graph.revision import Revision

        self.origins()  # refuses a folder that holds no graph, before the lock would make it one
        with self._store.writing() as draft, self._engine_for(draft) as engine:
            revision = Revision(engine, draft, None)
            named = {o.id: o for name in names for o in origins_named(draft.commit.origins, name)}
            revision.removed = list(named.values())
            revision.fold()
            self._store.commit(draft, revision.after)
            return revision.summary()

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
        from onefold.graph.loading import Reading
        from onefold.graph.planning import measure
        from onefold.manifest import load_manifest

        loaded = load_manifest(manifest)
        reading = Reading(inputs or {}, connections or {}, allow_modules, skip_bad_rows)
        with self._reading() as (engine, snapshot), trial(snapshot) as draft:
            return measure(engine, draft, loaded, reading)

    def origins(self) -> list[OriginSummary]:
        """What is loaded."""
        with self._store.reading() as snapshot:
            return origin_summaries(snapshot.commit)

    def summary(self) -> Summary:
        """The counts of the current commit."""
        with self._store.reading() as snapshot:
            return summarise(snapshot.commit)

    def report(self, output: Output) -> None:
        """Write one self-contained HTML page on what the identity rules did."""
        from onefold.report import write_report

        with self._stored() as graph:
            write_report(graph, output)

    def id_map(self) -> pa.Table:
        """`type`, `old_id` and `new_id`, for the last commit that moved any id."""
        with self._reading() as (engine, snapshot):
            return engine.arrow(_id_map(snapshot))

    def export_id_map(self, output: Output) -> None:
        """Write `id_map` as JSON Lines."""
        with self._reading() as (engine, snapshot), writing_to(output) as out:
            engine.write_lines(f"SELECT to_json(moves) FROM ({_id_map(snapshot)}) AS moves", out)

    def _engine_for(self, draft: Draft) -> Engine:
        return open_engine(self._engine, self._memory, draft.scratch)

    @contextmanager
    def _reading(self) -> Iterator[tuple[Engine, Snapshot]]:
        with self._store.reading() as snapshot, Engine(self._memory) as engine:
            yield engine, snapshot

    @contextmanager
    def _view(self) -> Iterator[GraphView]:
        with self._reading() as (engine, snapshot):
            yield view_of(engine, snapshot)


def _id_map(snapshot: Snapshot) -> str:
    if snapshot.commit.id_map is None:
        return "SELECT '' AS type, '' AS old_id, '' AS new_id WHERE FALSE"
    return f"SELECT * FROM {parquet([snapshot.path(snapshot.commit.id_map)])} ORDER BY ALL"
