"""Columns that have types, as those of Parquet and of anything that arrives as Arrow."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Self

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.values import Kind, Value, json_value
from onefold.errors import SourceError
from onefold.sources.reader import Reader, Scan, Source, refusal

if TYPE_CHECKING:
    import pyarrow as pa

_PERIOD_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "s": "s"}


def _with_leaves(engine_type: str, leaves: str, replacement: str) -> str:
    """A nested type with some of its leaves changed. Quoted names are passed over."""
    pattern = rf'"[^"]*"|\'[^\']*\'|\b({leaves})(?=[,)[]|$)'
    return re.sub(pattern, lambda found: replacement if found[1] else found[0], engine_type)


def _value(layers: Layers, cell: str, engine_type: str) -> Value:
    text = f"CAST({cell} AS VARCHAR)"
    if engine_type == "JSON":
        return json_value(layers.let(f"CAST(json({cell}) AS VARCHAR)"))
    if engine_type.endswith("]") or engine_type.startswith(("STRUCT", "MAP", "UNION", "VARIANT")):
        # JSON would round a decimal and widen a float, so those go by way of text.
        exact = _with_leaves(engine_type, r"DECIMAL\(\d+,\d+\)", "VARCHAR")
        steps = (_with_leaves(exact, "FLOAT", leaf) for leaf in ("VARCHAR", "DOUBLE"))
        for step in dict.fromkeys(step for step in steps if step != engine_type):
            cell = f"CAST({cell} AS {step})"
        return json_value(layers.let(f"CAST(to_json({cell}) AS VARCHAR)"))
    if engine_type.endswith(("INT", "INTEGER")):
        return Value(text, Kind.INT)
    if engine_type in ("FLOAT", "DOUBLE"):
        # By way of text, so that a single-precision 1.1 stays 1.1.
        number = cell if engine_type == "DOUBLE" else layers.let(f"CAST({text} AS DOUBLE)")
        return Value(f"number_text({number})", Kind.FLOAT)
    if engine_type.startswith("DECIMAL"):
        whole = engine_type.endswith(",0)")
        short = rf"regexp_replace(rtrim(rtrim({text}, '0'), '.'), '^(-?)(\.|$)', '\10\2')"
        return Value(text if whole else short, Kind.DECIMAL)
    if engine_type == "DATE" or engine_type.startswith("TIMESTAMP"):
        return _time(layers, cell, engine_type)
    if engine_type == "BLOB":
        return _bytes(layers, cell)
    return Value(text, Kind.BOOL if engine_type == "BOOLEAN" else Kind.TEXT)


def _bytes(layers: Layers, cell: str) -> Value:
    """Impala and early Hive write text as bytes. Any other bytes are escaped, as in `\\x00`."""
    decoded = layers.let(f"try(decode({cell}))")
    is_text = rf"NOT regexp_matches({decoded}, '[\p{{Cc}}\\]|^[\pZ\p{{Cf}}]|[\pZ\p{{Cf}}]$')"
    # A byte 0x20 at an end is no padding.
    escaped = rf"regexp_replace(CAST({cell} AS VARCHAR), '^ | $', '\\x20', 'g')"
    return Value(f"CASE WHEN {is_text} THEN {decoded} ELSE {escaped} END")


def _time(layers: Layers, cell: str, engine_type: str) -> Value:
    """A time before the year 1 has no ISO form that the engine reads, so it is text."""
    kind, zone = Kind.DATE if engine_type == "DATE" else Kind.TIMESTAMP, ""
    if "ZONE" in engine_type or "TZ" in engine_type:
        unit = "_NS" if engine_type.endswith("_NS") else ""
        cell, kind, zone = f"CAST({cell} AS TIMESTAMP{unit})", Kind.INSTANT, " || 'Z'"
    text = layers.let(f"CAST({cell} AS VARCHAR)")
    is_early = f"contains({text}, 'BC')"
    return Value(
        f"CASE WHEN {is_early} THEN {text} ELSE replace({text}, ' ', 'T') END{zone}",
        f"CAST(CASE WHEN {is_early} THEN {Kind.TEXT:d} ELSE {kind:d} END AS SMALLINT)",
    )


def typed_scan(
    reader: Reader, base: str, places: Mapping[str, int], types: Mapping[int, str]
) -> Scan:
    """`base` has a column `c0`, `c1`… for each place, in the engine's type."""
    layers, values = Layers(base), {}
    for name, place in places.items():
        value = _value(layers, f"c{place}", types[place])
        text = reader.without_nulls(layers.let(value.text))
        values[name] = Value(layers.let(text, name), value.kind)
    return Scan(layers, values)


