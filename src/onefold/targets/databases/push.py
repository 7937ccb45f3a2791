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


@dataclass(frozen=True)
class PushSummary:
    target: str
    """The URI without its user, password and options."""
    commit: str
    dry_run: bool
    tables: list[Pushed]
    compared_all: bool
    """False if it went by the change feed, and so would not notice rows that others deleted."""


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
    tables = list(map(_pushed, sync.updates))
    return PushSummary(address.shown, view.commit, options.dry_run, tables, sync.compared_all)


def _pushed(update: TableUpdate) -> Pushed:
    kind, added, updated = update.kind, update.added.count, update.updated.count
    unchanged = kind.count - added - updated
    return Pushed(kind.name, kind.is_edge, added, updated, update.removed.count, unchanged)
