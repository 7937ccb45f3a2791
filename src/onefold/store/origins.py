"""Which stored origins a name means."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath

from onefold.errors import OnefoldError, listing, unknown
from onefold.store.commit import Origin


def origins_named(origins: Sequence[Origin], name: str) -> list[Origin]:
    """An origin by its name, all of a resource, or the one origin that a file's name tells."""
    exact = [o for o in origins if o.name == name] or [o for o in origins if o.resource == name]
    path = PurePath(name).as_posix()
    by_file = [o for o in origins if f"/{o.source}".endswith(f"/{path}")]
    if not exact and len(by_file) > 1:
        raise OnefoldError(f"{name!r} could be any of {listing(o.name for o in by_file)}")
    if not exact and not by_file:
        choices = dict.fromkeys(choice for o in origins for choice in (o.name, o.resource))
        raise OnefoldError(unknown("origin or resource", name, choices))
    return exact or by_file
