"""What every kind of source offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from onefold.engine import Engine, QueryError
from onefold.engine.layers import Layers
from onefold.engine.sql import literals
from onefold.engine.values import Value
from onefold.errors import Fault, SourceError
from onefold.manifest import Connector
from onefold.sources.names import matching

MAX_COLUMNS = 10_000
MOST_FAULTS = 20


@dataclass(frozen=True)
class Scan:
    """The rows of some sources, in order. The column `_file` is each one's place among them."""

    layers: Layers
    values: dict[str, Value]
    rows: int | None = None
    """How many there must be, if this is a quick way to read them that can lose some."""


@dataclass(frozen=True, eq=False)
class Source(ABC):
    """A file, table or frame that has not been read yet."""

    name: str
    options: Connector

    @property
    def label(self) -> str:
        """What messages call it."""
        return self.name

    def stamp(self) -> str | None:
        """A cheap mark that changes whenever the content may have; None if there is none."""
        return None

    def digest(self) -> str | None:
        """A digest of the content, if it has one."""
        return None

    @abstractmethod
    def open(self, engine: Engine, wanted: Collection[str] = ()) -> Reader:
        """Find the header: the row that names most of `wanted`, else the first full one."""


class Reader(ABC):
    """An opened source."""

    trims = False
    """Whether its values come without padding."""
    has_header = True
    """False where each record has its own keys, and `header` is only a sample of them."""

    def __init__(self, source: Source, engine: Engine, header: Sequence[str]) -> None:
        if self.has_header and len(header) > MAX_COLUMNS:
            raise refusal(source, f"has more columns than the limit of {MAX_COLUMNS:,}")
        self.source = source
        self.engine = engine
        self.header = tuple(header)
        self.bad_rows: list[Fault] = []
        self.is_careful = False
        """Whether a scan did not give its `rows`, so that the next must not be a quick one."""

    def layout(self) -> Hashable:
        """Readers of one class and one layout can be scanned together."""
        return id(self)

    @abstractmethod
    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        """Read some fields of a batch that starts with this reader. Absent ones are left out."""

    def mend(self) -> bool:
        """Make a copy that the engine accepts, noting `bad_rows`. False if that cannot help."""
        return False

    def faults(self, messages: dict[int, str]) -> list[Fault]:
        """Place messages about rows, which count from 1."""
        return [Fault(text, f"{self.source.label}, row {row}") for row, text in messages.items()]

    def spellings(self, name: str) -> tuple[str, ...]:
        """The keys that may hold a field in a nested record."""
        return (name,)

    def is_blank(self, name: str) -> bool:
        """Whether a field was seen without a value."""
        return False

    def positions(self, names: Collection[str]) -> dict[str, int]:
        """Where in the header each of the names stands."""
        found = matching(names, self.header)
        for name, places in found.items():
            if len(places) > 1:
                rivals = " and ".join(f"{self.header[i]!r} (column {i + 1})" for i in places)
                raise refusal(self.source, f"{name!r} could be {rivals}; rename one of them")
        return {name: places[0] for name, places in found.items()}

    def without_nulls(self, text: str) -> str:
        """`text`, unless it is empty or one of the connector's `null_values`."""
        empty = literals(("", *self.source.options.null_values))
        return f"CASE WHEN {text} NOT IN ({empty}) THEN {text} END"


def refusal(source: Source, message: str, line: int | None = None) -> SourceError:
    return SourceError([Fault(message, source.label, line)])


def bad_rows_error(faults: Sequence[Fault], total: int, advice: str = "") -> SourceError:
    more = f"There are {total:,} bad rows in all. " if total > MOST_FAULTS else ""
    return SourceError(faults[:MOST_FAULTS], more + advice)


def load(batch: Sequence[Reader], names: Collection[str], query: Callable[[Scan], str]) -> str:
    """Keep a query over a batch in a table, whose `rowid` counts the rows from 0."""
    first = batch[0]
    while True:
        try:
            scan = first.scan(batch, names)
            if table := _kept(first.engine, query(scan), scan.rows):
                return table
            first.is_careful = True
        except QueryError as error:
            mended = [reader.mend() for reader in batch]
            if not any(mended):
                others = " or a file beside it" if len(batch) > 1 else ""
                raise refusal(first.source, f"cannot read it{others}: {error}") from error


def _kept(engine: Engine, sql: str, rows: int | None) -> str | None:
    """A scan's table; None if it should have so many `rows`, and fails or has not."""
    if rows is None:
        return engine.scan(sql)
    with suppress(QueryError):
        if engine.count(table := engine.scan(sql)) == rows:
            return table
        engine.drop(table)
    return None


def load_text(reader: Reader, names: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Keep some fields as text. Gives the table, and the column of each field that is there."""
    columns: dict[str, str] = {}

    def query(scan: Scan) -> str:
        columns.update({name: f"c{i}" for i, name in enumerate(names) if name in scan.values})
        texts = {column: scan.values[name].text for name, column in columns.items()}
        return scan.layers.query({"_file": "_file", **texts})

    table = load([reader], names, query)
    if reader.bad_rows:
        raise bad_rows_error(reader.bad_rows, len(reader.bad_rows))
    return table, columns
