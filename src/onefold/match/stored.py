"""A stored type's records, and what the graph knows about them, as `propose` takes them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from onefold.decisions import decided_vertices
from onefold.engine.sql import column, with_steps
from onefold.errors import OnefoldError, counted, unknown
from onefold.manifest import Property
from onefold.match.arrays import NO_PAIRS, Pairs
from onefold.match.proposing import Knowledge, RecordTable
from onefold.resolve import Resolution

_LONGEST = 400  # characters of a value that are compared


def read(
    resolution: Resolution, fields: Sequence[str], distinct: Collection[str], memory: int
) -> tuple[RecordTable, Knowledge]:
    """The records of these `fields`, or the usual. It refuses what `memory` bytes cannot match."""
    engine, vertex = resolution.engine, resolution.vertex
    usual = [name for name, declared in vertex.fields.items() if _is_matched(declared)]
    fields = list(dict.fromkeys(fields or usual))
    if not fields:
        raise OnefoldError(f"{vertex.name!r} has no field to match by")
    _check("field", fields, vertex.fields)
    _check("resource", distinct, resolution.records.fragments.manifest.resources)
    texts = [f"left({column(field)}, {_LONGEST})" for field in fields]
    steps = {"identified": resolution.with_ids(resolution.statements())}
    _refuse_too_much(resolution, texts, memory)
    # In the order of their values, so that the order of files and rows changes nothing.
    query = f"SELECT _id, _resource, {', '.join(texts)}, _seq FROM identified ORDER BY ALL"
    ids, resources, *values, places = engine.arrow(with_steps(steps, query)).columns

    def rows_of(pairs: pa.Table) -> Pairs:
        sides = (
            pc.index_in(side.cast(pa.int64()), places.cast(pa.int64())) for side in pairs.columns
        )
        return Pairs(*map(np.asarray, sides)).distinct()

    steps = {"decided": decided_vertices(resolution)}
    query = "SELECT left_seq, right_seq, verdict FROM decided WHERE NOT is_accepted"
    decided = engine.arrow(with_steps(steps, query))
    same, apart = (
        rows_of(decided.filter(pc.field("verdict") == verdict).drop_columns("verdict"))
        for verdict in ("same", "apart")
    )
    refused = rows_of(engine.arrow(_refused(resolution))) if resolution.refusals else NO_PAIRS
    return RecordTable(ids, resources, pa.table(values, names=fields)), Knowledge(
        same, apart, refused
    )


def _is_matched(field: Property) -> bool:
    return not (isinstance(field.semantics, Mapping) and field.semantics.get("match") is False)


def _check(what: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise OnefoldError(unknown(what, name, known))


def _refused(resolution: Resolution) -> str:
    """For each value that links nothing, two records of different vertices that carry it."""
    records = resolution.records
    steps = {
        "members": resolution.members(),
        "carried": records.carried("members", ["_seq", "_key"], enumerate(records.identifiers())),
    }
    query = f"""
        SELECT arg_min(_seq, (_key, _seq)), arg_max(_seq, (_key, _seq))
        FROM carried WHERE _value IN (SELECT _value FROM {resolution.refusals})
        GROUP BY _value HAVING min(_key) < max(_key)"""
    return with_steps(steps, query)


def _refuse_too_much(resolution: Resolution, texts: Sequence[str], memory: int) -> None:
    sizes = " + ".join(f"coalesce(strlen({text}), 0)" for text in texts)
    query = f"SELECT count(*), coalesce(sum({sizes}), 0) FROM statements"
    records, size = resolution.engine.row(
        with_steps({"statements": resolution.statements()}, query)
    )
    needed = _bytes_needed(records, len(texts), int(size))
    if needed > memory:
        raise OnefoldError(
            f"matching {counted(records, 'record')} of {resolution.vertex.name!r} takes about"
            f" {needed / 1e6:,.0f}MB, and {memory / 1e6:,.0f}MB are allowed;"
            " raise --memory, or choose fewer fields with --field"
        )


def _bytes_needed(records: int, fields: int, text: int) -> int:
    """Above the peaks that were measured: the libraries, the pairs compared, and the text."""
    pairs = min(12 * records, 500_000) + 2 * records
    with_trigrams = text if fields <= 5 else min(text, 3_000_000)
    return 320_000_000 + pairs * (100 + 40 * fields) + 20 * text + 50 * with_trigrams
