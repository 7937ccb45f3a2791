"""The arguments that say what to read, as `ingest`, `plan` and `inspect` take them."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from onefold.errors import OnefoldError
from onefold.loading import Reading
from onefold.sources import Connections, Input


def reading_of(
    inputs: Mapping[str, Input] | None,
    connections: Connections | None,
    allow_modules: Collection[str],
    **choices: bool,
) -> Reading:
    if not isinstance(inputs, Mapping | None):
        raise OnefoldError("give each input under its resource's name, as in {'crm': frame}")
    if not isinstance(connections, Mapping | None):
        raise OnefoldError("give each connection under its name, or as {'': uri} for all tables")
    return Reading(inputs or {}, connections or {}, allow_modules, **choices)
