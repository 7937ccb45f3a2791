"""Data handed over from Python: Arrow, pandas and Polars frames, and lists of dicts."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from onefold.engine import Engine
from onefold.sources.files import ScratchCopy
from onefold.sources.python_values import json_column, to_json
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
