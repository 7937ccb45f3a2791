"""What the tables of all databases have in common."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from onefold.engine import Engine
from onefold.engine.sql import identifier
from onefold.errors import SourceError, nearest, unknown
from onefold.sources.names import matching
from onefold.sources.reader import Reader, Source, refusal


class ForeignKey(msgspec.Struct, frozen=True):
    columns: tuple[str, ...]
    table: str
    target_columns: tuple[str, ...]


class DeclaredKeys(msgspec.Struct, frozen=True):
    """A table, here and in a foreign key, is a mark that is the same however it was named."""

    table: str | None = None
    primary: tuple[str, ...] = ()
    foreign: tuple[ForeignKey, ...] = ()


class TableState(msgspec.Struct, frozen=True):
    rows: int
    cursor: str | None
    """The greatest value of the connector's `cursor`, as text; None if no row has one."""


class SqlTable(ABC):
    """With a `least_cursor`, only the rows from that value on are read."""

    def __init__(self, source: Source, address: str, least_cursor: str | None) -> None:
        self.source = source
        self.address = address
        self.least_cursor = least_cursor
        self.state_when_read: TableState | None = None
        names = (source.options.schema_name, source.options.table_name)
        self.quoted = ".".join(identifier(name) for name in names if name)

    @abstractmethod
    def reader(self, engine: Engine) -> Reader: ...

    @abstractmethod
    def declared_keys(self) -> DeclaredKeys: ...

    @abstractmethod
    def state(self) -> TableState: ...

    def mode(self) -> int | None:
        return None

    def cursor_among(self, columns: Sequence[Sequence[Any]]) -> str | None:
        """SQL for the connector's `cursor`, given rows that start with each column's name."""
        if not (cursor := self.source.options.cursor):
            return None
        names = [column[0] for column in columns]
        if not (places := matching([cursor], names).get(cursor)):
            raise refusal(self.source, f"its 'cursor' is an {unknown('column', cursor, names)}")
        return f"source.{identifier(names[places[0]])}"

    def state_query(self, cursor: str | None, cast: str = "") -> str:
        """Not by `max`, which some types lack."""
        greatest = f"""
            SELECT {cursor}{cast} FROM {self.quoted} AS source
            WHERE {cursor} IS NOT NULL ORDER BY {cursor} DESC LIMIT 1"""
        return f"SELECT count(*), ({greatest if cursor else f'NULL{cast}'}) FROM {self.quoted}"

    def mark(self, table: object) -> str:
        return hashlib.sha256(f"{table} {self.address}".encode()).hexdigest()

    def select(
        self, cells: Iterable[str], columns: Sequence[Any], least: str, unordered: str = ""
    ) -> str:
        """The last row wins, so rows come in the order of the cursor and the key, if there are any.

        `least` is SQL for the `least_cursor`.
        """
        order = [f"source.{identifier(name)}" for name in primary_key(columns)]
        where = ""
        if cursor := self.cursor_among(columns):
            order.insert(0, f"{cursor} NULLS LAST")
            if self.least_cursor is not None:
                where = f"WHERE {cursor} >= {least} OR {cursor} IS NULL"
        rest = f"{where} ORDER BY {', '.join(order)}" if order else unordered
        return f"SELECT {', '.join(cells)} FROM {self.quoted} AS source {rest}"

    def unreadable(self, reason: str) -> SourceError:
        return refusal(self.source, f"cannot read the table: {reason}")

    def absent(self, tables: Iterable[str]) -> SourceError:
        match = nearest(self.source.options.table_name or "", tables)
        hint = f"; did you mean {match!r}?" if match else ""
        return refusal(self.source, f"the database has no such table{hint}")


def primary_key(columns: Iterable[Sequence[Any]]) -> tuple[str, ...]:
    """From rows that start with a column's name and its place in the key, or None."""
    return tuple(c[0] for c in sorted((c for c in columns if c[1] is not None), key=lambda c: c[1]))
