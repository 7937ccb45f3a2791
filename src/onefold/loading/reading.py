"""What the caller asks of a run."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from onefold.sources import Connections, Input


@dataclass(frozen=True)
class Reading:
    """How a run finds and reads its sources."""

    inputs: Mapping[str, Input] = field(default_factory=dict)
    connections: Connections = field(default_factory=dict)
    allow_modules: Collection[str] = ()
    skip_bad_rows: bool = False
    prune: bool = False
    """Remove the origins whose source is gone."""
    fresh: bool = False
    """Read every source again, and remove all other origins."""
    accept_losses: bool = False
