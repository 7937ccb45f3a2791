"""A query's source as a table in the engine, with a column of text for each name that it reads."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from os.path import expandvars
from pathlib import Path
from typing import IO, BinaryIO, cast

from onefold.engine import Engine
from onefold.engine.sql import all_of, literals
from onefold.entities.lines import File, binary
from onefold.entities.mapping.cells import compared, spelt
from onefold.entities.mapping.model import Query
from onefold.entities.mapping.plan import FilterPlan
from onefold.entities.mapping.planning import plan_filters
from onefold.errors import Fault, OnefoldError, SourceError, require, unknown
from onefold.manifest import Connector, text_encoding
from onefold.passwords import shown_uri
from onefold.sources import FileSource, Reader, Scan, ScratchCopy, TableSource, load, load_text

_CSV = Connector(format="csv")
_GZIP_MARK = b"\x1f\x8b"
_BATCH_BYTES = 2**16


def load_tables(
    engine: Engine, query: Query | File, names: Sequence[str], encoding: str | None
) -> Iterator[str]:
    """A table for a CSV file, for each of a query's files, or for its joined tables."""
    if not isinstance(query, Query):
        yield _csv_table(engine, query, names, encoding)
        return
    if query.database:
        yield _joined(engine, query, expandvars(query.database), names)
    for address in (*query.csv_url, *query.csv_urls):
        file = _located(engine, address)
        yield _csv_table(engine, file, names, encoding)


def local_files(query: Query) -> list[str]:
    """The files that a query may read on this machine."""
    files = [_as_path(address) for address in (*query.csv_url, *query.csv_urls)]
    if query.database:
        files.append(expandvars(query.database).partition(":///")[2].partition("?")[0])
    return [file for file in files if file and "\0" not in file]


def _located(engine: Engine, address: str) -> str | FileSource:
    if expandvars(address).lower().startswith(("http://", "https://")):
        return _download(engine, address)
    return _as_path(address)


def _as_path(address: str) -> str:
    place = expandvars(address)
    if place.lower().startswith("file://"):
        from urllib.request import url2pathname  # which takes 20 ms to load

        return url2pathname(place[len("file://") :].removeprefix("localhost"))
    return place


def _csv_table(
    engine: Engine, file: File | FileSource, names: Sequence[str], encoding: str | None
) -> str:
    try:
        options = _CSV.but(encoding=encoding and text_encoding(encoding))
    except ValueError as error:
        raise OnefoldError(str(error)) from None
    # A mapping has no such options, so they are as in ftm.
    options = options.but(skip_footer=0, short_rows=True, quote='"', escape="")
    advice = "give --encoding, such as windows-1252 or utf-16-le, or save the file as UTF-8"
    source = replace(_as_source(engine, file), options=options, encoding_advice=advice)
    reader = source.open(engine, names)
    found = reader.positions(names)
    _refuse_absent(source.label, [name for name in names if name not in found], reader.header)
    return load_text(reader, names)[0]


def row_batches(engine: Engine, table: str, width: int) -> Iterator[bytes]:
    """A table's rows in order, as JSON arrays of arrays, which a worker parses by itself."""
    cells = ", ".join(f"c{place}" for place in range(width))
    with tempfile.TemporaryFile(dir=engine.scratch) as file:
        engine.write_lines(f"SELECT to_json([{cells}]) FROM {table}", cast("BinaryIO", file))
        file.seek(0)
        while lines := file.readlines(_BATCH_BYTES):
            yield b"[%b]" % b",".join(lines)


def _as_source(engine: Engine, file: File | FileSource) -> FileSource:
    if isinstance(file, FileSource):
        return file
    if not isinstance(file, str | PathLike):
        return _copy(engine, binary(file), str(getattr(file, "name", "<input>")))
    if Path(file).is_file():
        return FileSource(str(file), _CSV, Path(file))
    if "\0" in str(file) or not Path(file).exists():
        raise SourceError([Fault("there is no such file", str(file))])
    with Path(file).open("rb") as pipe:  # which cannot be read twice
        return _copy(engine, pipe, str(file))


def _copy(engine: Engine, stream: IO[bytes], name: str) -> FileSource:
    # The name cannot tell: a `.gz` that is served with gzip encoding arrives unpacked.
    start = stream.read(len(_GZIP_MARK))
    path = engine.scratch / (engine.name("input") + (".gz" if start == _GZIP_MARK else ""))
    with path.open("wb") as copy:
        copy.write(start)
        shutil.copyfileobj(stream, copy, 2**20)
    return ScratchCopy(name, _CSV, path)


