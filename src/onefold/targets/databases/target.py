"""What the sync asks of a database."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import orjson

from onefold.engine import Engine
from onefold.engine.sql import paths
from onefold.targets.databases.marks import EMPTY, MARK, Tally, address_of
from onefold.targets.limits import Limits
from onefold.targets.view import Elements


@dataclass(frozen=True)
class Held:
    """What a database has under one name."""

    columns: dict[str, str]
    """The type of each column but the address."""
    tally: Tally = EMPTY
    others: int = 0
    """How many rows have no mark."""


@dataclass(frozen=True)
class Shipment:
    """Rows to send, each with its address, its mark, and as `_held` the mark that it has now.

    Unless they are to be removed, they have their properties too.
    """

    relation: str = ""
    count: int = 0


@dataclass(frozen=True)
class TableUpdate:
    """What it takes to make one kind of vertex or edge match."""

    kind: Elements
    held: Held | None
    tally: Tally | None = None
    """The tally afterwards. A first load leaves it to the database, and so digests rows once."""
    new_columns: Sequence[str] = ()
    dropped_columns: Sequence[str] = ()
    """A property whose type changes is both dropped and new."""
    removed: Shipment = Shipment()
    updated: Shipment = Shipment()
    added: Shipment = Shipment()
    among: str | None = None
    """The addresses that the change feed named, if only those were compared."""
    tally_among: Tally = EMPTY
    """The tally of those afterwards."""

    @property
    def moves_rows(self) -> bool:
        return bool(self.removed.count or self.updated.count or self.added.count)


class Target(ABC):
    """One database's statements. They touch only rows that have a mark."""

    limits: ClassVar[Limits]
    has_tables: ClassVar[bool] = True
    """Whether a property is a column."""
    refuses_by_itself: ClassVar[bool] = False
    """Whether it undoes the whole push on meeting a value past its limits."""
    holds_records: ClassVar[bool] = False
    """Whether it can have the tables of records and of retired ids."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @abstractmethod
    def receipts(self) -> Iterable[Sequence[Any]]:
        """For each graph: its name, and the commit and the text of its receipt."""

    @abstractmethod
    def keep_receipt(self, graph: str, commit: str | None, text: str) -> None: ...

    @abstractmethod
    def column_type(self, engine_type: str) -> str:
        """The type that `columns` reports for such a property."""

    @abstractmethod
    def columns(self, kind: Elements) -> dict[str, str] | None:
        """The type of each column but the address, or None if there is no such table."""

    @abstractmethod
    def may_hold(self, kind: Elements, count: int) -> bool:
        """False if it can tell without a scan that it has fewer rows than that."""

    @abstractmethod
    def inspect(self, kind: Elements, written: Collection[str]) -> Held | None:
        """Scan what goes by this name. `written` are the properties of earlier pushes."""

    @abstractmethod
    def listing(self, kind: Elements, among: str | None) -> str:
        """A relation with the address and the mark, if any, of each row.

        Given a relation of addresses, it may leave out the rows at all others.
        """

    @abstractmethod
    def edited(self, kind: Elements, rows: str) -> str:
        """A listing of those of some whole rows that have other values in the database."""

    def as_listing(self, kind: Elements, rows: Iterable[Sequence[Any]]) -> str:
        """The same relation, from a driver's rows."""
        path = self.engine.scratch / self.engine.name("listing")
        with path.open("wb") as file:
            file.writelines(map(partial(orjson.dumps, option=orjson.OPT_APPEND_NEWLINE), rows))
        cells = [f"cells[{place}] AS {name}" for place, name in enumerate(address_of(kind), 1)]
        return f"""(
            SELECT {", ".join(cells)}, CAST(cells[-1] AS BIGINT) AS {MARK}
            FROM read_json({paths([path])}, format = 'newline_delimited', records = false,
                columns = {{cells: 'VARCHAR[]'}}, hive_partitioning = false)
        )"""

    @abstractmethod
    def anchored(self, update: TableUpdate) -> list[str]:
        """Some of the vertices to remove that others' edges or rows depend on."""

    def refuse_obstacles(self, update: TableUpdate) -> None:  # noqa: B027
        """Raise what would stop the push later, so that a dry run says it too."""

    @abstractmethod
    def prepare(self, update: TableUpdate) -> None:
        """Create or alter what will hold the rows."""

    @abstractmethod
    def remove(self, update: TableUpdate) -> None: ...

    @abstractmethod
    def rewrite(self, update: TableUpdate) -> None: ...

    @abstractmethod
    def add(self, update: TableUpdate) -> None: ...

    def finish(self, update: TableUpdate) -> None:  # noqa: B027
        """Build what is quicker to build once the rows are in."""

    @abstractmethod
    def discard(self, kind: Elements) -> bool:
        """Drop an empty table, unless something depends on it, and say whether it is gone."""
