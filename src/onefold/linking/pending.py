"""A graph whose commits wait, so that a run that fails later leaves its store as it was."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from onefold.graph.graph import Graph
from onefold.store import Commit, Draft, LogEntry, StoreFolder


class PendingStore(StoreFolder):
    """Stands in for a store that is locked for writing. Only `publish` changes that one."""

    def __init__(self, real: StoreFolder, draft: Draft) -> None:
        super().__init__(real.named)
        self._real, self._before = real, draft
        self.draft = draft
        self._entries: list[LogEntry] = []
        self._erases = False

    @contextmanager
    def writing(self) -> Iterator[Draft]:
        yield self.draft

    reading = writing

    def commit(
        self,
        draft: Draft,
        commit: Commit,
        log: Sequence[LogEntry],
        erases: bool = False,
        source_mode: int | None = None,
    ) -> None:
        self.draft = replace(draft, commit=commit)
        self._entries += log
        self._erases |= erases

    def publish(self, source_mode: int | None) -> None:
        commit = self.draft.commit
        self._real.commit(self._before, commit, self._entries, self._erases, source_mode)


class PendingGraph(Graph):
    def __init__(self, store: PendingStore, memory: str | int | None) -> None:
        super().__init__(store.named, memory=memory, engine="duckdb")
        self._store = store
