"""Make a database match a graph.

Every row carries a digest of itself, so the database is its own account of what it holds. If its
receipt names a commit of this store, only the rows that changed since are compared. Otherwise all
are: whatever an interruption or a user left, the push sends the difference.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from onefold.errors import counted
from onefold.targets import side_tables
from onefold.targets.databases.address import TargetError
from onefold.targets.databases.comparing import held_marks, tallied
from onefold.targets.databases.marks import EMPTY, MARK, Tally
from onefold.targets.databases.planning import plan_by_comparing, plan_from_feed, refuse_unfit
from onefold.targets.databases.receipts import Receipt, ReceiptLine, read_receipt
from onefold.targets.databases.target import Shipment, TableUpdate, Target
from onefold.targets.view import Elements, GraphView

_OVERTAKEN = "another push ran at the same time; wait for it to end, and push again"


@dataclass(frozen=True)
class PushOptions:
    dry_run: bool
    verify: bool
    accept_losses: bool
    records: bool | None
    progress: Callable[[str], object]


class Sync:
    """Constructing it works out the `updates`, and writes nothing to the database."""

    def __init__(self, view: GraphView, target: Target, options: PushOptions) -> None:
        self._view, self._target, self._options = view, target, options
        self._name = os.urandom(8).hex()
        self._others = _receipts(target)
        self._before = self._others.pop(view.name, Receipt())
        self._owners = {
            target.limits.fold(name): graph
            for graph, receipt in self._others.items()
            for name in receipt.lines
        }
        wanted = [*view.elements, *self._side_tables()]
        keys = {(kind.source, kind.target, kind.relation) for kind in wanted}
        self._gone = {
            name: line
            for name, line in self._before.lines.items()
            if (line.source, line.target, line.relation) not in keys
        }
        kinds = [*wanted, *(line.emptied for line in self._gone.values())]
        kinds.sort(key=lambda kind: kind.is_edge)
        target.limits.check_names(kinds)
        if any(target.limits.fold(kind.name) == MARK for kind in kinds):
            raise TargetError(f"the name {MARK!r} is reserved; rename the type in the manifest")
        commit = self._before.commit
        number = view.history.number_of(commit) if commit and view.history else None
        self._is_own = number is not None or self._before.store == view.store
        self._feed = self._changes_since(number)
        self.by_feed: set[str] = set()
        """The kinds of which only the changed rows were compared."""
        self.updates = [self._plan(kind) for kind in kinds]
        self._refuse_losses()

    def _side_tables(self) -> list[Elements]:
        """Once pushed they are kept current, so that no stale or erased record stays."""
        view, is_asked = self._view, self._options.records
        if is_asked is None:
            is_asked = bool(view.history) and side_tables.RECORDS in self._before.lines
        if not is_asked:
            return []
        if not self._target.holds_records:
            raise TargetError("--records needs PostgreSQL; use 'onefold export --records'")
        self._options.progress("Listing the records")
        tables = side_tables.records(view), side_tables.retired_ids(view)
        return [side_tables.as_vertices(view, table) for table in tables]

    def _changes_since(self, number: int | None) -> dict[str, Elements]:
        """The changed rows of each kind, by its name, if the feed has them."""
        if self._options.verify or number is None or not self._view.past.has_changes_since(number):
            return {}
        return {kind.name: kind for kind in self._view.past.changes_since(number)}

    def _plan(self, kind: Elements) -> TableUpdate:
        self._options.progress(f"Comparing {kind.name}")
        target = self._target
        line, is_wanted = self._before.lines.get(kind.name), kind.name not in self._gone
        update = None
        if line and is_wanted and kind.name in self._feed:
            update = plan_from_feed(target, kind, line, self._feed[kind.name])
        if update:
            self.by_feed.add(kind.name)
        else:
            owner = self._owners.get(target.limits.fold(kind.name))
            update = plan_by_comparing(target, kind, line, is_wanted, owner, self._options.verify)
        refuse_unfit(target, update, self._options.dry_run)
        return update

    def _refuse_losses(self) -> None:
        """Two projects may give their graphs one name, and a new store may be half loaded."""
        if self._is_own or self._options.accept_losses:
            return
        held = sum(update.held.tally[0] for update in self.updates if update.held)
        removed = sum(update.removed.count for update in self.updates)
        if removed > held / 2:
            raise TargetError(
                f"this push would remove {removed:,} of the {counted(held, 'row')} that another "
                f"store pushed as the graph {self._view.name!r}; if these are two graphs, give "
                "each its own schema.metadata.name and types, or its own database; to replace "
                "that graph, add --accept-losses"
            )

    def apply(self) -> None:
        target = self._target
        wanted = [update for update in self.updates if update.kind.name not in self._gone]
        if self._last_push() != self._before.push:
            raise TargetError(_OVERTAKEN)
        self._release_claims()
        self._keep_receipt(None, [*map(self._unfinished, wanted), *self._gone.values()])
        for update in wanted:
            target.prepare(update)
        for update in reversed(self.updates):  # edges go before their vertices, and come after them
            self._run(target.remove, update, update.removed, "Removing")
        for update in wanted:
            self._run(target.rewrite, update, update.updated, "Updating")
            self._run(target.add, update, update.added, "Adding")
            target.finish(update)
        tallies = {update.kind.name: self._confirmed_tally(update) for update in self.updates}
        lines = [_line(update.kind, tallies[update.kind.name]) for update in wanted]
        for update in reversed(self.updates):
            if update.kind.name in self._gone and not self._discard(update):
                lines.append(self._gone[update.kind.name])
        if self._last_push() != self._name:
            self._keep_receipt(None, lines)  # so that the next push compares all
            raise TargetError(_OVERTAKEN)
        self._keep_receipt(self._view.commit, lines)

    def _last_push(self) -> str:
        """Only PostgreSQL and Ladybug keep a second push out."""
        return _receipts(self._target).get(self._view.name, Receipt()).push

    def _release_claims(self) -> None:
        """Another graph's table that is no longer there leaves its name to this one."""
        fold = self._target.limits.fold
        taken = {fold(u.kind.name) for u in self.updates if u.kind.name not in self._gone}
        for graph, receipt in self._others.items():
            kept = {name: line for name, line in receipt.lines.items() if fold(name) not in taken}
            if len(kept) < len(receipt.lines):
                self._target.keep_receipt(graph, None, replace(receipt, lines=kept).text)

    def _run(
        self, step: Callable[[TableUpdate], None], update: TableUpdate, rows: Shipment, verb: str
    ) -> None:
        if rows.count:
            self._options.progress(f"{verb} {counted(rows.count, 'row')} of {update.kind.name}")
            step(update)

    def _confirmed_tally(self, update: TableUpdate) -> Tally:
        """Read back the marks, as far as they were compared."""
        target, kind, expected = self._target, update.kind, update.tally
        if expected and not update.moves_rows:
            return expected
        if expected and update.among:
            found = expected
            marks = held_marks(target, kind, update.among)
            is_right = tallied(target.engine, marks) == update.tally_among
        else:
            held = target.inspect(kind, kind.properties)
            found = held.tally if held else EMPTY
            is_right = found == expected if expected else found[0] == kind.count
        if not is_right:
            raise TargetError(
                f"{kind.name!r} in the database is not what was sent; if something "
                "else is writing to it, wait for that to end, and run push --verify"
            )
        return found

    def _discard(self, update: TableUpdate) -> bool:
        """Drop a table that the graph no longer has, unless it holds something of others."""
        if not (held := update.held):
            return True
        ours = {MARK, *self._gone[update.kind.name].properties}
        return not held.others and held.columns.keys() <= ours and self._target.discard(update.kind)

    def _unfinished(self, update: TableUpdate) -> ReceiptLine:
        """Until a push ends, rows may have the properties of this push and of those before."""
        earlier = self._before.lines.get(update.kind.name)
        properties = (earlier.properties if earlier else {}) | update.kind.properties
        return replace(_line(update.kind, EMPTY), properties=properties, version="")

    def _keep_receipt(self, commit: str | None, lines: Iterable[ReceiptLine]) -> None:
        named = {line.emptied.name: line for line in lines}
        receipt = Receipt(commit, self._view.store, self._name, named)
        self._target.keep_receipt(self._view.name, commit, receipt.text)


def _receipts(target: Target) -> dict[str, Receipt]:
    return {graph: read_receipt(commit, text) for graph, commit, text in target.receipts()}


def _line(kind: Elements, tally: Tally) -> ReceiptLine:
    names = kind.source, kind.target, kind.relation
    return ReceiptLine(*names, kind.properties, kind.version, tally, kind.identity)
