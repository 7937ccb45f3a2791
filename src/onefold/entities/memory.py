"""How a memory limit is shared among the processes of a run."""

from __future__ import annotations

from onefold.entities.workers import Workers

DEFAULT_BYTES = 1_200_000_000
_BYTES_PER_WORKER = 100_000_000  # a worker takes a quarter of this


def memory_limit(memory: str | int | None) -> int:
    if memory is None:
        return DEFAULT_BYTES
    from onefold.engine.memory import memory_bytes  # with DuckDB, which is slow to load

    return memory_bytes(memory)


def workers_within(limit: int) -> Workers:
    return Workers(limit // _BYTES_PER_WORKER)
