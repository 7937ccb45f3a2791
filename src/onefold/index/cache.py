"""Build each index when it is first needed, and again if it is not whole."""

from __future__ import annotations

import json
import os
import shutil
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from weakref import WeakValueDictionary

import duckdb
import numpy as np
import pyarrow as pa

from onefold.engine import Engine
from onefold.files import pieces, sync
from onefold.index.arrays import (
    as_array,
)
from onefold.index.files import IndexedFile, entries_of
from onefold.mapping.fields import digest
from onefold.store import Snapshot
from onefold.store.snapshots import checksum, checksum_read_again, stamp

_MOST_SEGMENT_ROWS = 2**20
_ADDED_COLUMNS = 4
"""About how many an index has beyond those of its file."""
_building: WeakValueDictionary[Path, threading.Lock] = WeakValueDictionary()
"""So that threads wait for one index, and do not each build it."""


def indexed(
    engine: Engine,
    snapshot: Snapshot,
    file: str,
    rules: object,
    query: Callable[[], str],
    searches: Mapping[str, Sequence[str]],
    series: str = "",
) -> IndexedFile:
    """The index of what a query makes of one file, built unless it is there and whole.

    `rules` is all else that the query depends on. Each search names columns of UBIGINT, or lists
    of them, in which 0 stands for nothing. Of a file's indexes with one `series`, only the last
    is kept.
    """
    # The engine's hash may change from one version to the next.
    name = f"{series}-{digest((rules, searches, duckdb.__version__))}".lstrip("-")
    folder = snapshot.index_folder / file / name
    if not _is_whole(folder):
        with _building.setdefault(folder, threading.Lock()):
            if not _is_whole(folder):
                with closing(_batches(engine, query(), snapshot.path(file))) as batches:
                    _build(batches, searches, folder, series)
    return IndexedFile(folder, searches)


def _batches(engine: Engine, query: str, source: Path) -> Generator[pa.RecordBatch]:
    """A query's rows in segments that fit in memory. There is one even of no rows."""
    import pyarrow.parquet as pq

    columns = len(pq.read_schema(pieces(source)[0])) + _ADDED_COLUMNS
    most_rows = min(_MOST_SEGMENT_ROWS, (engine.room or 2**32) // (200 * columns) + 1)
    is_empty = True
    with engine.in_any_order():
        for batch in engine.batches(query, most_rows):
            is_empty = False
            yield batch
    if is_empty:
        schema = engine.arrow(f"SELECT * FROM ({query}) LIMIT 0").schema
        yield pa.RecordBatch.from_arrays([pa.nulls(0, each.type) for each in schema], schema=schema)


def _build(
    batches: Iterator[pa.RecordBatch],
    searches: Mapping[str, Sequence[str]],
    folder: Path,
    series: str,
) -> None:
    for outdated in folder.parent.glob(f"{series}-*") if series else [folder]:
        shutil.rmtree(outdated, ignore_errors=True)
    draft = folder.with_name(f"draft-{os.urandom(6).hex()}")
    draft.mkdir(parents=True)
    try:
        _write(batches, searches, draft)
        _record(draft)
        with suppress(OSError):  # another process was quicker
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write(
    batches: Iterator[pa.RecordBatch], searches: Mapping[str, Sequence[str]], folder: Path
) -> None:
    first, entry_schema = next(batches), pa.schema([("entry", pa.uint64())])
    with ExitStack() as stack:

        def opened(name: str, columns: pa.Schema) -> pa.ipc.RecordBatchFileWriter:
            sink = stack.enter_context(pa.OSFile(str(folder / name), "wb"))
            return stack.enter_context(pa.ipc.new_file(sink, columns))

        rows = opened("rows", first.schema)
        arrays = {name: opened(name, entry_schema) for name in searches}

        def add(batch: pa.RecordBatch) -> None:
            rows.write_batch(batch)
            for name, columns in searches.items():
                entries = np.concatenate([entries_of(batch.column(each)) for each in columns])
                entries.sort()
                arrays[name].write_batch(pa.RecordBatch.from_arrays([as_array(entries)], ["entry"]))

        with ThreadPoolExecutor(1) as pool:  # one segment is sorted while the next is read
            adding = pool.submit(add, first)
            del first
            for batch in batches:
                adding.result()
                adding = pool.submit(add, batch)
            adding.result()


def _record(folder: Path) -> None:
    """Note each file's checksum, and the stamp under which it need not be read again."""
    files = sorted(path for path in folder.iterdir() if path.name != "checksums")
    with ThreadPoolExecutor() as pool:
        syncing = pool.map(sync, files)
        found = {path.name: (checksum(path), stamp(path)) for path in files}
        list(syncing)
    (folder / "checksums").write_text(json.dumps(found))


def _is_whole(folder: Path) -> bool:
    try:
        recorded = json.loads((folder / "checksums").read_text())
        touched = {n: crc for n, (crc, was) in recorded.items() if stamp(folder / n) != was}
    except (OSError, ValueError, TypeError, AttributeError):
        return False
    if not recorded or any(checksum(folder / name) != crc for name, crc in touched.items()):
        return False
    if touched:  # as by a copy of the store
        with suppress(OSError):
            _record(folder)
    return True


def damaged_indexes(snapshot: Snapshot) -> list[Path]:
    """The folders of the indexes that are not as they were written, by all of their bytes."""

    def is_sound(folder: Path) -> bool:
        try:
            recorded = json.loads((folder / "checksums").read_text())
            return all(checksum_read_again(folder / n) == crc for n, (crc, _) in recorded.items())
        except (OSError, ValueError, TypeError, AttributeError):
            return False

    folders = sorted(snapshot.index_folder.glob("*/*"))
    return [each for each in folders if not each.name.startswith("draft-") and not is_sound(each)]
