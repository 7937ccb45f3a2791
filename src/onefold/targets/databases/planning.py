"""Work out what a database lacks, and refuse whatever would harm data that is not onefold's."""

from __future__ import annotations

from dataclasses import replace

from onefold.errors import listing
from onefold.targets.databases.address import TargetError
from onefold.targets.databases.listings import Listings, addressed, mark_of
from onefold.targets.databases.records import Entry
from onefold.targets.databases.target import EMPTY, MARK, Change, Held, Rows, Target, address_of
from onefold.targets.view import Elements


class Planner:
    def __init__(self, target: Target, listings: Listings, owners: dict[str, str]) -> None:
        """`owners` names the other graph, if any, that each table's folded name belongs to."""
        self._target = target
        self._engine = target.engine
        self._listings = listings
        self._owners = owners

    def change(self, kind: Elements, entry: Entry | None, is_wanted: bool) -> Change:
        # Marked rows without a record are onefold's all the same: the record was deleted.
        written = entry.properties if entry else kind.properties
        held = self._target.inspect(kind, written)
        if held is None:
            return self._with_rows(Change(kind, None, EMPTY, list(kind.properties)), False)
        self._refuse_foreign(kind, held, entry)
        change = Change(kind, held, held.tally)
        if is_wanted:
            change = self._with_columns(change, held, written)
        # A column that someone dropped took its values along, whatever the marks say.
        lost_values = any(written.get(n) == kind.properties[n] for n in change.new_columns)
        # So may a push that altered the table, and was cut short.
        lost_values |= bool(entry and not entry.version and self._target.has_tables)
        is_same = (
            entry and kind.version and (entry.version, entry.tally) == (kind.version, held.tally)
        )
        return change if is_same and not lost_values else self._with_rows(change, lost_values)

    def _refuse_foreign(self, kind: Elements, held: Held, entry: Entry | None) -> None:
        owner = self._owners.get(self._target.limits.fold(kind.name))
        if owner is not None:
            raise TargetError(
                f"{kind.name!r} in the database belongs to the graph {owner!r}; "
                "push to another database, rename the type, or delete it there"
            )
        if MARK not in held.columns or (not entry and held.others and held.tally == EMPTY):
            raise TargetError(
                f"the database already has {kind.name!r}, which onefold did not write; "
                "push to another database, or rename one of the two"
            )

    def _with_columns(self, change: Change, held: Held, written: dict[str, str]) -> Change:
        kind, fold = change.kind, self._target.limits.fold
        types = {name: self._target.column_type(type) for name, type in kind.properties.items()}
        foreign = {fold(name) for name in held.columns if name not in written}
        if taken := [name for name in types if fold(name) in foreign]:
            raise TargetError(
                f"{kind.name!r} in the database already has {listing(taken)}, "
                "which onefold did not write; rename one of the two"
            )
        new = [name for name in types if held.columns.get(name) != types[name]]
        dropped = [n for n in written if n in held.columns and held.columns[n] != types.get(n)]
        if dropped and held.others and self._target.has_tables:
            raise TargetError(
                f"cannot drop or retype {listing(dropped)} of {kind.name!r}, which has rows that "
                f"onefold did not write; move out the rows where {MARK} is null"
            )
        return replace(change, new_columns=new, dropped_columns=dropped)

    def _with_rows(self, change: Change, resends_all: bool) -> Change:
        kind, held = change.kind, change.held
        wanted, tally = self._listings.of_graph(kind)
        change = replace(change, tally=tally)
        if held is None or (held.tally == EMPTY and not held.others):
            self._target.limits.check_values(self._engine, kind, kind.rows)
            rows = f"(SELECT *, {mark_of(kind)} AS {MARK} FROM {addressed(kind)})"
            return replace(change, added=Rows(rows, tally[0]))
        if held.tally == tally and not resends_all:
            return change
        change = self._compared(change, wanted, self._listing(kind, held, wanted), resends_all)
        if change.removed.count and not kind.is_edge and (ids := self._target.anchored(change)):
            raise TargetError(
                f"the graph no longer has {listing(ids)} of {kind.name!r}, but edges that onefold "
                "did not write are attached there; move or delete those edges, and push again"
            )
        return change

    def _listing(self, kind: Elements, held: Held, wanted: str) -> str:
        """The marked rows that the database holds."""
        if not held.others and (remembered := self._listings.remembered(held.tally)):
            return remembered
        found, address = self._listings.read_back(self._target, kind), ", ".join(address_of(kind))
        unmarked = f"(SELECT * FROM {found} WHERE {MARK} IS NULL)"
        clashes = f"SELECT {kind.ids[0]} FROM {unmarked} SEMI JOIN {wanted} USING ({address})"
        if ids := [id for (id,) in self._engine.rows(f"{clashes} LIMIT 5")]:
            raise TargetError(
                f"{kind.name!r} in the database already has {listing(ids)}, "
                "which onefold did not write; move those out, and push again"
            )
        # Two pushes at once can double an edge. Both copies then match nothing, and are replaced.
        mark = f"CASE WHEN count(*) = 1 THEN min({MARK}) ELSE -1 END AS {MARK}"
        return self._engine.table(
            "held", f"SELECT {address}, {mark} FROM {found} WHERE {MARK} IS NOT NULL GROUP BY ALL"
        )

    def _compared(self, change: Change, wanted: str, held: str, resends_all: bool) -> Change:
        engine, kind, address = self._engine, change.kind, ", ".join(address_of(change.kind))

        def only_in(one: str, other: str) -> str:
            rows = one if resends_all else f"{one} AS one ANTI JOIN {other} AS other USING ({MARK})"
            return engine.table("differing", f"SELECT * FROM {rows}")

        def rows(query: str) -> Rows:
            return Rows(f"({query})", engine.count(f"({query})"))

        stale, fresh = only_in(held, wanted), only_in(wanted, held)
        sent = engine.table(
            "sent", f"SELECT * FROM {addressed(kind)} JOIN {fresh} USING ({address})"
        )
        self._target.limits.check_values(engine, kind, sent)
        single = f"(SELECT * FROM {stale} WHERE {MARK} >= 0) AS single"
        updated = rows(f"SELECT * FROM {sent} SEMI JOIN {single} USING ({address})")
        return replace(
            change,
            removed=rows(f"SELECT * FROM {stale} ANTI JOIN {updated.relation} USING ({address})"),
            updated=updated,
            added=rows(f"SELECT * FROM {sent} ANTI JOIN {single} USING ({address})"),
        )
