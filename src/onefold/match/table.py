"""Proposals as the table that users get."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from onefold.engine import Engine
from onefold.engine.sql import identifier
from onefold.match.arrays import Flags, Floats, Ints, Pairs
from onefold.match.conflicts import IN_PART, OUTRIGHT, conflicts
from onefold.match.levels import MISSING, compare
from onefold.match.profiles import Profiles
from onefold.targets import guarded, write_csv_rows

PROPOSALS = pa.schema(
    {
        "left": pa.string(),
        "right": pa.string(),
        "score": pa.float64(),
        "for": pa.list_(pa.string()),
        "against": pa.list_(pa.string()),
        "left_values": pa.string(),
        "right_values": pa.string(),
    }
)


def proposals(
    ids: pa.Array, examples: pa.Table, vertices: Profiles, pairs: Pairs, scores: Floats
) -> pa.Table:
    """`examples` has a record of each vertex."""
    scores = np.round(scores, 4)
    order = np.lexsort((pairs.codes(), -scores))
    pairs = Pairs.of_codes(pairs.codes()[order])
    levels, values, _ = compare(vertices, pairs)
    differ = np.isin(conflicts(vertices, pairs, levels, values).grades, (IN_PART, OUTRIGHT))
    names = [field.name for field in vertices.fields]
    columns = [
        *map(ids.take, pairs),
        scores[order],
        _named((levels != MISSING) & ~differ, names),
        _named(differ, names),
        *(_in_a_line(examples, side) for side in pairs),
    ]
    return pa.table(columns, names=PROPOSALS.names).cast(PROPOSALS)


def _named(flags: Flags, names: Sequence[str]) -> pa.ListArray:
    """For each pair, the names of the fields that are flagged."""
    ends = np.concatenate([[0], np.cumsum(flags.sum(axis=0))]).astype(np.int32)
    return pa.ListArray.from_arrays(ends, pa.array(names).take(np.nonzero(flags.T)[1]))


def _in_a_line(records: pa.Table, rows: Ints) -> pa.ChunkedArray:
    texts = [column.take(rows).cast(pa.string()) for column in records.columns]
    return pc.binary_join_element_wise(*texts, " | ", null_handling="replace")


def write_proposals(proposals: pa.Table, out: BinaryIO) -> None:
    """As CSV that a spreadsheet opens safely."""

    def cell(field: pa.Field) -> str:
        name = identifier(field.name)
        if pa.types.is_list(field.type):
            return guarded(f"nullif(array_to_string({name}, '; '), '')")
        return guarded(name) if pa.types.is_string(field.type) else name

    if not proposals.num_rows:
        out.write(f"{','.join(PROPOSALS.names)}\n".encode())
        return
    with Engine() as engine:
        file, cells = engine.scratch / "proposals.csv", ", ".join(map(cell, PROPOSALS))
        query = f"SELECT {cells} FROM {engine.register('proposals', proposals)}"
        write_csv_rows(engine, query, file, PROPOSALS.names)
        with file.open("rb") as written:
            shutil.copyfileobj(written, out)
