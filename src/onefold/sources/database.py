"""A table of a database as a source. Its connection is never kept or shown."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from onefold.engine import Engine
from onefold.sources.postgres_tables import PostgresTable
from onefold.sources.reader import Reader, Source, refusal
from onefold.sources.sql_tables import DeclaredKeys, SqlTable
from onefold.sources.sqlite_tables import SqliteTable


@dataclass(frozen=True, eq=False)
class TableSource(Source):
    """The table that `options.table_name` names, in the database at `uri`."""

    uri: str = field(repr=False)

    @property
    def proxy(self) -> str | None:
        """The name that a manifest gives its connection, which leads the source's own."""
        table = ".".join(filter(None, (self.options.schema_name, self.options.table_name)))
        return self.name.removesuffix(table).removesuffix("/") or None

    def open(self, engine: Engine, wanted: Collection[str] = ()) -> Reader:
        return self._table().reader(engine)

    def declared_keys(self) -> DeclaredKeys:
        return self._table().declared_keys()

    def _table(self) -> SqlTable:
        scheme, _, rest = self.uri.partition("://")
        if re.fullmatch(r"sqlite(\+\w+)?", scheme) and rest.startswith("/"):
            return SqliteTable(self, rest[1:].partition("?")[0])  # the options are for writers
        if re.fullmatch(r"postgres(ql)?(\+\w+)?", scheme):
            return PostgresTable(self, f"postgresql://{rest}")
        raise refusal(self, "its connection must start with postgresql:// or sqlite:///")
