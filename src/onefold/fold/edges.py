"""Land edge fragments on their vertices, and fold the repeats."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from onefold.engine.layers import Layers
from onefold.engine.portions import write_grouped
from onefold.engine.sql import NO_TEXT, column, parquet, select, union_all, with_steps
from onefold.fold.keep import Folded, folded
from onefold.fold.traits import Traits, survey
from onefold.fold.types import Typing
from onefold.manifest import Edge
from onefold.manifest.schema import GENERAL_PLACEHOLDERS
from onefold.resolve import Fragments, Resolution, keys
from onefold.store import End, Part, Tier

Resolutions = Mapping[str, Resolution]
_Ends = tuple[End, End, str | None]


def landings(edge: Edge, resolutions: Resolutions, with_empty: bool = False) -> str:
    """Edge fragments with their `_source` and `_target` ids, which are NULL where there is none.

    A fragment with an empty end comes only `with_empty`. Unless an end has one match,
    `_source_value` or `_target_value` spells its key, and `_source_matches` or `_target_matches`
    counts its matches.
    """
    fragments, queries, steps = _fragments(edge, resolutions), [], {}
    join = "LEFT JOIN" if with_empty else "JOIN"
    for number, ((source, target, policy), parts) in enumerate(_by_ends(fragments, edge).items()):
        name, columns, joins = f"edge_fragments_{number}", {}, []
        steps[name] = fragments.select(parts, edge.fields)
        for side, end in (("_source", source), ("_target", target)):
            found = resolutions[end.type].matches(end, policy)
            joins.append(f"{join} {found} AS {side}_end ON {side}_end._seq = {side}_seq")
            columns[side] = f"{side}_end._id"
            columns[f"{side}_value"] = NO_TEXT if end.is_direct else f"{side}_end._wanted"
            columns[f"{side}_matches"] = "1" if end.is_direct else f"{side}_end._matches"
        queries.append("\n".join([f"SELECT {name}.*, {select(columns)}", f"FROM {name}", *joins]))
    return with_steps(steps, union_all(queries))


def survey_edges(edge: Edge, resolutions: Resolutions, open_fields: Collection[str]) -> Traits:
    return survey(resolutions[edge.source].engine, _landed(edge, resolutions), edge, open_fields)


def fold_edges(edge: Edge, resolutions: Resolutions, typing: Typing, path: Path) -> Folded:
    """Write `_source`, `_target`, `_relation`, a column for each property, and `_records`."""
    fragments = _fragments(edge, resolutions)
    engine, total = fragments.engine, fragments.count(fragments.of_edge(edge))
    example = _first_ambiguous(edge, resolutions)
    group = {name: name for name in ("_source", "_target", "_relation")}
    group |= {column(field): typing.values[field].sql for field in edge.identity_fields}
    is_upsert = fragments.manifest.ingestion_model.edges_on_duplicate == "upsert"

    def query(rows: str) -> str:
        default = "last" if is_upsert else "first"
        return folded(rows, group, edge.fields, typing, default, {"_records": "count(*)"})

    cells, landed = total * (len(edge.fields) + 3), _landed(edge, resolutions)
    written = write_grouped(engine, landed, ["_source", "_target"], cells, query, path)
    by_relation = engine.rows(
        f"SELECT _relation, count(*), sum(_records) FROM {parquet([path])} GROUP BY 1 ORDER BY 1"
    )
    extra, unresolved, ambiguous = _irregular_counts(edge, resolutions)
    resolved = sum(records for _, _, records in by_relation) - extra
    counts = {
        "records": total,
        "edges": written,
        "dropped": total - resolved - unresolved - ambiguous,
        "unresolved": unresolved,
        "ambiguous": ambiguous,
        "relations": {relation or "": count for relation, count, _ in by_relation},
    }
    return Folded(Tier(path.name, written), counts, example)


def _fragments(edge: Edge, resolutions: Resolutions) -> Fragments:
    return resolutions[edge.source].records.fragments


def _by_ends(fragments: Fragments, edge: Edge) -> dict[_Ends, list[Part]]:
    """An edge's parts, by how they name their ends and what they do if those are ambiguous."""
    alike: dict[_Ends, list[Part]] = defaultdict(list)
    for part in fragments.of_edge(edge):
        assert part.shape.target
        alike[part.shape.source, part.shape.target, part.shape.on_ambiguous].append(part)
    return alike or {(End(edge.source), End(edge.target), None): []}


def _landed(edge: Edge, resolutions: Resolutions) -> str:
    """The fragments that make edges, with key text in the fields that tell those apart."""
    both_ends = "SELECT * FROM landings WHERE _source IS NOT NULL AND _target IS NOT NULL"
    layers = Layers(with_steps({"landings": landings(edge, resolutions)}, both_ends))
    columns = {name: name for name in ("_seq", "_resource", "_source", "_target", "_relation")}
    columns |= {column(f, prefix): column(f, prefix) for f in edge.fields for prefix in "vk"}
    for field in edge.identity_fields:
        columns[column(field)] = keys.key_text(layers, column(field), GENERAL_PLACEHOLDERS)
    return layers.query(columns)


def _first_ambiguous(edge: Edge, resolutions: Resolutions) -> str | None:
    fragments, examples = _fragments(edge, resolutions), []
    for (source, target, policy), parts in _by_ends(fragments, edge).items():
        users = fragments.select(parts, ())
        for seq, end in (("_source_seq", source), ("_target_seq", target)):
            examples.append(resolutions[end.type].first_ambiguous(end, policy, users, seq))
    return next(filter(None, examples), None)


def _irregular_counts(edge: Edge, resolutions: Resolutions) -> tuple[int, int, int]:
    """The landings beyond one for a fragment, and the fragments that are unresolved or ambiguous.

    Only a lookup without exactly one match lands more or less often than once.
    """
    ends = [
        (end, policy)
        for source, target, policy in _by_ends(_fragments(edge, resolutions), edge)
        for end in (source, target)
    ]
    if not any(resolutions[end.type].has_irregular(end, policy) for end, policy in ends):
        return 0, 0, 0
    steps = {
        "landings": landings(edge, resolutions),
        "irregular": """
            SELECT count_if(_source IS NOT NULL AND _target IS NOT NULL) AS landed,
              bool_or(_source_matches = 0 OR _target_matches = 0) AS is_waiting
            FROM landings WHERE _source_matches <> 1 OR _target_matches <> 1 GROUP BY _seq""",
    }
    query = """
        SELECT sum(greatest(landed - 1, 0)), count_if(is_waiting),
          count_if(landed = 0 AND NOT is_waiting)
        FROM irregular"""
    extra, unresolved, ambiguous = resolutions[edge.source].engine.row(with_steps(steps, query))
    return int(extra or 0), int(unresolved or 0), int(ambiguous or 0)
