"""Choose a database by its URI, and push a graph to it."""

from __future__ import annotations

import importlib
from dataclasses import dataclass

from onefold.errors import listing
from onefold.targets.databases.address import Address, TargetError, server_address
from onefold.targets.databases.sync import PushOptions, Sync
from onefold.targets.databases.target import TableUpdate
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
    by_feed: bool
    """Whether only the changed rows were compared, and so not those that others touched."""


@dataclass(frozen=True)
class PushSummary:
    target: str
    """The URI without its user, password and options."""
    commit: str
    dry_run: bool
    tables: list[Pushed]


def push(view: GraphView, uri: str, options: PushOptions) -> PushSummary:
    scheme = uri.partition("://")[0]
    if scheme not in MODULES:
        raise TargetError(f"the URI must start with one of {listing(MODULES, 20)}, and ://")
    address = Address(uri, uri) if scheme == "ladybug" else server_address(uri)
    module = importlib.import_module(f"{__package__}.{MODULES[scheme]}")
    with module.opened(address, view, options.dry_run) as target:
        sync = Sync(view, target, options)
        if not options.dry_run:
            sync.apply()
    tables = [_pushed(update, update.kind.name in sync.by_feed) for update in sync.updates]
    return PushSummary(address.shown, view.commit, options.dry_run, tables)


def _pushed(update: TableUpdate, by_feed: bool) -> Pushed:
    kind, added, updated = update.kind, update.added.count, update.updated.count
    removed, unchanged = update.removed.count, kind.count - added - updated
    return Pushed(kind.name, kind.is_edge, added, updated, removed, unchanged, by_feed)
