"""Data handed over from Python: Arrow, pandas and Polars frames, and lists of dicts."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.sources.files import ScratchCopy
from onefold.sources.reader import Reader, Source, refusal
from onefold.sources.typed import table_reader

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class FrameSource(Source):
    data: Any

    def open(self, engine: Engine, wanted: Collection[str] = ()) -> Reader:
        data, path = self.data, engine.scratch / f"{engine.name('records')}.jsonl"
        try:
            if type(data).__module__.partition(".")[0] == "pandas" and hasattr(data, "columns"):
                return table_reader(self, engine, _from_pandas(data))
            if hasattr(data, "__arrow_c_stream__"):
                import pyarrow as pa

                return table_reader(self, engine, pa.table(data))
            if isinstance(data, Mapping | bytes):
                raise TypeError("it has no rows")
            with path.open("w", encoding="ascii") as file:
                file.writelines(to_json(record) + "\n" for record in data)
        except (TypeError, ValueError, RecursionError) as error:
            what = f"this {type(data).__name__} is not a path, a data frame or a list of dicts"
            raise refusal(self, f"{what} ({error})") from error
        options = self.options.but(format=None, encoding=None, records="")
        return ScratchCopy(self.name, options, path).open(engine, wanted)


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    for method in ("isoformat", "tolist", "hex" if isinstance(value, bytes) else "__str__"):
        if hasattr(value, method):
            return getattr(value, method)()
    return None


to_json = json.JSONEncoder(default=_plain).encode


def json_column(values: Iterable[Any]) -> pa.Array:
    """Values of mixed types, each kept as it is."""
    import pyarrow as pa

    texts = [str(value) if type(value) is int else to_json(value) for value in values]
    return pa.array(texts, pa.string()).cast(pa.json_())


def _from_pandas(frame: Any) -> pa.Table:
    import pyarrow as pa

    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = []
    for _, series in frame.items():
        try:
            columns.append(pa.array(series, from_pandas=True))
        except (pa.ArrowException, OverflowError, TypeError):
            columns.append(json_column(series))
    return pa.Table.from_arrays(columns, names=list(map(str, frame.columns)))
