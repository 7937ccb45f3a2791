"""What the caller asks of a run."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import msgspec

from onefold.sources import Connections, Input


class Reading(msgspec.Struct, frozen=True):
    """How a run finds and reads its sources."""

    inputs: Mapping[str, Input] = msgspec.field(default_factory=dict)
    connections: Connections = msgspec.field(default_factory=dict)
    allow_modules: Collection[str] = ()
    skip_bad_rows: bool = False
    prune: bool = False
    """Remove the origins whose source is gone."""
    fresh: bool = False
    """Read every source again, and remove all other origins."""
    accept_losses: bool = False