def _download(engine: Engine, address: str) -> FileSource:
    requests = require("requests", "ftm")
    name = shown_uri(address)
    try:
        with requests.get(expandvars(address), stream=True, timeout=60) as response:
            if not response.ok:
                raise SourceError([Fault(f"the server answered {response.status_code}", name)])
            response.raw.decode_content = True
            return _copy(engine, response.raw, name)
    except (requests.RequestException, require("urllib3", "ftm").exceptions.HTTPError) as error:
        raise SourceError([Fault(f"the download failed ({type(error).__name__})", name)]) from None


def _refuse_absent(label: str, absent: Sequence[str], header: Sequence[str]) -> None:
    if not header:
        raise SourceError([Fault("is empty; it needs at least a header", label)])
    if absent:
        raise SourceError([Fault(unknown("column", name, header), label) for name in absent])


def _joined(engine: Engine, query: Query, uri: str, names: Sequence[str]) -> str:
    readers = {}
    for table in (*query.table, *query.tables):
        source = TableSource(table.table, Connector(table_name=table.table), uri)
        reader = readers[table.alias or table.table] = source.open(engine)
        reader.keeps_empty_text = reader.keeps_trailing_zeros = True
    sides = [side for join in query.joins for side in (join.left, join.right)]
    homes = _homes(readers, [*names, *sides, *query.filters, *query.filters_not])
    relations, order = [], []
    cells: dict[str, tuple[str, int]] = {}
    for alias, reader in readers.items():
        own = {name: column for name, (home, column) in homes.items() if home == alias}
        loaded = _load_typed(reader, list(own.values()))
        relations.append(loaded)
        order.append(f"{loaded}.rowid")
        cells |= {name: (loaded, place) for place, name in enumerate(own)}

    def cell(name: str, form: str) -> str:
        return "{}.{form}{}".format(*cells[name], form=form)

    columns = ", ".join(f"{cell(name, 'text')} AS c{place}" for place, name in enumerate(names))
    tests = [f"{cell(join.left, 'raw')} = {cell(join.right, 'raw')}" for join in query.joins]
    for test in plan_filters(query):
        tests.append(_passes(test, cell(test.column, "raw"), cell(test.column, "text")))
    sql = f"""
        SELECT {columns} FROM {", ".join(relations)}
        WHERE {all_of(tests)} ORDER BY {", ".join(order)}"""
    return engine.table("joined", sql)


def _passes(test: FilterPlan, raw: str, text: str) -> str:
    listed = literals(sorted(filter(None, test.values))) or "NULL"
    matches = f"coalesce({raw} IN ({listed}) OR {text} IN ({listed}), FALSE)"
    if None in test.values:
        matches = f"({matches} OR {text} IS NULL)"
    # ftm gives `filters_not` to the database, where NULL differs from nothing.
    return matches if test.keep else f"{raw} IS NOT NULL AND NOT {matches}"


def _homes(readers: dict[str, Reader], names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The table and column that each `column` or `table.column` means."""
    homes, label = {}, ", ".join(readers)
    for name in names:
        found = [
            (alias, column)
            for alias, reader in readers.items()
            if reader.positions([column := name.removeprefix(f"{alias}.")])
        ]
        if len(found) > 1:
            rivals = " or ".join(f"{alias}.{column}" for alias, column in found)
            raise SourceError([Fault(f"{name!r} is in several tables; write {rivals}", label)])
        if found:
            homes[name] = found[0]
    header = [f"{alias}.{column}" for alias, reader in readers.items() for column in reader.header]
    _refuse_absent(label, [name for name in names if name not in homes], header)
    return homes


def _load_typed(reader: Reader, columns: list[str]) -> str:
    """Each column as it is, for comparing, and as ftm spells it, for ids and values."""
    places = reader.positions(columns)

    def query(scan: Scan) -> str:
        selected = {"_file": "_file"}
        for place, column in enumerate(columns):
            value = scan.values[column]
            selected[f"raw{place}"] = compared(value)
            declared = reader.declared_types.get(places[column], "")
            selected[f"text{place}"] = spelt(reader.engine, value, declared)
        return scan.layers.query(selected)

    return load([reader], columns, query)
