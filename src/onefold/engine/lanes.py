"""Run several series of queries side by side, since a small query keeps only one core busy."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from duckdb import DuckDBPyConnection

Item = TypeVar("Item")
Result = TypeVar("Result")


class Lane(threading.local):
    """What each thread of an engine has to itself."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self.connection = connection
        self.tables: list[str] = []
        self.is_crowded = False


class Turns:
    """Lets the lanes' queries run together, or one of them alone."""

    def __init__(self) -> None:
        self._door = threading.Lock()
        self._changed = threading.Condition()
        self._running = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._door, self._changed:
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._door:
            with self._changed:
                self._changed.wait_for(lambda: not self._running)
            yield


def side_by_side(
    lane: Lane, width: int, work: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """The results in order, or the first item's failure, as if they had run in turn."""
    cursors = [lane.connection.cursor() for _ in range(width)]
    free = cursors.copy()
    made: list[list[str]] = []

    def start() -> None:
        lane.connection = free.pop()
        made.append(lane.tables)

    with ThreadPoolExecutor(width, initializer=start) as pool:
        runs = [pool.submit(work, item) for item in items]
        try:
            results = [run.result() for run in runs]
            lane.tables += [table for tables in made for table in tables]  # for `temporary`
            return results
        finally:
            for run in runs:
                run.cancel()
            # After a failure or Ctrl-C. An interrupt between two queries is lost, so repeat it.
            while wait(runs, timeout=0.02).not_done:
                for cursor in cursors:
                    cursor.interrupt()
