"""The statements that FalkorDB and Neo4j share: labels, relationship types and batches of rows."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from onefold.engine.sql import column, literal
from onefold.targets.databases.target import (
    MARK,
    Change,
    Held,
    Rows,
    Target,
    address_of,
    as_tally,
    tally_of,
)
from onefold.targets.view import Elements

if TYPE_CHECKING:
    import pyarrow as pa

Cells = Sequence[tuple[str, str]]
"""SQL for each value of a row, and its type."""

RESERVED = ("_id", "_key", MARK)
BATCH_ROWS = 10_000
_BATCH_BYTES = 8 * 2**20


def quoted(name: str) -> str:
    """A label or a property under the user's own name."""
    return "`" + name.replace("`", "``") + "`"


class CypherTarget(Target):
    """Each batch is a transaction of its own, and carries the marks of its rows."""

    has_tables = False

    @abstractmethod
    def read(self, statement: str) -> Iterable[Sequence[Any]]:
        """The rows of a query."""

    @abstractmethod
    def send(self, statement: str, cells: Cells, relation: str) -> list[Sequence[Any]]:
        """Run a statement for each batch of a relation's `$rows`, and gather what it returns."""

    @abstractmethod
    def constrain(self, label: str) -> None:
        """Make a label's `_id` unique and indexed, if it is not yet."""

    def settings(self, assignments: list[str]) -> str:
        """What follows SET."""
        return ", ".join(assignments)

    def batches(self, query: str) -> Iterator[pa.RecordBatch]:
        for batch in self.engine.batches(query, BATCH_ROWS):
            size = max(1, min(BATCH_ROWS, len(batch) * _BATCH_BYTES // max(1, batch.nbytes)))
            yield from (batch.slice(start, size) for start in range(0, len(batch), size))

    def records(self) -> dict[str, str]:
        return {row[0]: row[1] for row in self.read(f"MATCH (e:{MARK}) RETURN e.graph, e.record")}

    def record(self, graph: str, commit: str | None, text: str) -> None:
        self.send(
            f"UNWIND $rows AS row MERGE (e:{MARK} {{graph: row[0]}})"
            " SET e.commit = row[1], e.record = row[2]",
            [(literal(value), "VARCHAR") for value in (graph, commit, text)],
            "(SELECT 1)",
        )

    def column_type(self, engine_type: str) -> str:
        return ""

    def inspect(self, kind: Elements, written: Collection[str]) -> Held | None:
        new = [name for name in kind.properties if name not in written]
        tally = tally_of(f"e.{MARK}").split(", ")
        uses = (f"count(CASE WHEN e.{MARK} IS NOT NULL THEN e.{quoted(n)} END)" for n in new)
        figures = (f"{x} AS n{place}" for place, x in enumerate(["count(e)", *tally, *uses]))
        rows = list(self.read(f"MATCH {pattern(kind)} RETURN {', '.join(figures)}"))
        if not rows or not (row := rows[0])[0]:
            return None
        used = (name for name, count in zip(new, row[4:], strict=True) if count)
        return Held(dict.fromkeys([MARK, *written, *used], ""), as_tally(row[1:4]), row[0] - row[1])

    def listing(self, kind: Elements) -> Iterable[Sequence[Any]]:
        return self.read(f"MATCH {pattern(kind)} RETURN {listed(kind)}")

    def anchored(self, change: Change) -> list[str]:
        clause = f"WITH e MATCH (e)-[other]-() WHERE other.{MARK} IS NULL RETURN DISTINCT e._id"
        return [row[0] for row in self._each(change.kind, change.removed, f"{clause} LIMIT 5")]

    def prepare(self, change: Change) -> None:
        if not change.kind.is_edge:
            self.constrain(change.kind.label)

    def remove(self, change: Change) -> None:
        self._each(change.kind, change.removed, "DELETE e")

    def update(self, change: Change) -> None:
        kind = change.kind
        values = _values(kind) | dict.fromkeys(map(quoted, change.dropped_columns), "null")
        settings = self.settings([f"e.{name} = {value}" for name, value in values.items()])
        statement = f"UNWIND $rows AS row {_finding(kind)} SET {settings}"
        self.send(statement, _cells(kind, kind.properties), change.updated.relation)

    def add(self, change: Change) -> None:
        kind = change.kind
        values = ", ".join(f"{name}: {value}" for name, value in _values(kind).items())
        if kind.is_edge:
            clauses = (
                f"{_ends(kind)} CREATE (a)-[:{quoted(kind.label)} {{_key: row[2], {values}}}]->(b)"
            )
        else:
            clauses = f"CREATE (:{quoted(kind.label)} {{_id: row[0], {values}}})"
        statement = f"UNWIND $rows AS row {clauses}"
        self.send(statement, _cells(kind, kind.properties), change.added.relation)

    def discard(self, kind: Elements) -> bool:
        return True

    def _each(self, kind: Elements, rows: Rows, clauses: str) -> list[Sequence[Any]]:
        statement = f"UNWIND $rows AS row {_finding(kind)} {clauses}"
        return self.send(statement, _cells(kind, ()), rows.relation)


def pattern(kind: Elements) -> str:
    """Binds `e` to each element, and `a` and `b` to an edge's ends."""
    if kind.target is None:
        return f"(e:{quoted(kind.label)})"
    return f"(a:{quoted(kind.source)})-[e:{quoted(kind.label)}]->(b:{quoted(kind.target)})"


def listed(kind: Elements) -> str:
    return f"a._id, b._id, e._key, e.{MARK}" if kind.is_edge else f"e._id, e.{MARK}"


def _cells(kind: Elements, properties: Collection[str]) -> Cells:
    address = [(name, "VARCHAR") for name in address_of(kind)]
    return [*address, (MARK, "BIGINT"), *((column(n), kind.properties[n]) for n in properties)]


def _values(kind: Elements) -> dict[str, str]:
    """Where the mark and each property are in a row."""
    names = [MARK, *map(quoted, kind.properties)]
    return {name: f"row[{place}]" for place, name in enumerate(names, len(address_of(kind)))}


def _ends(kind: Elements) -> str:
    assert kind.target is not None
    return (
        f"MATCH (a:{quoted(kind.source)} {{_id: row[0]}}) WITH row, a"
        f" MATCH (b:{quoted(kind.target)} {{_id: row[1]}})"
    )


def _finding(kind: Elements) -> str:
    """Clauses that bind `e` to the marked element at a row's address."""
    if not kind.is_edge:
        return f"MATCH (e:{quoted(kind.label)} {{_id: row[0]}}) WHERE e.{MARK} IS NOT NULL"
    return (
        f"{_ends(kind)} WITH row, a, b MATCH (a)-[e:{quoted(kind.label)}]->(b)"
        f" WHERE e._key = row[2] AND e.{MARK} IS NOT NULL"
    )
