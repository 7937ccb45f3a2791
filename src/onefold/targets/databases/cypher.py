"""The statements that FalkorDB and Neo4j share: labels, relationship types and batches of rows."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from onefold.engine.sql import column, literal
from onefold.targets.databases.marks import MARK, address_of, as_tally, tally_of
from onefold.targets.databases.target import Held, TableUpdate, Target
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


def is_same(one: str, other: str) -> str:
    """The condition that two values are equal, or both missing."""
    return f"coalesce({one} = {other}, {one} IS NULL AND {other} IS NULL)"


class CypherTarget(Target):
    """Each batch is a transaction of its own, and carries the marks of its rows."""

    has_tables = False

    @abstractmethod
    def read(self, statement: str) -> Iterable[Sequence[Any]]:
        """The rows of a query."""

    @abstractmethod
    def ask(self, query: str, cells: Cells, relation: str) -> Iterable[Sequence[Any]]:
        """The rows of a query that runs for each batch of a relation's `$rows`."""

    @abstractmethod
    def send(self, statement: str, cells: Cells, relation: str, undo: str | None = None) -> None:
        """Run a statement for each such batch. If `undo` is given, a repeat must follow that."""

    @abstractmethod
    def whole_listing(self, kind: Elements) -> str: ...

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

    def receipts(self) -> Iterable[Sequence[Any]]:
        return self.read(f"MATCH (e:{MARK}) RETURN e.graph, e.commit, e.record")

    def keep_receipt(self, graph: str, commit: str | None, text: str) -> None:
        self.send(
            f"UNWIND $rows AS row MERGE (e:{MARK} {{graph: row[0]}})"
            " SET e.commit = row[1], e.record = row[2]",
            [(literal(value), "VARCHAR") for value in (graph, commit, text)],
            "(SELECT 1)",
        )

    def column_type(self, engine_type: str) -> str:
        return ""

    def columns(self, kind: Elements) -> dict[str, str]:
        return dict.fromkeys([MARK, *kind.properties], "")

    def may_hold(self, kind: Elements, count: int) -> bool:
        rows = self.read(counting(kind, kind.label))
        return any(found >= count for (found,) in rows)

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

    def listing(self, kind: Elements, among: str | None) -> str:
        if among is None:
            return self.whole_listing(kind)
        ends = f"(SELECT DISTINCT {', '.join(kind.ids)} FROM {among})"
        query = f"UNWIND $rows AS row {_at_ids(kind)} RETURN collect([{listed(kind)}])"
        batches = self.ask(query, [(name, "VARCHAR") for name in kind.ids], ends)
        return self.as_listing(kind, (row for (rows,) in batches for row in rows))

    def edited(self, kind: Elements, rows: str) -> str:
        same = " AND ".join(is_same(f"e.{name}", value) for name, value in _values(kind).items())
        found = f"row[..{len(address_of(kind)) + 1}]"
        query = f"{_finding(kind)} WITH e, row WHERE NOT ({same}) RETURN collect({found})"
        batches = self.ask(query, _cells(kind), _by_ends(kind, rows))
        return self.as_listing(kind, (row for (rows,) in batches for row in rows))

    def anchored(self, update: TableUpdate) -> list[str]:
        query = (
            f"{_finding(update.kind)} WITH e MATCH (e)-[other]-() WHERE other.{MARK} IS NULL"
            " RETURN DISTINCT e._id LIMIT 5"
        )
        return [id for (id,) in self.ask(query, _addresses(update.kind), update.removed.relation)]

    def prepare(self, update: TableUpdate) -> None:
        if not update.kind.is_edge:
            self.constrain(update.kind.label)

    def remove(self, update: TableUpdate) -> None:
        kind = update.kind
        self.send(
            f"{_finding(kind)} DELETE e", _addresses(kind), _by_ends(kind, update.removed.relation)
        )

    def rewrite(self, update: TableUpdate) -> None:
        kind = update.kind
        values = _values(kind) | dict.fromkeys(map(quoted, update.dropped_columns), "null")
        settings = self.settings([f"e.{name} = {value}" for name, value in values.items()])
        self.send(
            f"{_finding(kind)} SET {settings}",
            _cells(kind),
            _by_ends(kind, update.updated.relation),
        )

    def add(self, update: TableUpdate) -> None:
        kind = update.kind
        values = ", ".join(f"{name}: {value}" for name, value in _values(kind).items())
        if kind.is_edge:
            clauses = (
                f"{_ends(kind)} CREATE (a)-[:{quoted(kind.label)} {{_key: row[2], {values}}}]->(b)"
            )
        else:
            clauses = f"CREATE (:{quoted(kind.label)} {{_id: row[0], {values}}})"
        statement = f"UNWIND $rows AS row {clauses}"
        self.send(statement, _cells(kind), update.added.relation, f"{_finding(kind)} DELETE e")

    def discard(self, kind: Elements) -> bool:
        return True


def pattern(kind: Elements) -> str:
    """Binds `e` to each element, and `a` and `b` to an edge's ends."""
    if kind.target is None:
        return f"(e:{quoted(kind.label)})"
    return f"(a:{quoted(kind.source)})-[e:{quoted(kind.label)}]->(b:{quoted(kind.target)})"


def counting(kind: Elements, label: str) -> str:
    """A query that a database answers from its statistics, since it names no edge's ends."""
    elements = f"()-[e:{quoted(label)}]->()" if kind.is_edge else f"(e:{quoted(label)})"
    return f"MATCH {elements} RETURN count(e)"


def listed(kind: Elements) -> str:
    return f"a._id, b._id, e._key, e.{MARK}" if kind.is_edge else f"e._id, e.{MARK}"


def _addresses(kind: Elements) -> Cells:
    return [(name, "VARCHAR") for name in address_of(kind)]


def _cells(kind: Elements) -> Cells:
    properties = ((column(name), type) for name, type in kind.properties.items())
    return [*_addresses(kind), (MARK, "BIGINT"), *properties]


def _by_ends(kind: Elements, rows: str) -> str:
    """Parallel edges go in one batch, so that those in the database are read once."""
    return f"(SELECT * FROM {rows} ORDER BY {', '.join(kind.ids)})"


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


def _at_ids(kind: Elements) -> str:
    """Clauses that bind `e` to the vertex with a row's id, or to each edge between its ends."""
    if kind.is_edge:
        return f"{_ends(kind)} WITH a, b MATCH (a)-[e:{quoted(kind.label)}]->(b)"
    return f"MATCH (e:{quoted(kind.label)} {{_id: row[0]}})"


def _finding(kind: Elements) -> str:
    """Clauses that bind each `row`, and `e` to the marked element at its address."""
    is_marked = f"WHERE e.{MARK} IS NOT NULL"
    if not kind.is_edge:
        return f"UNWIND $rows AS row {_at_ids(kind)} {is_marked}"
    # Cypher has no join, and a search for each row would read all its parallel edges.
    # So the edges between the batch's ends are read once, and grouped with the rows by address.
    return f"""
        UNWIND $rows AS given WITH DISTINCT [given[0], given[1]] AS row
        {_at_ids(kind)} {is_marked}
        WITH collect([a._id, b._id, e._key, e, null]) AS held
        UNWIND held + [given IN $rows | [given[0], given[1], given[2], null, given]] AS item
        WITH item[0] AS source, item[1] AS target, item[2] AS key, item[3] AS edge, item[4] AS sent
        WITH source, target, key, collect(edge) AS edges, collect(sent) AS batch
        UNWIND batch AS row UNWIND edges AS e"""
