"""Compare the graph's marks with a database's: all of them, or those at some addresses."""

from __future__ import annotations

from dataclasses import replace

from onefold.engine import Engine
from onefold.engine.sql import parquet
from onefold.errors import listing
from onefold.targets.databases.address import TargetError
from onefold.targets.databases.marks import MARK, Tally, address_of, as_tally, marked, tally_of
from onefold.targets.databases.target import Shipment, Target, Update
from onefold.targets.view import Elements


def wanted_marks(engine: Engine, kind: Elements, rows: str) -> str:
    """The address and the mark of each addressed row."""
    address = ", ".join(address_of(kind))
    return _kept(engine, f"SELECT {address}, {MARK} FROM {marked(kind, rows)}")


def held_marks(target: Target, kind: Elements, among: str | None = None) -> str:
    """The address and the mark of each row in the database, or of those at some addresses."""
    query = f"SELECT * FROM {target.listing(kind, among)}"
    if among:
        query += f" SEMI JOIN {among} USING ({', '.join(address_of(kind))})"
    return _kept(target.engine, query)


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
    engine: Engine, update: Update, rows: str, wanted: str, held: str, resends_all: bool = False
) -> Update:
    """What turns the `held` marks into the `wanted` ones, those of the addressed `rows`."""
    address = ", ".join(address_of(update.kind))
    if not resends_all:
        doubtful = _doubtful_addresses(engine, update.kind, wanted, held)
        wanted = f"(SELECT * FROM {wanted} SEMI JOIN {doubtful} USING ({address}))"
        held = f"(SELECT * FROM {held} SEMI JOIN {doubtful} USING ({address}))"
    # Two pushes at once can double an edge. Both copies are then removed, and it is added again.
    differing = engine.table(
        "differing",
        f"""
        WITH ours AS (
            SELECT {address}, min({MARK}) AS _held, count(*) AS _copies
            FROM {held}
            WHERE {MARK} IS NOT NULL
            GROUP BY {address}
        )
        SELECT {address}, {MARK}, _held, _copies
        FROM {wanted} FULL JOIN ours USING ({address})
        WHERE {MARK} IS DISTINCT FROM _held OR _copies > 1 OR {resends_all}""",
    )
    fresh = f"(SELECT * FROM {differing} WHERE {MARK} IS NOT NULL)"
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


def _doubtful_addresses(engine: Engine, kind: Elements, wanted: str, held: str) -> str:
    """Where a mark is not once on each side. Numbers are far cheaper to join than ids."""
    address = ", ".join(address_of(kind))
    odd = engine.table(
        "odd",
        f"""
        WITH sides AS (
            SELECT {MARK}, 1 AS side FROM {wanted}
            UNION ALL
            SELECT {MARK}, -1 AS side FROM {held}
        )
        SELECT {MARK} FROM sides GROUP BY {MARK} HAVING sum(side) <> 0""",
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
