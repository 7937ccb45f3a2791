"""Choose a database by its URI, and push a graph to it."""

from __future__ import annotations

import hashlib
import importlib
from collections.abc import Callable
from dataclasses import dataclass

from onefold.errors import listing
from onefold.targets.databases.address import Address, TargetError, server_address
from onefold.targets.databases.listings import Listings
from onefold.targets.databases.sync import Sync
from onefold.targets.databases.target import Change
from onefold.targets.view import GraphView

MODULES = {
    "ladybug": "ladybug",
    **dict.fromkeys(["postgresql", "postgres"], "postgres"),
    **dict.fromkeys(["falkordb", "falkor", "falkors", "redis", "rediss"], "falkordb"),
    **dict.fromkeys(["bolt", "bolt+s", "bolt+ssc", "neo4j", "neo4j+s", "neo4j+ssc"], "neo4j"),
}
"""For each scheme, the module whose `opened` gives its `Target`."""


@dataclass(frozen=True)
class Pushed:
    """What a push did to one kind of vertex or edge."""

    name: str
    is_edge: bool
    added: int
    updated: int
    removed: int
    unchanged: int


@dataclass(frozen=True)
class PushSummary:
    target: str
    """The URI without its user, password and options."""
    commit: str
    dry_run: bool
    tables: list[Pushed]


def push(
    view: GraphView, uri: str, dry_run: bool, progress: Callable[[str], object]
) -> PushSummary:
    scheme = uri.partition("://")[0]
    if scheme not in MODULES:
        raise TargetError(f"the URI must start with one of {listing(MODULES, 20)}, and ://")
    address = Address(uri, uri) if scheme == "ladybug" else server_address(uri)
    module = importlib.import_module(f"{__package__}.{MODULES[scheme]}")
    cache = view.cache and view.cache / hashlib.sha256(address.shown.encode()).hexdigest()[:16]
    with module.opened(address, view.engine, dry_run) as target:
        listings = Listings(view.engine, cache, dry_run)
        sync = Sync(view, target, listings, progress)
        if not dry_run:
            sync.apply()
        listings.keep_only(change.tally for change in sync.changes)
    return PushSummary(address.shown, view.commit, dry_run, list(map(_pushed, sync.changes)))


def _pushed(change: Change) -> Pushed:
    kind, added, updated = change.kind, change.added.count, change.updated.count
    unchanged = change.tally[0] - added - updated
    return Pushed(kind.name, kind.is_edge, added, updated, change.removed.count, unchanged)
