"""What the tables of all databases have in common."""

from __future__ import annotations

import hashlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.engine.sql import identifier
from onefold.errors import SourceError, nearest
from onefold.sources.reader import Reader, Source, refusal
from onefold.sources.typed import ArrowReader

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    target_columns: tuple[str, ...]


@dataclass(frozen=True)
class DeclaredKeys:
    """A table, here and in a foreign key, is a mark that is the same however it was named."""

    table: str | None = None
    primary: tuple[str, ...] = ()
    foreign: tuple[ForeignKey, ...] = ()


class TableReader(ArrowReader):
    """`batches` gives the columns at some places of the header, in at least one batch."""

    def __init__(
        self,
        source: Source,
        engine: Engine,
        header: Sequence[str],
        batches: Callable[[list[int]], Iterator[pa.RecordBatch]],
        decimal_texts: Collection[int] = (),
    ) -> None:
        super().__init__(source, engine, header, self._stream, decimal_texts)
        self._batches = batches
        self._failure: SourceError | ReadAgain | None = None

    def mend(self) -> bool:
        failure, self._failure = self._failure, None
        if isinstance(failure, SourceError):
            raise failure from None
        return failure is not None

    def _stream(self, places: list[int]) -> pa.RecordBatchReader:
        import pyarrow as pa

        def watched() -> Iterator[pa.RecordBatch]:
            try:
                yield from self._batches(places)
            except (SourceError, ReadAgain) as failure:
                self._failure = failure  # the engine passes on only a garbled text of it
                raise

        first = next(rest := watched())
        return pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], rest))


class ReadAgain(Exception):
    """The rest of a table does not fit the types of its first batch, but a new stream's will."""


class SqlTable(ABC):
    def __init__(self, source: Source, address: str) -> None:
        self.source = source
        self.address = address
        names = (source.options.schema_name, source.options.table_name)
        self.quoted = ".".join(identifier(name) for name in names if name)

    @abstractmethod
    def reader(self, engine: Engine) -> Reader: ...

    @abstractmethod
    def declared_keys(self) -> DeclaredKeys: ...

    def mark(self, table: object) -> str:
        return hashlib.sha256(f"{table} {self.address}".encode()).hexdigest()

    def select(self, cells: Iterable[str], key: Sequence[str], unordered: str = "") -> str:
        """The last row wins, so rows come in the order of the key, else as `unordered` says."""
        order = ", ".join(f"source.{identifier(name)}" for name in key)
        sorting = f"ORDER BY {order}" if key else unordered
        return f"SELECT {', '.join(cells)} FROM {self.quoted} AS source {sorting}"

    def unreadable(self, reason: str) -> SourceError:
        return refusal(self.source, f"cannot read the table: {reason}")

    def absent(self, tables: Iterable[str]) -> SourceError:
        match = nearest(self.source.options.table_name or "", tables)
        hint = f"; did you mean {match!r}?" if match else ""
        return refusal(self.source, f"the database has no such table{hint}")


def primary_key(columns: Iterable[Sequence[Any]]) -> tuple[str, ...]:
    """From rows that start with a column's name and its place in the key, or None."""
    return tuple(c[0] for c in sorted((c for c in columns if c[1] is not None), key=lambda c: c[1]))
