"""Results that take too long for a request: made once, in a thread, and kept."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

T = TypeVar("T")
_PATIENCE_SECONDS = 0.5


class Background(Generic[T]):
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[object, Future[T]]] = {}
        self._keeping = threading.Lock()
        self._making = threading.Lock()

    def result(self, name: Hashable, version: object, make: Callable[[], T]) -> T | None:
        """None while it is being made. A failure is raised once, and then it is tried again."""
        with self._keeping:
            if name not in self._kept or self._kept[name][0] != version:
                self._kept[name] = version, self._started(make)
            _, pending = self._kept[name]
        if wait([pending], _PATIENCE_SECONDS).not_done:
            return None
        if pending.exception():
            self.discard(name)
        return pending.result()

    def discard(self, name: Hashable) -> None:
        with self._keeping:
            self._kept.pop(name, None)

    def _started(self, make: Callable[[], T]) -> Future[T]:
        """In a thread that, unlike an executor's, does not hold up Ctrl+C."""
        pending: Future[T] = Future()

        def run() -> None:
            with self._making:  # one at a time, since each may take all the memory
                try:
                    pending.set_result(make())
                except Exception as error:  # noqa: BLE001, as the request that waits raises it
                    pending.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return pending
