"""Neo4j, over Bolt.

All statements run in managed transactions, which the driver repeats after a deadlock, a lost
connection or a new leader.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from onefold.engine import Engine
from onefold.errors import require
from onefold.targets.databases.address import Address
from onefold.targets.databases.cypher import RESERVED, Cells, CypherTarget, listed, pattern, quoted
from onefold.targets.databases.target import Target
from onefold.targets.limits import GAP_IN_LIST, PAST_INT64, Limits
from onefold.targets.text import item_type, shaped_like
from onefold.targets.view import Elements, GraphView

neo4j = require("neo4j", "neo4j")
pytz = require("pytz", "neo4j")

_CONNECT_SECONDS = 15
_UNIQUE = ("UNIQUENESS", "NODE_PROPERTY_UNIQUENESS", "NODE_KEY")
_FAR_TIMES = tuple(  # the driver takes Python's own dates
    (type, "NOT isfinite({0}) OR year({0}) NOT BETWEEN 1 AND 9999", "a year outside 1 to 9999")
    for type in ("DATE", "TIMESTAMP", "TIMESTAMPTZ")
)


@contextmanager
def opened(address: Address, view: GraphView, read_only: bool) -> Iterator[Target]:
    parts, errors = address.parts, neo4j.exceptions
    with (
        address.reporting(errors.Neo4jError, errors.DriverError, ValueError),
        neo4j.GraphDatabase.driver(
            parts._replace(netloc=parts.netloc.rpartition("@")[2], path="").geturl(),
            auth=parts.username and (unquote(parts.username), unquote(parts.password or "")),
            connection_timeout=_CONNECT_SECONDS,
            notifications_min_severity="OFF",  # a label that is not there yet is no news
        ) as driver,
        driver.session(database=address.database or None) as session,
    ):
        session.run("RETURN 1").consume()  # or a wrong address would be tried for half a minute
        yield Neo4jTarget(view.engine, session)


class Neo4jTarget(CypherTarget):
    limits = Limits(
        "Neo4j",
        names={
            "Cypher reads \\u as an escape, even in backticks": lambda name: "\\u" in name,
            "it has the character NUL": lambda name: "\0" in name,
        },
        reserved=RESERVED,
        values=(GAP_IN_LIST, PAST_INT64, *_FAR_TIMES),
        ids={"an id of more than 8,164 bytes": "strlen(_id) > 8164"},  # what an index takes
    )

    def __init__(self, engine: Engine, session: Any) -> None:
        super().__init__(engine)
        self._session = session

    def read(self, statement: str, **parameters: object) -> list[Sequence[Any]]:
        return list(self._session.execute_read(lambda tx: tx.run(statement, parameters).values()))

    def whole_listing(self, kind: Elements) -> str:
        query = f"MATCH {pattern(kind)} RETURN {listed(kind)}"
        return str(
            self._session.execute_read(lambda tx: self.as_listing(kind, map(tuple, tx.run(query))))
        )

    def ask(self, query: str, cells: Cells, relation: str) -> Iterator[Sequence[Any]]:
        for rows in self._parameters(cells, relation):
            yield from self.read(query, rows=rows)

    def send(self, statement: str, cells: Cells, relation: str, undo: str | None = None) -> None:
        for rows in self._parameters(cells, relation):
            self._write(statement, undo, rows=rows)

    def _write(self, statement: str, undo: str | None = None, **parameters: object) -> None:
        is_repeat = False

        def attempt(transaction: Any) -> None:
            nonlocal is_repeat
            if is_repeat and undo:  # the last one may have committed, and only its answer been lost
                transaction.run(undo, parameters).consume()
            is_repeat = True
            transaction.run(statement, parameters).consume()

        self._session.execute_write(attempt)

    def _parameters(self, cells: Cells, relation: str) -> Iterator[list[list[Any]]]:
        values = ", ".join(_value(*cell) for cell in cells)
        for batch in self.batches(f"SELECT {values} FROM {relation}"):
            yield list(map(list, zip(*map(_python_values, batch.columns), strict=True)))

    def constrain(self, label: str) -> None:
        # Even with IF NOT EXISTS, creating one takes a privilege that a daily job should not need.
        for type, labels, names in self.read(
            "SHOW CONSTRAINTS YIELD type, labelsOrTypes, properties"
        ):
            if (labels, names) == ([label], ["_id"]) and type in _UNIQUE:
                return
        self._write(
            f"CREATE CONSTRAINT IF NOT EXISTS FOR (e:{quoted(label)}) REQUIRE e._id IS UNIQUE"
        )


def _python_values(values: pa.Array) -> list[Any]:
    item = values.type.value_type if pa.types.is_list(values.type) else values.type
    if getattr(item, "tz", None):
        return list(map(_in_drivers_zone, values.to_pylist()))
    return list(values.to_pylist())


def _in_drivers_zone(instants: Any) -> Any:
    """The driver is made for pytz, and can crash Python on the `ZoneInfo` that Arrow gives."""
    if isinstance(instants, list):
        return list(map(_in_drivers_zone, instants))
    return instants and instants.astimezone(pytz.utc)


def _value(value: str, engine_type: str) -> str:
    """Bolt has no type for these, and text loses nothing."""
    if item_type(engine_type).startswith(("DECIMAL", "UUID", "JSON")):
        return f"CAST({value} AS {shaped_like(engine_type, 'VARCHAR')})"
    return value
