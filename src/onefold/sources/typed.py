"""Sources whose columns have types: Parquet, and anything that arrives as Arrow."""

from __future__ import annotations

import gzip
import re
import shutil
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Self

from onefold.engine import Engine, QueryError
from onefold.engine.layers import Layers
from onefold.engine.sql import parquet, paths
from onefold.engine.values import Kind, Value, json_value
from onefold.sources.files import FileSource
from onefold.sources.reader import Reader, Scan, Source, refusal

if TYPE_CHECKING:
    import pyarrow as pa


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
    if engine_type.startswith("TIMESTAMP"):
        if "ZONE" in engine_type or "TZ" in engine_type:
            in_utc = f"CAST({cell} AS TIMESTAMP{'_NS' * engine_type.endswith('_NS')})"
            return Value(f"replace(CAST({in_utc} AS VARCHAR), ' ', 'T') || 'Z'", Kind.INSTANT)
        return Value(f"replace({text}, ' ', 'T')", Kind.TIMESTAMP)
    return Value(text, {"BOOLEAN": Kind.BOOL, "DATE": Kind.DATE}.get(engine_type, Kind.TEXT))


def _scan(reader: Reader, base: str, places: Mapping[str, int], types: Mapping[int, str]) -> Scan:
    layers, values = Layers(base), {}
    for name, place in places.items():
        value = _value(layers, f"c{place}", types[place])
        text = reader.without_nulls(layers.let(value.text))
        values[name] = Value(layers.let(text, name), value.kind)
    return Scan(layers, values)


class ParquetReader(Reader):
    def __init__(self, file: FileSource, engine: Engine, wanted: Collection[str]) -> None:
        self.path = file.path
        if file.is_gzipped:  # Parquet is read by seeking
            self.path = engine.scratch / engine.name("unzipped")
            with file.unzipping(), gzip.open(file.path) as packed, self.path.open("wb") as copy:
                shutil.copyfileobj(packed, copy)
        try:
            described = engine.rows(f"DESCRIBE SELECT * FROM {parquet([self.path])}")
        except QueryError as error:
            raise refusal(file, f"is not a readable Parquet file ({error})") from error
        names = [name for name, *_ in described]
        if any(re.search(r"_\d+$", name) for name in names):  # the engine numbers `x` beside `X`
            import pyarrow.parquet

            names = pyarrow.parquet.read_schema(self.path).names
        super().__init__(file, engine, names)
        self.types = tuple(engine_type for _, engine_type, *_ in described)
        if any("DOUBLE" in engine_type for engine_type in self.types):
            self._refuse_long_decimals(wanted)

    def _refuse_long_decimals(self, wanted: Collection[str]) -> None:
        """The engine would round them to doubles."""
        listed = f"SELECT 1 FROM parquet_schema({paths([self.path])}) WHERE precision > 38"
        if not self.engine.connection.execute(listed).fetchall():
            return
        import pyarrow.parquet

        for place, field in enumerate(pyarrow.parquet.read_schema(self.path)):
            is_read = not wanted or place in self.positions(wanted).values()
            if is_read and re.search(r"decimal256\((39|[4-7]\d),", str(field.type)):
                problem = f"the decimals of {field.name!r} are past the limit of 38 digits"
                raise refusal(self.source, f"{problem}; save that column as text")

    def layout(self) -> Hashable:
        # A column of that name hides the engine's own, so such a file is read alone.
        alone = id(self) if "file_index" in map(str.lower, self.header) else None
        return (self.header, self.types, self.source.options.null_values, alone)

    def scan(self, batch: Sequence[Self], names: Collection[str]) -> Scan:
        cells = ", ".join(f"c{place}" for place in range(len(self.header)))
        file = "CAST(file_index AS INTEGER)" if len(batch) > 1 else "0"
        rows = f"SELECT {file}, * FROM {parquet(reader.path for reader in batch)}"
        base = f"SELECT * FROM ({rows}) AS cells(_file, {cells})"
        return _scan(self, base, self.positions(names), dict(enumerate(self.types)))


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
        if not self.header:
            return Scan(Layers("SELECT 0 AS _file WHERE FALSE"), {})
        fetched = sorted(set(places.values())) or [0]
        cells = ", ".join(f"c{place}" for place in fetched)
        rows = f"{self.engine.register('arrow', self.fetch(fetched))} AS cells({cells})"
        described = self.engine.rows(f"DESCRIBE SELECT * FROM {rows}")
        types = {place: column[1] for place, column in zip(fetched, described, strict=True)}
        scan = _scan(self, f"SELECT 0 AS _file, * FROM {rows}", places, types)
        for name, place in places.items():
            if place in self.decimal_texts:
                scan.values[name] = Value(scan.values[name].text, Kind.DECIMAL)
        return scan


def table_reader(source: Source, engine: Engine, table: pa.Table) -> ArrowReader:
    def fetch(places: list[int]) -> pa.Table:
        return table.select(places).rename_columns([f"c{place}" for place in places])

    return ArrowReader(source, engine, table.column_names, fetch)
