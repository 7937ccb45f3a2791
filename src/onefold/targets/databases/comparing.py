"""Compare the graph's marks with a database's: all of them, or those at some addresses."""

from __future__ import annotations

from dataclasses import replace

from onefold.engine import Engine
from onefold.engine.sql import parquet, union_all
from onefold.errors import listing
from onefold.targets.databases.address import TargetError
from onefold.targets.databases.marks import MARK, Tally, address_of, as_tally, marked, tally_of
from onefold.targets.databases.target import Shipment, TableUpdate, Target
from onefold.targets.view import Elements


def wanted_marks(engine: Engine, kind: Elements, rows: str, is_whole: bool = False) -> str:
    """The address and the mark of each addressed row, and if whole, its properties."""
    columns = "*" if is_whole else f"{', '.join(address_of(kind))}, {MARK}"
    return _kept(engine, f"SELECT {columns} FROM {marked(kind, rows)}")


def held_marks(target: Target, kind: Elements, among: str | None = None) -> str:
    """The address and the mark of each row in the database, or of those at some addresses."""
    query = f"SELECT * FROM {target.listing(kind, among)}"
    if among:
        query += f" SEMI JOIN {among} USING ({', '.join(address_of(kind))})"
    return _kept(target.engine, query)


def edited_marks(target: Target, update: TableUpdate, wanted: str, held: str) -> str | None:
    """The rows in the database that have the right mark, but whose values someone has changed.

    The `wanted` rows must be whole.
    """
    kind = update.kind
    kept = {name: type for name, type in kind.properties.items() if name not in update.new_columns}
    is_held = f"{MARK} IN (SELECT {MARK} FROM {held})"
    sent = f"(SELECT *, {MARK} AS _held FROM {wanted} WHERE {is_held})"
    if not kept or not target.engine.count(sent):
        return None
    return target.edited(replace(kind, properties=kept), sent)


def tallied(engine: Engine, marks: str) -> Tally:
    return as_tally(engine.row(f"SELECT {tally_of(MARK)} FROM {marks}"))


def refuse_taken_addresses(engine: Engine, kind: Elements, wanted: str, held: str) -> None:
    clashes = engine.rows(f"""
        WITH unmarked AS (SELECT * FROM {held} WHERE {MARK} IS NULL)
        SELECT {kind.ids[0]}
        FROM unmarked SEMI JOIN {wanted} USING ({", ".join(address_of(kind))})
        LIMIT 5""")
    if clashes:
        raise TargetError(
            f"{kind.name!r} in the database already has {listing(id for (id,) in clashes)}, "
            "which onefold did not write; move those out, and push again"
        )


def with_shipments(
    engine: Engine,
    update: TableUpdate,
    rows: str,
    wanted: str,
    held: str,
    resent: str | None = None,
) -> TableUpdate:
    """What turns the `held` marks into the `wanted` ones, those of the addressed `rows`.

    The rows with the marks of `resent` are sent even if the database has those.
    """
    address = ", ".join(address_of(update.kind))
    doubtful = _doubtful_addresses(engine, update.kind, wanted, held, resent)
    # Two pushes at once can double an edge. Both copies are then removed, and it is added again.
    differing = engine.table(
        "differing",
        f"""
        WITH
        due AS (SELECT * FROM {wanted} SEMI JOIN {doubtful} USING ({address})),
        found AS (
            SELECT {address}, min({MARK}) AS _held, count(*) AS _copies
            FROM {held} SEMI JOIN {doubtful} USING ({address})
            WHERE {MARK} IS NOT NULL
            GROUP BY {address}
        )
        SELECT {address}, {MARK}, _held, _copies FROM due FULL JOIN found USING ({address})""",
    )
    fresh = f"(SELECT * FROM {differing} WHERE {MARK} IS NOT NULL)"
    if not engine.count(differing):
        return update
    sent = engine.table("sent", f"SELECT * FROM {rows} JOIN {fresh} USING ({address})")

    def shipment(table: str, condition: str) -> Shipment:
        relation = f"(SELECT * FROM {table} WHERE {condition})"
        return Shipment(relation, engine.count(relation))

    return replace(
        update,
        removed=shipment(differing, f"{MARK} IS NULL OR _copies > 1"),
        updated=shipment(sent, "_copies = 1"),
        added=shipment(sent, "_copies IS DISTINCT FROM 1"),
    )


def _doubtful_addresses(
    engine: Engine, kind: Elements, wanted: str, held: str, resent: str | None
) -> str:
    """Where a mark is not once on each side. Numbers are far cheaper to join than ids."""
    address = ", ".join(address_of(kind))
    sides = [(wanted, 1), (held, -1)]
    if resent:
        sides.append((resent, -2))
    weighted = union_all(f"SELECT {MARK}, {weight} AS weight FROM {side}" for side, weight in sides)
    odd = engine.table(
        "odd",
        f"""
        WITH weighted AS ({weighted})
        SELECT {MARK} FROM weighted GROUP BY {MARK} HAVING sum(weight) <> 0""",
    )
    return engine.table(
        "doubtful",
        f"""
        SELECT {address} FROM {wanted} SEMI JOIN {odd} USING ({MARK})
        UNION ALL
        SELECT {address} FROM {held} SEMI JOIN {odd} USING ({MARK})""",
    )


def _kept(engine: Engine, query: str) -> str:
    """In a file, which leaves the memory to the joins."""
    path = engine.scratch / engine.name("marks")
    engine.write(query, path)
    return parquet([path])
