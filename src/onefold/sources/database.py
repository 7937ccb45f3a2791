"""A table of a database as a source. Its password is never kept or shown."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from onefold.engine import Engine
from onefold.sources.reader import Reader, Source, refusal
from onefold.sources.sql_tables import DeclaredKeys, SqlTable, TableState


@dataclass(frozen=True, eq=False)
class TableSource(Source):
    """The table that `options.table_name` names, in the database at `uri`."""

    uri: str = field(repr=False)
    least_cursor: str | None = None

    @property
    def proxy(self) -> str | None:
        """The name that a manifest gives its connection, which leads the source's own."""
        table = ".".join(filter(None, (self.options.schema_name, self.options.table_name)))
        return self.name.removesuffix(table).removesuffix("/") or None

    def open(self, engine: Engine, wanted: Collection[str] = ()) -> Reader:
        return self._table.reader(engine)

    def mode(self) -> int | None:
        return self._table.mode()

    def declared_keys(self) -> DeclaredKeys:
        return self._table.declared_keys()

    def state(self) -> TableState:
        """Of the whole table: as it was when this source with a `cursor` was read, else now."""
        return self._table.state_when_read or self._table.state()

    def since(self, cursor: str) -> TableSource:
        """Only the rows whose cursor is at least that of an earlier `state`, or NULL."""
        return replace(self, least_cursor=cursor)

    @cached_property
    def _table(self) -> SqlTable:
        scheme, _, rest = self.uri.partition("://")
        if re.fullmatch(r"sqlite(\+\w+)?", scheme) and rest.startswith("/"):
            from onefold.sources.sqlite_tables import SqliteTable

            return SqliteTable(self, rest[1:], self.least_cursor)
        if re.fullmatch(r"postgres(ql)?(\+\w+)?", scheme):
            from onefold.sources.postgres_tables import PostgresTable

            return PostgresTable(self, f"postgresql://{rest}", self.least_cursor)
        raise refusal(self, "its connection must start with postgresql:// or sqlite:///")
