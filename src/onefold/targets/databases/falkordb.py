"""FalkorDB: batches whose text the engine writes, so that Python handles no single value."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from onefold.engine import Engine
from onefold.engine.sql import case
from onefold.errors import require
from onefold.targets.databases.address import Address, TargetError
from onefold.targets.databases.cypher import (
    BATCH_ROWS,
    RESERVED,
    Cells,
    CypherTarget,
    listed,
    pattern,
    quoted,
)
from onefold.targets.databases.target import Target
from onefold.targets.limits import GAP_IN_LIST, NUL_IN_TEXT, PAST_INT64, Limits
from onefold.targets.text import backslash_quoted, is_list, item_type, joined, text_of
from onefold.targets.view import Elements, GraphView

falkordb = require("falkordb", "falkordb")
redis = require("redis", "falkordb")

_CONNECT_SECONDS = 15


@contextmanager
def opened(address: Address, view: GraphView, read_only: bool) -> Iterator[Target]:
    # The driver meets an unknown option in the URI with a TypeError.
    with address.reporting(redis.RedisError, ValueError, TypeError):
        scheme = "rediss" if address.parts.scheme in ("falkors", "rediss") else "redis"
        client = falkordb.FalkorDB.from_url(
            address.parts._replace(scheme=scheme, path="").geturl(),
            socket_connect_timeout=_CONNECT_SECONDS,
            socket_timeout=None,
            retry=redis.retry.Retry(redis.backoff.NoBackoff(), 0),  # a batch must not run twice
        )
        with closing(client):
            yield FalkorTarget(view.engine, client, address.database or "onefold")


class FalkorTarget(CypherTarget):
    limits = Limits(
        "FalkorDB",
        names={
            "it has a backtick or the character NUL": lambda name: {"`", "\0"} & set(name),
            "it is longer than 512 bytes": lambda name: len(name.encode()) > 512,
        },
        reserved=RESERVED,
        values=(NUL_IN_TEXT, GAP_IN_LIST, PAST_INT64, ("DOUBLE", "isnan({})", "NaN")),
        # Its index cannot find such an id, and under a unique constraint the server crashes.
        ids={
            "an id of more than 4,096 bytes": "strlen(_id) > 4096",
            "an id with the character U+0001": "contains(_id, chr(1))",
            "an empty or padded id": r"regexp_matches(_id, '^$|^[\t-\r ]|[\t-\r ]$')",
        },
    )

    def __init__(self, engine: Engine, client: Any, name: str) -> None:
        super().__init__(engine)
        self._graph = client.select_graph(name)
        self._exists = bool(client.connection.exists(name))

    def read(self, statement: str) -> Iterable[Sequence[Any]]:
        # Reading a graph that is not there is an error, and a plain query would create it.
        # FalkorDB's Docker image stops a read after a second, unless that names its own timeout.
        return self._graph.ro_query(statement, timeout=0).result_set if self._exists else []

    def ask(self, query: str, cells: Cells, relation: str) -> Iterator[Sequence[Any]]:
        for rows in self._parameters(cells, relation):
            yield from self.read(f"{rows} {query}")

    def send(self, statement: str, cells: Cells, relation: str, undo: str | None = None) -> None:
        for rows in self._parameters(cells, relation):
            self._graph.query(f"{rows} {statement}", timeout=0)
            self._exists = True

    def _parameters(self, cells: Cells, relation: str) -> Iterator[str]:
        values = ", ".join(f"coalesce({_literal(*cell)}, 'null')" for cell in cells)
        for batch in self.batches(f"SELECT concat_ws(',', {values}) FROM {relation}"):
            yield f"CYPHER rows=[[{'],['.join(batch.column(0).to_pylist())}]]"

    def whole_listing(self, kind: Elements) -> str:
        return self.as_listing(kind, self._listed_in_pages(kind))

    def _listed_in_pages(self, kind: Elements) -> Iterator[Sequence[Any]]:
        # A server may cut a long result short, so each page comes as one row.
        start = "a" if kind.is_edge else "e"
        nodes = f"MATCH ({start}:{quoted(kind.source)})"
        ((first, last),) = self.read(f"{nodes} RETURN min(id({start})), max(id({start}))")
        for low in range(first, last + 1, BATCH_ROWS):
            page = f"{nodes} WHERE id({start}) >= {low} AND id({start}) < {low + BATCH_ROWS}"
            elements = f"WITH a MATCH {pattern(kind)}" if kind.is_edge else ""
            ((rows,),) = self.read(f"{page} {elements} RETURN collect([{listed(kind)}])")
            yield from rows

    def settings(self, assignments: list[str]) -> str:
        # FalkorDB 4.16 removes the wrong properties when one SET removes several.
        return " WITH e, row SET ".join(assignments)

    def constrain(self, label: str) -> None:
        if self._status("indexes", label) is None:
            self._graph.query(f"CREATE INDEX FOR (e:{quoted(label)}) ON (e._id)")
        self._wait_for("indexes", label)
        if label.isascii() and label.isidentifier():  # it constrains no other label
            if self._status("constraints", label) is None:
                rule = ("UNIQUE", "NODE", label, "PROPERTIES", 1, "_id")
                self._graph.execute_command("GRAPH.CONSTRAINT", "CREATE", self._graph.name, *rule)
            self._wait_for("constraints", label)

    def _status(self, what: str, label: str) -> str | None:
        found = self.read(
            f"CALL db.{what}() YIELD label, properties, entitytype, status"
            " WHERE entitytype = 'NODE' AND '_id' IN properties RETURN label, status"
        )
        return next((row[1] for row in found if row[0] == label), None)

    def _wait_for(self, what: str, label: str) -> None:
        """They are built in the background."""
        while (status := self._status(what, label)) != "OPERATIONAL":
            if status in (None, "FAILED"):
                raise TargetError(
                    f"FalkorDB cannot make the _id of {label!r} unique; delete the nodes that "
                    "repeat one, drop the failed constraint, and push again"
                )
            time.sleep(0.01)


def _literal(value: str, engine_type: str) -> str:
    """SQL for a value's Cypher. Times go as text, since FalkorDB's own end at the second."""
    if is_list(engine_type):
        return f"'[' || {joined(value, lambda x: _literal(x, item_type(engine_type)))} || ']'"
    text = text_of(value, engine_type)
    if engine_type == "DOUBLE":
        return case([(f"isinf({value})", f"replace({text}, 'inf', '1e999')")], text)
    return text if engine_type in ("BIGINT", "UBIGINT", "BOOLEAN") else backslash_quoted(text)
