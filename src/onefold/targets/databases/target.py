"""What the sync asks of a database."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from onefold.engine import Engine
from onefold.targets.limits import Limits
from onefold.targets.view import Elements

MARK = "_onefold"
"""Holds the digest of a row that onefold wrote. Also the name of the table that records pushes."""

Tally = tuple[int, ...]
"""A count of marks, and two sums over them: equal tallies mean the same rows."""

EMPTY: Tally = (0, 0, 0)


def tally_of(mark: str) -> str:
    """A tally's columns, in SQL or Cypher. The sums stay exact even in floating point."""
    return f"count({mark}), sum({mark} % 4194301), sum({mark} % 4194287)"


def as_tally(row: Iterable[Any]) -> Tally:
    return tuple(int(number or 0) for number in row)


def address_of(kind: Elements) -> list[str]:
    """The columns that find one row. `_key` tells apart edges between the same vertices."""
    return [*kind.ids, "_key"] if kind.is_edge else kind.ids


@dataclass(frozen=True)
class Held:
    """What a database has under one name."""

    columns: dict[str, str]
    """The type of each column but the address."""
    tally: Tally = EMPTY
    others: int = 0
    """How many rows have no mark."""


@dataclass(frozen=True)
class Rows:
    """A relation with the address and, unless they are to be removed, the mark and properties."""

    relation: str = ""
    count: int = 0


@dataclass(frozen=True)
class Change:
    """What it takes to make one kind of vertex or edge match."""

    kind: Elements
    held: Held | None
    tally: Tally
    """The tally afterwards."""
    new_columns: Sequence[str] = ()
    dropped_columns: Sequence[str] = ()
    """A property whose type changes is both dropped and new."""
    removed: Rows = Rows()
    updated: Rows = Rows()
    added: Rows = Rows()

    @property
    def moves_rows(self) -> bool:
        return bool(self.removed.count or self.updated.count or self.added.count)


class Target(ABC):
    """One database's statements. They touch only rows that have a mark."""

    limits: ClassVar[Limits]
    has_tables: ClassVar[bool] = True
    """Whether a property is a column."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @abstractmethod
    def records(self) -> dict[str, str]:
        """The text last recorded for each graph."""

    @abstractmethod
    def record(self, graph: str, commit: str | None, text: str) -> None:
        """Keep a graph's record. The commit is None while a push is under way."""

    @abstractmethod
    def column_type(self, engine_type: str) -> str:
        """The type that `inspect` reports for such a property."""

    @abstractmethod
    def inspect(self, kind: Elements, written: Collection[str]) -> Held | None:
        """What goes by this name, if anything. `written` are the properties of earlier pushes."""

    @abstractmethod
    def listing(self, kind: Elements) -> Iterable[Sequence[Any]]:
        """The address and the mark of each row, also of those that have no mark."""

    def anchored(self, change: Change) -> list[str]:
        """Some vertices whose removal would take others' edges along."""
        return []

    @abstractmethod
    def prepare(self, change: Change) -> None:
        """Create or alter what will hold the rows."""

    @abstractmethod
    def remove(self, change: Change) -> None: ...

    @abstractmethod
    def update(self, change: Change) -> None: ...

    @abstractmethod
    def add(self, change: Change) -> None: ...

    def finish(self, change: Change) -> None:  # noqa: B027
        """Build what is quicker to build once the rows are in."""

    @abstractmethod
    def discard(self, kind: Elements) -> bool:
        """Drop an empty table, unless something depends on it, and say whether it is gone."""
