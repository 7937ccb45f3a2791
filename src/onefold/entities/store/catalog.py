"""Open a store by its URI, and find the datasets in it."""

from __future__ import annotations

import atexit
import os
import re
import tempfile
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from onefold.entities.lines import File, Source
from onefold.entities.memory import Memory
from onefold.entities.merging import OnConflict
from onefold.entities.output import writing
from onefold.entities.store.database import Database, DatasetTable
from onefold.entities.store.dataset import Dataset
from onefold.entities.store.names import slug, table_name
from onefold.entities.store.rows import NO_ORIGIN
from onefold.entities.store.sqlite import SQLite
from onefold.entities.summary import Summary
from onefold.errors import StoreError, require, unknown

DEFAULT_URI = "sqlite:///followthemoney.store"


class Store:
    """A database of datasets. The defaults are `$FTM_STORE_URI` and `$FTM_STORE_PREFIX`."""

    def __init__(
        self,
        database_uri: str | None = None,
        prefix: str | None = None,
        *,
        memory: str | int | None = None,
    ) -> None:
        self.prefix = os.environ.get("FTM_STORE_PREFIX", "ftm") if prefix is None else prefix
        self._memory = Memory(memory)
        uri = database_uri or os.environ.get("FTM_STORE_URI") or DEFAULT_URI
        self._database = _open(uri, Path.cwd())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(list(self.all()))

    def close(self) -> None:
        self._database.close()

    def get(self, name: str, origin: str = NO_ORIGIN) -> Dataset:
        """A dataset, which need not exist yet. `origin` is the default for its writes."""
        table = DatasetTable(table_name(self.prefix, name), name)
        return Dataset(self._database, table, origin, self._memory)

    def existing(self, name: str) -> Dataset:
        """A dataset that has been written, so that a misspelt name is not taken for no data."""
        dataset = self.get(name)
        if not dataset.exists():
            names = [other.name for other in self.all()]
            raise StoreError(f"{self._database.name}: {unknown('dataset', name, names)}")
        return dataset

    def all(self, origin: str = NO_ORIGIN) -> Iterator[Dataset]:
        """The datasets under this store's prefix, in the order of their tables."""
        start = f"{slug(self.prefix)}_".lstrip("_")
        for table, name in sorted(self._database.datasets().items()):
            name = name or table.removeprefix(start)
            if slug(f"{self.prefix} {name}") == table:
                yield self.get(name, origin)


def get_dataset(name: str, origin: str = NO_ORIGIN, database_uri: str | None = None) -> Dataset:
    """A dataset of the store at `database_uri`, else at `$FTM_STORE_URI`, else in this folder."""
    return Store(database_uri).get(name, origin)


def aggregate_in_store(
    source: Source,
    output: File,
    *,
    on_conflict: OnConflict = "refuse",
    memory: str | int | None = None,
) -> Summary:
    """What writing to a new dataset and iterating over it gives: signed, and ordered by id."""
    with (
        tempfile.TemporaryDirectory(prefix="onefold-") as folder,
        Store(f"sqlite:///{quote(folder)}/fragments.sqlite", "ftm", memory=memory) as store,
        writing(output) as file,
    ):
        dataset = store.get("scratch")
        dataset.write(source)
        return dataset.export(file, on_conflict=on_conflict)


@lru_cache(16)  # stores share their connections
def _open(uri: str, folder: Path) -> Database:
    match = re.fullmatch(r"(sqlite|postgres(?:ql)?)(?:\+\w+)?://(.*)", uri, re.DOTALL)
    if match and match[1] != "sqlite":
        require("psycopg", "postgres")
        from onefold.entities.store.postgres import PostgreSQL

        return PostgreSQL(f"postgresql://{match[2]}")
    path, _, options = (match[2] if match else uri).partition("?")
    if match and re.search(r"\b(mode|uri|immutable)=", options):
        raise StoreError("SQLite's URI options are not supported; give sqlite:/// and a plain path")
    if match and path in ("", "/", "/:memory:"):
        return _passing_database()
    if not match or not path.startswith("/") or "\0" in unquote(path):
        raise StoreError(
            "cannot read the database URI; write it as sqlite:///relative/path, "
            "sqlite:////absolute/path or postgresql://user:password@host/name"
        )
    return SQLite(folder / unquote(path[1:]))


@cache
def _passing_database() -> Database:
    """A store "in memory" lies in a file until the process ends, so that connections share it."""
    folder = tempfile.TemporaryDirectory(prefix="onefold-")
    database = SQLite(Path(folder.name, "fragments.sqlite"))
    atexit.register(folder.cleanup)
    atexit.register(database.close)  # which runs first, for Windows deletes no open file
    return database
