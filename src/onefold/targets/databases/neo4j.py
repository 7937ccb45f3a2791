"""Neo4j, over Bolt."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from onefold.engine import Engine
from onefold.errors import require
from onefold.targets.databases.address import Address
from onefold.targets.databases.cypher import RESERVED, Cells, CypherTarget, quoted
from onefold.targets.databases.target import Target
from onefold.targets.limits import GAP_IN_LIST, PAST_INT64, Limits
from onefold.targets.text import is_list, item_type

neo4j = require("neo4j", "neo4j")

_CONNECT_SECONDS = 15


@contextmanager
def opened(address: Address, engine: Engine, read_only: bool) -> Iterator[Target]:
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
        yield Neo4j(engine, session)


class Neo4j(CypherTarget):
    limits = Limits(
        "Neo4j",
        names={
            "Cypher reads \\u as an escape, even in backticks": lambda name: "\\u" in name,
            "it has the character NUL": lambda name: "\0" in name,
        },
        reserved=RESERVED,
        values=(GAP_IN_LIST, PAST_INT64),
        longest_id=8_164,  # what an index takes
    )

    def __init__(self, engine: Engine, session: Any) -> None:
        super().__init__(engine)
        self._session = session

    def read(self, statement: str) -> Iterator[Sequence[Any]]:
        return map(tuple, self._session.run(statement))

    def send(self, statement: str, cells: Cells, relation: str) -> list[Sequence[Any]]:
        values = ", ".join(_value(*cell) for cell in cells)
        results: list[Sequence[Any]] = []
        for batch in self.batches(f"SELECT {values} FROM {relation}"):
            rows = list(map(list, zip(*(c.to_pylist() for c in batch.columns), strict=True)))
            results += self._session.run(statement, rows=rows).values()
        return results

    def constrain(self, label: str) -> None:
        rule = f"FOR (e:{quoted(label)}) REQUIRE e._id IS UNIQUE"
        self._session.run(f"CREATE CONSTRAINT IF NOT EXISTS {rule}").consume()


def _value(value: str, engine_type: str) -> str:
    """Bolt has no type for these, and text loses nothing."""
    if item_type(engine_type).startswith(("DECIMAL", "UUID", "JSON")):
        return f"CAST({value} AS VARCHAR{'[]' * is_list(engine_type)})"
    return value
