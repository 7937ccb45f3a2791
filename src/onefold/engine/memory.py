"""How much memory a run may use."""

from __future__ import annotations

import re

from onefold.errors import OnefoldError

_UNITS = {"K": 1, "M": 2, "G": 3, "T": 4}
SMALLEST = 200_000_000


def memory_bytes(limit: str | int) -> int:
    """The bytes in `700MB` or `2GiB`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?", str(limit).strip().upper())
    if not match:
        raise OnefoldError(f"cannot read the memory limit {limit!r}; write it as 700MB or 4GiB")
    number, unit, binary = match.groups()
    size = int(float(number) * (1024 if binary else 1000) ** _UNITS.get(unit, 0))
    if size < SMALLEST:
        raise OnefoldError(f"a memory limit of {limit} is too small; allow at least 200MB")
    return size


def engine_share(limit: str | int) -> int:
    """What DuckDB may count as its own; Python and untracked buffers take the rest."""
    return int(memory_bytes(limit) * 0.6)
