"""Parquet. The engine reads it, unless a column has its meaning only in Arrow's metadata."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, Self

from onefold.engine import Engine, FileScan, QueryError
from onefold.engine.sql import parquet, paths
from onefold.errors import SourceError
from onefold.sources.contents import File
from onefold.sources.lakes import refuse_part_of_a_table
from onefold.sources.names import matching
from onefold.sources.reader import Reader, Scan, refusal
from onefold.sources.typed import StreamReader, period_frequency, typed_scan

if TYPE_CHECKING:
    import pyarrow as pa


def open_parquet(file: File, engine: Engine, wanted: Collection[str]) -> Reader:
    refuse_part_of_a_table(file, file.path.absolute(), _holds)
    path = file.unpacked(engine)
    try:
        described = engine.rows(f"DESCRIBE SELECT * FROM {parquet([path])}")
    except QueryError as error:
        raise _unreadable(file, error) from error
    names, types = [column[0] for column in described], [column[1] for column in described]
    # The engine numbers `x` beside `X`, and rounds long decimals.
    if not any(re.search(r"_\d+$", name) for name in names) and not _needs_arrow(engine, path):
        return ParquetReader(file, engine, path, names, types)
    with _opened(file, path) as opened:
        schema = opened.schema_arrow
    read = [field for field in schema if not wanted or matching(wanted, [field.name])]
    for field in read:
        if re.search(r"decimal256\((39|[4-7]\d),", str(field.type)):
            problem = f"the decimals of {field.name!r} are past the limit of 38 digits"
            raise refusal(file, f"{problem}; save that column as text")
    index = _range_index(schema, wanted)
    if index or any("duration[" in str(field.type) or period_frequency(field) for field in read):
        return _arrow_reader(file, engine, path, schema.names, index)
    return ParquetReader(file, engine, path, schema.names, types)


class ParquetReader(Reader):
    def __init__(
        self, file: File, engine: Engine, path: Path, names: Sequence[str], types: Sequence[str]
    ) -> None:
        super().__init__(file, engine, names)
        self.file, self.path, self.types = file, path, tuple(types)
        self.is_mended = False

    def layout(self) -> Hashable:
        # A column of that name hides the engine's own, so such a file is read alone.
        alone = id(self) if "file_index" in map(str.lower, self.columns) else None
        return (self.header, self.types, self.source.options.null_values, alone)

    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        cells = ", ".join(f"c{place}" for place in range(len(self.columns)))
        base = f"SELECT * FROM {FileScan.STEP} AS cells(_file, {cells})"
        scan = typed_scan(self, base, self.positions(names), dict(enumerate(self.types)))
        files = FileScan("read_parquet", tuple(reader.path for reader in batch))
        return Scan(scan.layers, scan.values, files)

    def mend(self) -> bool:
        """Arrow reads more encodings than the engine, and tells which file is damaged."""
        if self.is_mended:
            return False
        from pyarrow.parquet import ParquetWriter

        copy = self.engine.scratch / self.engine.name("copy")
        with _opened(self.file, self.path) as whole, ParquetWriter(copy, whole.schema_arrow) as out:
            for batch in whole.iter_batches():
                out.write_batch(batch)
        self.path, self.is_mended = copy, True
        return True


def _needs_arrow(engine: Engine, path: Path) -> bool:
    """Whether it is worth importing Arrow, to look for an index, a unit or a long decimal."""
    file = paths([path])
    ((pandas, has_arrow_schema, has_bare_integers, has_long_decimals),) = engine.connection.execute(
        f"""
        WITH notes AS (SELECT key, value FROM parquet_kv_metadata({file})),
        columns AS (SELECT * FROM parquet_schema({file}))
        SELECT (SELECT any_value(value) FROM notes WHERE key = 'pandas'),
          EXISTS (FROM notes WHERE key = 'ARROW:schema'),
          EXISTS (FROM columns WHERE type = 'INT64' AND logical_type IS NULL),
          EXISTS (FROM columns WHERE precision > 38)"""
    ).fetchall()
    has_index = bool(re.search(rb'"kind": ?"range", ?"name": ?(?! ?null)', pandas or b""))
    return has_index or has_long_decimals or (has_arrow_schema and has_bare_integers)


def _range_index(schema: pa.Schema, wanted: Collection[str]) -> dict[str, Any] | None:
    """A named index that pandas has saved as its start and step alone."""
    notes = json.loads((schema.metadata or {}).get(b"pandas", "{}"))
    for index in notes.get("index_columns", ()):
        name = index.get("name") if isinstance(index, dict) else None
        if name is not None and name not in schema.names:
            return index if not wanted or matching(wanted, [str(name)]) else None
    return None


def _arrow_reader(
    file: File, engine: Engine, path: Path, names: Sequence[str], index: dict[str, Any] | None
) -> Reader:
    import pyarrow as pa

    numbers = range(index["start"], index["stop"], index["step"]) if index else range(0)

    def batches(places: list[int]) -> Iterator[pa.RecordBatch]:
        with _opened(file, path) as opened:
            if index and len(numbers) != opened.metadata.num_rows:
                problem = f"pandas saved the index {index['name']!r} for other rows than these"
                raise refusal(file, f"{problem}; save it as a column, with reset_index()")
            empty, before = pa.RecordBatch.from_pylist([], opened.schema_arrow), 0
            for batch in (each for part in ([empty], opened.iter_batches()) for each in part):
                if index:
                    own = numbers[before : before + len(batch)]
                    batch = batch.append_column("index", pa.array(own, pa.int64()))
                before += len(batch)
                yield batch.select(places)

    return StreamReader(file, engine, [*names, str(index["name"])] if index else names, batches)


@contextmanager
def _opened(file: File, path: Path) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path, coerce_int96_timestamp_unit="us") as opened:
            yield opened
    except (pa.ArrowException, OSError) as error:
        raise _unreadable(file, error) from error


def _unreadable(file: File, error: Exception) -> SourceError:
    gist = str(error).partition("\n")[0]
    return refusal(file, f"is not a readable Parquet file ({gist})")


def _holds(folder: PurePath, ending: str) -> bool:
    return any(Path(folder).glob(f"*{ending}"))
