"""How much memory a run may use."""

from __future__ import annotations

import re

from onefold.errors import OnefoldError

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


def engine_share(limit: str | int) -> int:
    """What DuckDB may count as its own; Python and untracked buffers take the rest."""
    size = memory_bytes(limit)
    return int(max(0.4 * size, 0.9 * size - 220e6))


def available_bytes() -> int:
    """The memory that a run may use by default: most of the machine's or the container's."""
    import duckdb

    with duckdb.connect() as engine:  # it knows the limits of each system, cgroups included
        ((limit,),) = engine.execute("SELECT current_setting('memory_limit')").fetchall()
    return max(SMALLEST, size_in_bytes(limit))
