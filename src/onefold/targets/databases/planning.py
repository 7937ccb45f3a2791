"""Work out what a database lacks, and refuse whatever would harm data that is not onefold's."""

from __future__ import annotations

from dataclasses import replace

from onefold.errors import listing
from onefold.targets.databases.address import TargetError
from onefold.targets.databases.comparing import (
    edited_marks,
    held_marks,
    refuse_taken_addresses,
    tallied,
    wanted_marks,
    with_shipments,
)
from onefold.targets.databases.marks import EMPTY, MARK, address_of, addressed, marked
from onefold.targets.databases.receipts import ReceiptLine
from onefold.targets.databases.target import Held, Shipment, TableUpdate, Target
from onefold.targets.view import Elements


def plan_from_feed(
    target: Target, kind: Elements, line: ReceiptLine, changes: Elements
) -> TableUpdate | None:
    """Compare only the rows that changed since the receipt.

    Gives None if the database is found not to be as its receipt says.
    """
    engine = target.engine
    if not _is_as_left(target, kind, line):
        return None
    update = TableUpdate(kind, Held({}, line.tally), line.tally)
    if line.version == kind.version:
        return update
    changed = addressed(kind, changes.rows)
    among = f"(SELECT DISTINCT {', '.join(address_of(kind))} FROM {changed})"
    rows = f"(SELECT * FROM {changed} WHERE _change <> 'removed')"
    wanted, held = wanted_marks(engine, kind, rows), held_marks(target, kind, among)
    coming, going = tallied(engine, wanted), tallied(engine, held)
    tally = tuple(was + new - old for was, new, old in zip(line.tally, coming, going, strict=True))
    if tally[0] != kind.count:
        return None
    refuse_taken_addresses(engine, kind, wanted, held)
    update = replace(update, tally=tally, among=among, tally_among=coming)
    return with_shipments(engine, update, rows, wanted, held)


def _is_as_left(target: Target, kind: Elements, line: ReceiptLine) -> bool:
    """All that can be told without a scan."""
    if (line.properties, line.identity) != (kind.properties, kind.identity):
        return False
    types = {name: target.column_type(type) for name, type in kind.properties.items()}
    columns = target.columns(kind) or {}
    if MARK not in columns or not columns.items() >= types.items():
        return False
    return line.tally != EMPTY and target.may_hold(kind, line.tally[0])


def plan_by_comparing(
    target: Target,
    kind: Elements,
    line: ReceiptLine | None,
    is_wanted: bool,
    owner: str | None,
    verify: bool,
) -> TableUpdate:
    """Compare the marks of all rows, and to `verify`, their values too.

    `owner` is the other graph, if any, that has claimed the table's name.
    """
    # Marked rows without a receipt are onefold's all the same: the receipt was deleted.
    written = line.properties if line else kind.properties
    held = target.inspect(kind, written)
    if held is None:
        return _with_all_rows(TableUpdate(kind, None, new_columns=list(kind.properties)))
    _refuse_foreign(kind, held, line, owner)
    update = TableUpdate(kind, held, held.tally)
    if is_wanted:
        update = _with_columns(target, update, held, written)
    if held.tally == EMPTY and not held.others:
        return _with_all_rows(update)
    # A column that someone dropped took its values along, whatever the marks say.
    lost_values = any(written.get(name) == kind.properties[name] for name in update.new_columns)
    # So may a push that altered the table, and was cut short.
    lost_values |= bool(line and not line.version and target.has_tables)
    is_same = line and kind.version and (line.version, line.tally) == (kind.version, held.tally)
    if is_same and not lost_values and not verify:
        return update
    return _with_differing_rows(target, update, lost_values, verify)


def _refuse_foreign(
    kind: Elements, held: Held, line: ReceiptLine | None, owner: str | None
) -> None:
    if owner is not None:
        raise TargetError(
            f"{kind.name!r} in the database belongs to the graph {owner!r}; "
            "push to another database, rename the type, or delete it there"
        )
    if MARK not in held.columns or (not line and held.others and held.tally == EMPTY):
        raise TargetError(
            f"the database already has {kind.name!r}, which onefold did not write; "
            "push to another database, or rename one of the two"
        )


def _with_columns(
    target: Target, update: TableUpdate, held: Held, written: dict[str, str]
) -> TableUpdate:
    kind, fold = update.kind, target.limits.fold
    types = {name: target.column_type(type) for name, type in kind.properties.items()}
    foreign = {fold(name) for name in held.columns if name not in written}
    if taken := [name for name in types if fold(name) in foreign]:
        raise TargetError(
            f"{kind.name!r} in the database already has {listing(taken)}, "
            "which onefold did not write; rename one of the two"
        )
    new = [name for name in types if held.columns.get(name) != types[name]]
    dropped = [n for n in written if n in held.columns and held.columns[n] != types.get(n)]
    if dropped and held.others and target.has_tables:
        raise TargetError(
            f"cannot drop or retype {listing(dropped)} of {kind.name!r}, which has rows that "
            f"onefold did not write; move out the rows where {MARK} is null"
        )
    return replace(update, new_columns=new, dropped_columns=dropped)


def _with_all_rows(update: TableUpdate) -> TableUpdate:
    kind = update.kind
    rows = (
        f"(SELECT *, CAST(NULL AS BIGINT) AS _held FROM {marked(kind, addressed(kind, kind.rows))})"
    )
    return replace(update, tally=None if kind.count else EMPTY, added=Shipment(rows, kind.count))


def _with_differing_rows(
    target: Target, update: TableUpdate, resends_all: bool, verify: bool
) -> TableUpdate:
    engine, kind = target.engine, update.kind
    rows = addressed(kind, kind.rows)
    wanted = wanted_marks(engine, kind, rows, is_whole=verify)
    tally = tallied(engine, wanted)
    if tally == update.tally and not (resends_all or verify):
        return update
    held = wanted if tally == update.tally else held_marks(target, kind)
    refuse_taken_addresses(engine, kind, wanted, held)
    resent = None
    if resends_all:
        resent = wanted
    elif verify:
        resent = edited_marks(target, update, wanted, held)
    return with_shipments(engine, replace(update, tally=tally), rows, wanted, held, resent)


def refuse_unfit(target: Target, update: TableUpdate, is_dry: bool) -> None:
    """Whatever would stop the update is found before anything is written."""
    kind = update.kind
    target.refuse_obstacles(update)
    if is_dry or not target.refuses_by_itself:
        for rows in (update.updated, update.added):
            if rows.count:
                target.limits.check_values(target.engine, kind, rows.relation)
    if update.removed.count and not kind.is_edge and (ids := target.anchored(update)):
        raise TargetError(
            f"the graph no longer has {listing(ids)} of {kind.name!r}, but edges or rows that "
            "onefold did not write are attached there; move or delete those, and push again"
        )
