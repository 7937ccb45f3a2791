"""How a memory limit is shared among the processes of a run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from onefold.entities.workers import Workers

_AMPLE_BYTES = 1_200_000_000  # more makes no run much faster
_SURE_BYTES = 200_000_000  # the least that any limit may be
_BYTES_PER_WORKER = 100_000_000  # its batch, and what it has loaded
_BYTES_PER_MAPPER = 150_000_000  # with followthemoney, and the texts that it has cleaned


class Memory:
    """A run's limit: the one given, else what is ample and available.

    Asking the machine loads DuckDB, which takes longer than a small run, so only a large one asks.
    """

    def __init__(self, limit: str | int | None) -> None:
        self.known = _SURE_BYTES
        """The bytes that a run may use without asking."""
        self._is_given = limit is not None
        if limit is not None:
            from onefold.engine.memory import memory_bytes

            self.known = self.limit = memory_bytes(limit)

    @cached_property
    def limit(self) -> int:
        from onefold.engine.memory import available_bytes

        return min(_AMPLE_BYTES, available_bytes())

    def allows(self, size: float) -> bool:
        return size <= self.known or size <= self.limit

    def workers(self, *modules: str, descriptors: Sequence[int] = ()) -> Workers:
        return Workers(
            lambda count: self.allows(count * _BYTES_PER_WORKER), *modules, descriptors=descriptors
        )

    def beside_engine(self, *modules: str) -> tuple[Workers, int | None]:
        """Workers that map rows, and the limit of the engine that reads them."""
        if not self._is_given:
            return self.workers(*modules), None
        share = max(_SURE_BYTES, self.limit // 2)
        return Workers(
            lambda count: count * _BYTES_PER_MAPPER <= self.limit - share, *modules
        ), share
