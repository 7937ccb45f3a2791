"""Make a database match a graph.

Every row carries a digest of itself, so the database is its own account of what it holds. A push
trusts nothing else: whatever an interruption or a user left, the next one sends the difference.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from onefold.errors import counted, listing
from onefold.targets.databases import records
from onefold.targets.databases.address import TargetError
from onefold.targets.databases.listings import Listings
from onefold.targets.databases.planning import Planner
from onefold.targets.databases.records import Entry
from onefold.targets.databases.target import EMPTY, MARK, Change, Target
from onefold.targets.view import GraphView


class Sync:
    """Constructing it works out the `changes`, and writes nothing to the database."""

    def __init__(
        self, view: GraphView, target: Target, listings: Listings, progress: Callable[[str], object]
    ) -> None:
        self._view, self._target, self._listings, self._progress = view, target, listings, progress
        graphs = {graph: records.from_text(text) for graph, text in target.records().items()}
        self._before = graphs.pop(view.name, {})
        self._others = graphs
        wanted = {(e.source, e.target, e.relation) for e in view.elements}
        self._gone = {
            name: entry
            for name, entry in self._before.items()
            if (entry.source, entry.target, entry.relation) not in wanted
        }
        kinds = [*view.elements, *(entry.emptied for entry in self._gone.values())]
        kinds.sort(key=lambda kind: kind.is_edge)
        target.limits.check_names(kinds)
        if any(target.limits.fold(kind.name) == MARK for kind in kinds):
            raise TargetError(f"the name {MARK!r} is reserved; rename the type in the manifest")
        owners = {target.limits.fold(name): graph for graph in graphs for name in graphs[graph]}
        planner = Planner(target, listings, owners)
        self.changes: list[Change] = []
        for kind in kinds:
            progress(f"Comparing {kind.name}")
            entry, is_wanted = self._before.get(kind.name), kind.name not in self._gone
            self.changes.append(planner.change(kind, entry, is_wanted))
        self._refuse_stranger()

    def _refuse_stranger(self) -> None:
        """Graphs without a name can be told apart only by having no type in common."""
        emptied = [c.kind.name for c in self.changes if c.removed.count]
        if not self._view.name and emptied and len(self._gone) == len(self._before):
            raise TargetError(
                f"the database holds another graph without a name, with {listing(emptied)}; "
                "give this one a schema.metadata.name, or push to another database"
            )

    def apply(self) -> None:
        target, changes = self._target, self.changes
        wanted = [change for change in changes if change.kind.name not in self._gone]
        self._release_claims()
        self._record(None, [*map(self._unfinished, wanted), *self._gone.values()])
        for change in wanted:
            target.prepare(change)
        for change in reversed(changes):  # edges go before their vertices, and come after them
            self._run(target.remove, change, change.removed.count, "Removing")
        for change in wanted:
            self._run(target.update, change, change.updated.count, "Updating")
            self._run(target.add, change, change.added.count, "Adding")
            target.finish(change)
        self._verify()
        left = [c for c in reversed(changes) if c.kind.name in self._gone and not self._discard(c)]
        self._record(
            self._view.commit, [*map(_entry, wanted), *(self._gone[c.kind.name] for c in left)]
        )

    def _release_claims(self) -> None:
        """Another graph's table that is no longer there leaves its name to this one."""
        fold = self._target.limits.fold
        taken = {fold(kind.name) for kind in self._view.elements}
        for graph, entries in self._others.items():
            kept = [entry for name, entry in entries.items() if fold(name) not in taken]
            if len(kept) < len(entries):
                self._target.record(graph, None, records.to_text(kept))

    def _run(self, step: Callable[[Change], None], change: Change, count: int, verb: str) -> None:
        if count:
            self._progress(f"{verb} {counted(count, 'row')} of {change.kind.name}")
            step(change)

    def _verify(self) -> None:
        for change in filter(lambda change: change.moves_rows, self.changes):
            held = self._target.inspect(change.kind, change.kind.properties)
            if (held.tally if held else EMPTY) != change.tally:
                self._listings.keep_only(())  # in case one of them misled
                raise TargetError(
                    f"{change.kind.name!r} in the database is not what was sent; if something "
                    "else is writing to it, wait for that to end, and push again"
                )

    def _discard(self, change: Change) -> bool:
        """Drop a table that the graph no longer has, unless it holds something of others."""
        if not (held := change.held):
            return True
        ours = {MARK, *self._gone[change.kind.name].properties}
        return not held.others and held.columns.keys() <= ours and self._target.discard(change.kind)

    def _unfinished(self, change: Change) -> Entry:
        """Until a push ends, rows may have the properties of this push and of those before."""
        earlier = self._before.get(change.kind.name)
        properties = (earlier.properties if earlier else {}) | change.kind.properties
        return replace(_entry(change), properties=properties, version="")

    def _record(self, commit: str | None, entries: Sequence[Entry]) -> None:
        self._target.record(self._view.name, commit, records.to_text(entries))


def _entry(change: Change) -> Entry:
    kind = change.kind
    return Entry(
        kind.source, kind.target, kind.relation, kind.properties, kind.version, change.tally
    )