class ArrowReader(Reader):
    """`fetch` gives the columns at some places of the header, and only those are read."""

    def __init__(
        self,
        source: Source,
        engine: Engine,
        header: Sequence[str],
        fetch: Callable[[list[int]], pa.Table | pa.RecordBatchReader],
        decimal_texts: Collection[int] = (),
    ) -> None:
        super().__init__(source, engine, header)
        self.fetch = fetch
        self.decimal_texts = decimal_texts

    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        places = self.positions(names)
        if not self.columns:
            return Scan(Layers("SELECT 0 AS _file WHERE FALSE"), {})
        fetched = sorted(set(places.values())) or [0]
        cells = ", ".join(f"c{place}" for place in fetched)
        rows = f"{self.engine.register('arrow', self.fetch(fetched))} AS cells({cells})"
        described = self.engine.rows(f"DESCRIBE SELECT * FROM {rows}")
        types = {place: column[1] for place, column in zip(fetched, described, strict=True)}
        scan = typed_scan(self, f"SELECT 0 AS _file, * FROM {rows}", places, types)
        for name, place in places.items():
            if place in self.decimal_texts:
                scan.values[name] = Value(scan.values[name].text, Kind.DECIMAL)
        return scan


class ReadAgain(Exception):
    """The rest of a stream does not fit the types of its first batch, but a new stream's will."""


class StreamReader(ArrowReader):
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
                yield from (_for_engine(self.source, batch) for batch in self._batches(places))
            except (SourceError, ReadAgain) as failure:
                self._failure = failure  # the engine passes on only a garbled text of it
                raise

        first = next(rest := watched())
        return pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], rest))


def table_reader(source: Source, engine: Engine, table: pa.Table) -> ArrowReader:
    def fetch(places: list[int]) -> pa.Table:
        return _for_engine(source, table.select(places))

    return ArrowReader(source, engine, table.column_names, fetch)


def period_frequency(field: pa.Field) -> str | None:
    """The unit of a column of pandas' periods, whose values count such units from 1970."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    notes = field.metadata or {}  # as it is read where pandas has not been imported
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(notes[b"ARROW:extension:metadata"])["freq"])
    return None


def _for_engine(source: Source, data: pa.Table | pa.RecordBatch) -> pa.Table | pa.RecordBatch:
    """With names that cannot clash, and periods as text."""
    for place, field in enumerate(data.schema):
        if frequency := period_frequency(field):
            data = data.set_column(place, field.name, _periods(source, data[place], frequency))
    return data.rename_columns([f"column{place}" for place in range(data.num_columns)])


def _periods(source: Source, column: pa.Array, frequency: str) -> pa.Array:
    import numpy as np
    import pyarrow as pa

    counts, unit = column.cast(pa.int64()), frequency.partition("-")[0]
    numbers = np.asarray(counts.fill_null(0))
    if unit == "Q":
        years, quarters = (1970 + numbers // 4).astype(str), (1 + numbers % 4).astype(str)
        texts = np.char.add(np.char.add(years, "Q"), quarters)
    elif unit in _PERIOD_UNITS:
        texts = numbers.astype(f"datetime64[{_PERIOD_UNITS[unit]}]").astype(str)
    else:
        raise refusal(source, f"it has periods of {frequency!r}; save them as text or as dates")
    return pa.array(texts, pa.string(), mask=np.asarray(counts.is_null()))
