"""Land edge fragments on their vertices, and fold the repeats."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from onefold.engine.layers import Layers
from onefold.engine.portions import write_grouped
from onefold.engine.sql import NO_TEXT, column, parquet, union_all
from onefold.fold.keep import folded, kept_types
from onefold.fold.types import typed_values
from onefold.identity.keys import key_text
from onefold.identity.records import Records, is_direct
from onefold.manifest import Edge
from onefold.manifest.schema import GENERAL_PLACEHOLDERS
from onefold.store import End, Part, Table


def landings(edge: Edge, records: Mapping[str, Records], with_empty: bool = False) -> str:
    """Edge fragments with their `_source` and `_target` ids, which are NULL where unresolved.

    `_is_whole` is false for a fragment with an empty end; those come only `with_empty`.
    `_source_value` and `_target_value` spell the key of an unresolved end.
    """
    fragments = records[edge.source].fragments
    alike: dict[tuple[End, End, str | None], list[Part]] = defaultdict(list)
    for part in fragments.of_edge(edge):
        assert part.shape.target
        alike[part.shape.source, part.shape.target, part.shape.on_ambiguous].append(part)
    queries = []
    for (source, target, policy), parts in (
        alike or {(End(edge.source), End(edge.target), None): []}
    ).items():
        rows = fragments.select(parts, edge.fields, edges=True)
        columns, joins = [], []
        for side, end in (("_source", source), ("_target", target)):
            records[end.type].refuse_ambiguous(end, policy, rows, f"{side}_seq")
            found = records[end.type].matches(end, policy)
            joins.append(
                f"{'LEFT ' * with_empty}JOIN {found} AS {side}_end ON {side}_end._seq = {side}_seq"
            )
            value = NO_TEXT if is_direct(end) else f"{side}_end._wanted"
            columns += [f"{side}_end._id AS {side}", f"{value} AS {side}_value"]
        is_whole = "_source_end._seq IS NOT NULL AND _target_end._seq IS NOT NULL"
        queries.append(
            f"SELECT edges.*, {', '.join(columns)}, {is_whole} AS _is_whole"
            f"\nFROM ({rows}) AS edges\n{' '.join(joins)}"
        )
    return union_all(queries)


def fold_edges(
    edge: Edge,
    records: Mapping[str, Records],
    default: str,
    new_file: Callable[[], Path],
    signature: str,
) -> Table:
    """Write `_source`, `_target`, `_relation`, a column for each property, and `_records`."""
    fragments, fields = records[edge.source].fragments, edge.fields
    engine, parts = fragments.engine, fragments.of_edge(edge)
    landed = landings(edge, records)
    layers = Layers(f"SELECT * FROM ({landed}) WHERE _source IS NOT NULL AND _target IS NOT NULL")
    columns = {name: name for name in ("_seq", "_resource", "_source", "_target", "_relation")}
    columns |= {column(field, prefix): column(field, prefix) for field in fields for prefix in "vk"}
    columns |= {
        column(f): key_text(layers, column(f), GENERAL_PLACEHOLDERS) for f in edge.identity_fields
    }
    rows = layers.query(columns)
    values = typed_values(engine, rows, fields, (), parts)
    group = {name: name for name in ("_source", "_target", "_relation")}
    group |= {column(field): values[field].sql for field in edge.identity_fields}
    total, path = sum(part.rows for part in parts), new_file()

    def query(rows: str) -> str:
        return folded(rows, group, fields, values, default, {"_records": "count(*)"})

    cells = total * (len(fields) + 3)
    written = write_grouped(engine, rows, ["_source", "_target"], cells, query, path)

    by_relation = engine.rows(
        f"SELECT _relation, count(*), sum(_records) FROM {parquet([path])} GROUP BY 1 ORDER BY 1"
    )
    whole = resolved = sum(count for _, _, count in by_relation)
    ends = {
        (end, part.shape.on_ambiguous)
        for part in parts
        for end in (part.shape.source, part.shape.target)
        if end
    }
    # Only a lookup without exactly one match makes more or fewer edges than one.
    if any(records[end.type].has_irregular(end, policy) for end, policy in ends):
        landed_on = "CASE WHEN _source IS NOT NULL AND _target IS NOT NULL THEN _seq END"
        irregular, rows_landed, landed_once = engine.row(
            f"SELECT count(DISTINCT _seq), count({landed_on}), count(DISTINCT {landed_on})"
            f" FROM ({landed}) WHERE coalesce(_source_value, _target_value) IS NOT NULL"
        )
        resolved += landed_once - rows_landed
        whole = resolved + irregular - landed_once
    counts = {
        "records": total,
        "edges": written,
        "dropped": total - whole,
        "unresolved": whole - resolved,
        "relations": [[relation, count] for relation, count, _ in by_relation],
    }
    return Table(
        *edge.key, path.name, kept_types(fields, values, edge.identity_fields), counts, signature
    )
