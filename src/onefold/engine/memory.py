"""How much memory a run may use."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from onefold.errors import OnefoldError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_BYTES_PER_THREAD = 180_000_000
_UNITS = {"K": 1, "M": 2, "G": 3, "T": 4}
SMALLEST = 200_000_000


def size_in_bytes(limit: str | int) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?", str(limit).strip().upper())
    if not match:
        raise OnefoldError(f"cannot read the memory limit {limit!r}; write it as 700MB or 4GiB")
    number, unit, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** _UNITS.get(unit, 0))


def memory_bytes(limit: str | int) -> int:
    """The bytes in `700MB` or `2GiB`."""
    if size_in_bytes(limit) < SMALLEST:
        raise OnefoldError(f"a memory limit of {limit} is too small; allow at least 200MB")
    return size_in_bytes(limit)


def engine_share(limit: int) -> int:
    """What DuckDB may count as its own; Python and untracked buffers take the rest."""
    return int(max(0.4 * limit, min(0.8 * limit, 0.9 * limit - 220e6)))


def engine_threads(share: int, cores: int) -> int:
    """Each thread holds buffers that cannot spill."""
    return max(1, min(cores, share // _BYTES_PER_THREAD))


def machine_bytes(engine: DuckDBPyConnection) -> int:
    """The machine's or the container's memory, of which a new connection has taken 80%."""
    ((limit,),) = engine.execute("SELECT current_setting('memory_limit')").fetchall()
    return int(size_in_bytes(limit) / 0.8)


def available_bytes() -> int:
    """The memory that a run may use by default."""
    import duckdb

    with duckdb.connect() as engine:  # it knows the limits of each system, cgroups included
        return max(SMALLEST, int(0.8 * machine_bytes(engine)))
