"""Results that take too long for a request: made once, in a thread, and kept."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Generic, TypeVar

T = TypeVar("T")
_PATIENCE_SECONDS = 0.5


class Background(Generic[T]):
    def __init__(self) -> None:
        self._pool = ThreadPool(1)  # unlike an executor's, its thread does not hold up Ctrl+C
        self._kept: dict[Hashable, tuple[object, AsyncResult[T]]] = {}
        self._lock = threading.Lock()

    def result(self, name: Hashable, version: object, make: Callable[[], T]) -> T | None:
        """None while it is being made. A failure is raised once, and then it is tried again."""
        with self._lock:
            if name not in self._kept or self._kept[name][0] != version:
                self._kept[name] = version, self._pool.apply_async(make)
            _, pending = self._kept[name]
        pending.wait(_PATIENCE_SECONDS)
        if not pending.ready():
            return None
        if not pending.successful():
            self.discard(name)
        return pending.get()

    def discard(self, name: Hashable) -> None:
        with self._lock:
            self._kept.pop(name, None)
