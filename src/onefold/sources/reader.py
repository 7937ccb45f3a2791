"""What every kind of source offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec

from onefold.engine import Engine, FileScan
from onefold.engine.layers import Layers
from onefold.engine.sql import literals
from onefold.engine.values import Value
from onefold.errors import Fault, SourceError
from onefold.manifest import Connector
from onefold.sources.names import matching

MAX_COLUMNS = 10_000
MOST_FAULTS = 20


class OptionNeeded(SourceError):
    """A refusal that one of the connector's options would settle."""


class Doubt(Fault):
    """A fault whose message names such an option."""


class Scan(msgspec.Struct, frozen=True):
    """The rows of some sources, in order. The column `_file` is each one's place among them."""

    layers: Layers
    values: dict[str, Value]
    files: FileScan | None = None
    """What the layers read, unless that is held by this process."""
    rows: int | None = None
    """How many there must be, if they have been counted."""


@dataclass(frozen=True, eq=False)
class Source(ABC):
    """A file, table or frame that has not been read yet."""

    name: str
    options: Connector

    @property
    def label(self) -> str:
        """What messages call it."""
        return self.name

    @property
    def partition(self) -> dict[str, str]:
        """The columns that the names of its folders give, as `country=gb` does."""
        return {}

    def stamp(self) -> str | None:
        """A cheap mark that changes whenever the content may have; None if there is none."""
        return None

    def digest_and_size(self) -> tuple[str | None, int | None]:
        """Of the content, if it has those. Compressing a file changes neither."""
        return None, None

    def digests_at(self, sizes: Collection[int]) -> dict[int, str]:
        """The digest that it had at each of some sizes, if it has only grown since."""
        return {}

    def size(self) -> int | None:
        """That of `digest_and_size`, if it is known without reading."""
        return None

    def appended(self, size: int, digest: str) -> Source | None:
        """Only the rows that were added since it had this size and digest; None if unsure.

        If reading them fails or finds a bad row, read the whole source, which may settle the doubt.
        """
        return None

    def is_empty(self) -> bool:
        """Whether it is a file of no bytes."""
        return False

    def mode(self) -> int | None:
        """The permission bits of the local file that holds it, if one does."""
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
    may_have_decimal_commas = False
    """Whether its layout is usual where one and a half is written 1,5."""
    keeps_empty_text = False
    """Set this to tell an empty text from no value, where the source does."""
    keeps_trailing_zeros = False
    """Set this to read a database's decimal 1.50 as that, and not as 1.5."""

    def __init__(self, source: Source, engine: Engine, columns: Sequence[str]) -> None:
        if self.has_header and len(columns) > MAX_COLUMNS:
            raise refusal(source, f"has more columns than the limit of {MAX_COLUMNS:,}")
        self.source = source
        self.engine = engine
        self.columns = tuple(columns)
        """The source's own, in their order."""
        in_both = matching(source.partition, columns) if source.partition else {}
        self.header = (*columns, *(name for name in source.partition if name not in in_both))
        self.declared_types: dict[int, str] = {}
        """By place, what the columns are declared as, where that does not bind their cells."""
        self.bad_rows: list[Fault] = []
        self.notices: list[str] = []
        """What the user should know of how it was read, such as the lines that were skipped."""

    def layout(self) -> Hashable:
        """Readers of one class and one layout can be scanned together."""
        return id(self)

    @abstractmethod
    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        """Read some fields of a batch that starts with this reader. Absent ones are left out."""

    def mend(self) -> bool:
        """Read with more care from now on, since a scan failed. False if that cannot help."""
        return False

    def top_rows(self) -> Sequence[Sequence[str]]:
        """The first filled rows of a text or a sheet, with the header and what is above it."""
        return ()

    def faults(self, messages: dict[int, str]) -> list[Fault]:
        """Place messages about rows, which count from 1."""
        return [Fault(text, f"{self.source.label}, row {row}") for row, text in messages.items()]

    def spellings(self, name: str) -> tuple[str, ...]:
        """The keys that are known to hold a field in a nested record."""
        return (name,)

    def is_blank(self, name: str) -> bool:
        """Whether a field was seen without a value."""
        return False

    def positions(self, names: Collection[str]) -> dict[str, int]:
        """Where among the `columns` each of the names stands."""
        found = matching(names, self.columns)
        for name, places in found.items():
            if len(places) > 1:
                rivals = " and ".join(f"{self.columns[i]!r} (column {i + 1})" for i in places)
                raise refusal(self.source, f"{name!r} could be {rivals}; rename one of them")
        return {name: places[0] for name, places in found.items()}

    def without_nulls(self, text: str) -> str:
        """`text`, unless it is empty or one of the connector's `null_values`."""
        nulls = list(self.source.options.null_values)
        if not self.keeps_empty_text:
            nulls.append("")
        return f"CASE WHEN {text} NOT IN ({literals(nulls)}) THEN {text} END" if nulls else text


def refusal(source: Source, message: str, line: int | None = None) -> SourceError:
    return SourceError([Fault(message, source.label, line)])


def option_needed(source: Source, message: str, line: int | None = None) -> OptionNeeded:
    return OptionNeeded([Doubt(message, source.label, line)])


def bad_rows_error(faults: Sequence[Fault], total: int, advice: str = "") -> SourceError:
    more = f"There are {total:,} bad rows in all. " if total > MOST_FAULTS else ""
    kind = OptionNeeded if any(isinstance(fault, Doubt) for fault in faults) else SourceError
    return kind(faults[:MOST_FAULTS], more + advice)
