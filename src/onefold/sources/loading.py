"""Run a query over the rows of some readers, and keep its result."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from onefold.engine import QueryError
from onefold.engine.sql import literals
from onefold.engine.values import NO_VALUE, Value, first_value
from onefold.sources.names import folded
from onefold.sources.reader import Reader, Scan, bad_rows_error, refusal


def load(batch: Sequence[Reader], names: Collection[str], query: Callable[[Scan], str]) -> str:
    """Keep a query over a batch in a table, whose `rowid` counts the rows from 0."""
    while True:
        try:
            return _kept(batch, names, query)
        except QueryError as error:
            mended = [reader.mend() for reader in batch]
            if not any(mended):
                others = " or a file beside it" if len(batch) > 1 else ""
                raise refusal(batch[0].source, f"cannot read it{others}: {error}") from error


def load_text(reader: Reader, names: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Keep some fields as text. Gives the table, and the column of each field that is there."""
    columns: dict[str, str] = {}

    def query(scan: Scan) -> str:
        columns.update({name: f"c{i}" for i, name in enumerate(names) if name in scan.values})
        texts = {column: scan.values[name].text for name, column in columns.items()}
        return scan.layers.query({"_file": "_file", **texts})

    table = load([reader], names, query)
    if reader.bad_rows:
        raise bad_rows_error(reader.bad_rows, len(reader.bad_rows))
    return table, columns


def _kept(batch: Sequence[Reader], names: Collection[str], query: Callable[[Scan], str]) -> str:
    engine, scan = batch[0].engine, batch[0].scan(batch, names)
    _add_partitions(scan, batch, names)
    table = engine.scan(query(scan), scan.files)
    if scan.rows is not None and (found := engine.count(table)) != scan.rows:
        engine.drop(table)
        raise QueryError(f"the engine gave {found:,} of its {scan.rows:,} rows")
    return table


def _add_partitions(scan: Scan, batch: Sequence[Reader], names: Collection[str]) -> None:
    """Where a row has no value for a field, the name of one of its file's folders may."""
    partitions = [{folded(k): v for k, v in each.source.partition.items()} for each in batch]
    for name in names if any(partitions) else ():
        if any(folded(name) in partition for partition in partitions):
            by_file = literals(partition.get(folded(name)) or None for partition in partitions)
            named = Value(scan.layers.let(f"[{by_file}][_file + 1]", name))
            scan.values[name] = first_value([scan.values.get(name, NO_VALUE), named])
