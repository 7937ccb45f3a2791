"""What a `Graph` keeps open between questions, so that the next one is quick.

It holds no lock between them, and lets go of a commit's files once the catalog has changed.
"""

from __future__ import annotations

import os
import shutil
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.engine.sql import identifier
from onefold.found import Found
from onefold.store import StoreFolder

if TYPE_CHECKING:
    from onefold.explain.quick import QuickAnswers
    from onefold.explain.selecting import StoredGraph

    Quick = Callable[[str], QuickAnswers | None]

_MOST_IDLE_ENGINES = 2
_WATCH_SECONDS = 1.0
_inherited: list[object] = []
"""What a forked process got from its parent, and must neither use nor close."""


class _Kept:
    """What serves one commit. Its engines close when the last question has let go of it."""

    def __init__(self, stamp: object, memory: str | int | None) -> None:
        self.stamp, self.process, self.ended = stamp, os.getpid(), threading.Event()
        self.questions = 0
        self._memory = memory
        self._idle: list[Engine] = []
        self._for_statements: list[Engine] = []
        self._turn = threading.Lock()
        self._quick: dict[str, QuickAnswers] = {}
        self._opening = threading.Lock()
        weakref.finalize(self, _close, self.process, self.ended, self._idle, self._for_statements)

    def opened(self, type: str) -> QuickAnswers | None:
        found = self._quick.get(type) if isinstance(type, str) else None
        return found if found and found.is_untouched() else None

    def quick(self, graph: StoredGraph, type: str) -> QuickAnswers | None:
        """None for the first question about a small commit, which may well be the only one."""
        if self.questions < 2 and not graph.is_large:
            return None
        from onefold.explain.quick import QuickAnswers
        from onefold.explain.statements import Statements

        with self._opening:
            if not self._for_statements:
                self._for_statements.append(Engine(self._memory))
            if not self.opened(type):
                statements = Statements(self._for_statements[0], self._turn)
                self._quick[graph.vertex(type).name] = QuickAnswers(graph, type, statements)
            return self._quick[type]

    @contextmanager
    def engine(self) -> Iterator[Engine]:
        """One that no other thread has. A command asks once, so the first is not kept."""
        self.questions += 1
        with ExitStack() as closing:
            try:
                engine = closing.enter_context(self._idle.pop())
            except IndexError:
                engine = closing.enter_context(Engine(self._memory))
            with engine.temporary():
                yield engine
            if self.questions > 1 and len(self._idle) < _MOST_IDLE_ENGINES:
                _forget(engine)
                closing.pop_all()
                self._idle.append(engine)


class Handle:
    def __init__(self, store: StoreFolder, memory: str | int | None) -> None:
        self._store, self._memory = store, memory
        self._kept: _Kept | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Handle, (self._store, self._memory)

    def close(self) -> None:
        kept, self._kept = self._kept, None
        if kept and kept.process != os.getpid():
            _inherited.append(kept)

    def close_if_outdated(self) -> None:
        kept = self._kept
        if kept and (kept.stamp != self._stamp() or kept.process != os.getpid()):
            self.close()

    def named(self, type: str, selector: object) -> list[Found] | None:
        """What a selector names, if an index that is open can tell."""
        kept = self._current()
        quick = kept.opened(type)
        return quick.named(selector) if quick else None

    @contextmanager
    def stored(self) -> Iterator[tuple[StoredGraph, Quick]]:
        """The current commit, and a way to each type's index."""
        from onefold.explain.selecting import StoredGraph

        kept = self._current()  # first, so that its stamp is never newer than what it holds
        with self._store.reading() as snapshot, kept.engine() as engine:
            graph = StoredGraph(engine, snapshot)
            yield graph, partial(kept.quick, graph)

    def _current(self) -> _Kept:
        self.close_if_outdated()
        kept = self._kept
        if kept is None:
            kept = self._kept = _Kept(self._stamp(), self._memory)
            watched = weakref.ref(self), kept.ended
            threading.Thread(target=_watch, args=watched, daemon=True).start()
        return kept

    def _stamp(self) -> object:
        # Only a stat: to open and close the file would drop the locks that SQLite has on it.
        try:
            status = self._store.catalog.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _watch(reference: weakref.ref[Handle], ended: threading.Event) -> None:
    """An idle handle would keep the disk space, and the text, of files that were deleted."""
    while not ended.wait(_WATCH_SECONDS):
        if handle := reference():
            handle.close_if_outdated()
        del handle


def _forget(engine: Engine) -> None:
    """Remove the frames and files that a question gave an engine."""
    for (name,) in engine.rows("SELECT view_name FROM duckdb_views() WHERE NOT internal"):
        engine.rows(f"DROP VIEW {identifier(name)}")
    for path in engine.scratch.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif not path.name.startswith("duckdb"):  # its own, for what spills
            path.unlink()


def _close(process: int, ended: threading.Event, *engines: list[Engine]) -> None:
    if process == os.getpid():
        ended.set()
        for engine in chain(*engines):
            engine.close()
