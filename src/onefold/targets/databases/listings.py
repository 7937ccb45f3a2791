"""Lists of each row's address and mark: of the graph, and of what a database holds.

A listing's file is named by its tally. So whichever store or push wrote it, a file that has the
database's tally lists the database's rows, and saves reading them back.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import orjson

from onefold.engine import Engine, QueryError
from onefold.engine.sql import column, literal, parquet, paths
from onefold.targets.databases.target import MARK, Tally, Target, address_of, as_tally, tally_of
from onefold.targets.view import Elements


def addressed(kind: Elements) -> str:
    """The graph's rows with their whole address."""
    if not kind.is_edge:
        return kind.rows
    key = "''"
    if kind.identity:
        text, layout = _spelled({column(name): kind.properties[name] for name in kind.identity})
        key = f"md5(concat({layout}, ':', {text}))"
    return f"(SELECT *, {key} AS _key FROM {kind.rows})"


def mark_of(kind: Elements) -> str:
    """SQL for a row's digest. An empty property plays no part, so a new one resends few rows."""
    properties = {column(name): type for name, type in kind.properties.items()}
    text, layout = _spelled(dict.fromkeys(address_of(kind), "VARCHAR") | properties)
    # The engine's own hash() would miss some changes of two characters.
    return f"xor(CAST('0x' || sha1({text})[:15] AS BIGINT), {layout})"


def _spelled(types: Mapping[str, str]) -> tuple[str, str]:
    """Columns' values as one text, and a number for their names, types and lengths."""
    texts, terms = [], []
    for name, engine_type in sorted(types.items()):
        weight = int.from_bytes(hashlib.sha256(f"{name} {engine_type}".encode()).digest()[:4]) // 4
        texts.append(f"CAST({name} AS VARCHAR)")
        terms.append(f"coalesce(strlen({texts[-1]}) + 1, 0) * {weight}")
    # In groups, so that a wide table stays within the parser's depth.
    sums = (f"({' + '.join(terms[start : start + 50])})" for start in range(0, len(terms), 50))
    return f"concat({', '.join(texts)})", " + ".join(sums)


class Listings:
    def __init__(self, engine: Engine, folder: Path | None, is_trial: bool) -> None:
        self._engine = engine
        self._folder = folder or engine.scratch
        self._output = engine.scratch
        if not is_trial:
            with suppress(OSError):  # a read-only store can be pushed too
                self._folder.mkdir(parents=True, exist_ok=True)
                if os.access(self._folder, os.W_OK):
                    self._output = self._folder

    def of_graph(self, kind: Elements) -> tuple[str, Tally]:
        address = ", ".join(address_of(kind))
        draft = self._output / f"{os.urandom(8).hex()}.part"
        query = f"SELECT {address}, {mark_of(kind)} AS {MARK} FROM {addressed(kind)}"
        self._engine.write(query, draft)
        tally = self._tally(draft)
        return parquet([draft.replace(self._output / _file_name(tally))]), tally

    def remembered(self, tally: Tally) -> str | None:
        path = self._folder / _file_name(tally)
        with suppress(QueryError):
            if path.exists() and self._tally(path) == tally:
                return parquet([path])
        return None

    def read_back(self, target: Target, kind: Elements) -> str:
        path = self._engine.scratch / self._engine.name("listing")
        with path.open("wb") as file:
            file.writelines(orjson.dumps({"r": row}) + b"\n" for row in target.listing(kind))
        cells = [f"r[{place}] AS {name}" for place, name in enumerate(address_of(kind), 1)]
        options = f"format = 'newline_delimited', columns = {{r: {literal('VARCHAR[]')}}}"
        return self._engine.table(
            "held",
            f"SELECT {', '.join(cells)}, CAST(r[-1] AS BIGINT) AS {MARK}"
            f" FROM read_json({paths([path])}, {options}, hive_partitioning = false)",
        )

    def keep_only(self, tallies: Iterable[Tally]) -> None:
        kept = set(map(_file_name, tallies))
        if self._output != self._engine.scratch:
            for path in self._output.iterdir():
                if path.name not in kept:
                    path.unlink(missing_ok=True)

    def _tally(self, path: Path) -> Tally:
        return as_tally(self._engine.row(f"SELECT {tally_of(MARK)} FROM {parquet([path])}"))


def _file_name(tally: Tally) -> str:
    return "-".join(map(str, tally)) + ".parquet"
