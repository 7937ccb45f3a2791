"""Fold one table afresh, and follow its ids and its changes from the stored one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from onefold import fold, history
from onefold.engine.sql import parquet, union_all
from onefold.manifest import Edge, Vertex
from onefold.manifest.changes import rekey_reason
from onefold.mapping.fields import digest
from onefold.resolve import Fragments, Resolution, resolve, rules_of, stored_resolution, suspects
from onefold.revision.proposal import Transition
from onefold.store import FORMAT, StoredTable, Tier, feed, tiers


class Refolded(msgspec.Struct, frozen=True):
    table: StoredTable
    differences: str | None = None
    """A table of its changes; None if there is no earlier table to compare it with."""
    moves: str | None = None
    retiring: str | None = None
    """A query for the rows that it adds to the retired ids."""
    ambiguous: str | None = None
    resolution: Resolution | None = None
    """That of all its records, if they were all resolved."""


def rules_digest(fragments: Fragments, owner: Vertex | Edge) -> str:
    """Changes when the same fragments could fold to another table."""
    manifest, model = fragments.manifest, fragments.manifest.ingestion_model
    rules = [FORMAT, owner.to_data(), model.endpoints_on_ambiguous]
    if isinstance(owner, Edge):
        rules += [manifest.vertices[name].to_data() for name in (owner.source, owner.target)]
        rules.append(model.edges_on_duplicate)
    return digest(rules)


def identified(change: Transition, name: str) -> tuple[Resolution, str | None, str | None]:
    """A type's next resolution and, if ids can move, its `moves` and `retiring`."""
    draft, stored = change.draft, change.before.commit.vertex_table(name)
    later = resolve(change.after, rules_of(change.after, name, draft.path), draft.new_file)
    earlier = _earlier(change, stored) if stored and ids_can_move(change, stored, later) else None
    if earlier:
        touched = None
        if not rekey_reason(earlier.vertex, later.vertex):  # which may touch every vertex
            touched = history.touched_keys(earlier, later, change.same_rows())
        later, moves, _ = followed(change, earlier, later, draft.new_file, touched)
        return later, moves, history.retiring(earlier, moves, change.after.commit)
    if stored and "ids" in stored.tiers and later.vertex.stable_ids:
        kept = f"SELECT * FROM {tiers.relation_of(draft, stored, 'ids')}"
        later = _with_ids(later, kept, draft.new_file())
    return later, None, None


def refold_vertices(change: Transition, name: str) -> Refolded:
    later, moves, retiring = identified(change, name)
    vertex, parts = later.vertex, later.records.parts("write", "find")
    traits = fold.survey_vertices(later, fold.open_fields(vertex, parts))
    typing = fold.typing_of(vertex, traits)
    path = change.draft.new_file()
    folded = fold.fold_vertices(later, typing, path)
    evidence = {"traits": traits, **crowding(later, path, with_profiles=False)}
    least = suspects.crowded_from(evidence["sizes"])
    table = StoredTable(
        name,
        None,
        None,
        {"rows": (folded.rows,)} | {relation: (tier,) for relation, tier in later.files.items()},
        typing.columns,
        folded.counts | {"crowded": suspects.crowded(later.records, least) if least else {}},
        rules_digest(change.after, vertex),
        evidence,
        based_at=change.after.commit.number,
    )
    return Refolded(table, _differences(change, table), moves, retiring, folded.ambiguous, later)


def refold_edges(change: Transition, edge: Edge, resolutions: Mapping[str, Resolution]) -> Refolded:
    open_fields = fold.open_fields(edge, change.after.of_edge(edge))
    traits = fold.survey_edges(edge, resolutions, open_fields)
    typing = fold.typing_of(edge, traits)
    folded = fold.fold_edges(edge, resolutions, typing, change.draft.new_file())
    table = StoredTable(
        *edge.key,
        {"rows": (folded.rows,)},
        typing.columns,
        folded.counts,
        rules_digest(change.after, edge),
        {"traits": traits},
        edge.identity_fields,
        based_at=change.after.commit.number,
    )
    return Refolded(table, _differences(change, table), ambiguous=folded.ambiguous)


def followed(
    change: Transition,
    earlier: Resolution,
    later: Resolution,
    new_file: Callable[[], Path],
    among: str | None = None,
) -> tuple[Resolution, str, str]:
    """The later resolution with any ids that it keeps, and the tables of `moves` and `heirs`."""
    commit = change.after.commit
    pairs = history.heirs(earlier, later, change.same_rows(), among)
    if later.vertex.stable_ids:
        retired = history.retired_rows(replace(change.draft, commit=change.proposal.base), commit)
        ids = history.stable_ids(earlier, later, pairs, retired, commit)
        if among and "ids" in earlier.relations:
            untouched = f"{earlier.relations['ids']} ANTI JOIN {pairs} ON old_key = _key"
            ids = union_all([ids, f"SELECT * FROM {untouched}"])
        later = _with_ids(later, ids, new_file())
    return later, history.moves(earlier, later, pairs), pairs


def crowding(resolution: Resolution, vertices: Path, with_profiles: bool) -> dict[str, Any]:
    """The histogram of the vertices' `sizes` and, if any value is a candidate, the `profiles`."""
    found = resolution.engine.rows(
        f"SELECT _records, count(*), count_if({suspects.may_hold_suspects(resolution.vertex)})\n"
        f"FROM {parquet([vertices])} GROUP BY _records ORDER BY _records"
    )
    evidence: dict[str, Any] = {"sizes": {str(size): count for size, count, _ in found}}
    if with_profiles or any(doubtful for _, _, doubtful in found):
        profiles = suspects.profiles(resolution, only_if_needed=not with_profiles)
        if with_profiles or profiles:
            evidence["profiles"] = profiles
    return evidence


def _with_ids(resolution: Resolution, ids: str, path: Path) -> Resolution:
    tier = Tier(path.name, resolution.engine.write(ids, path))
    return replace(
        resolution,
        relations={**resolution.relations, "ids": parquet([path])},
        files={**resolution.files, "ids": tier},
    )


def ids_can_move(change: Transition, stored: StoredTable, later: Resolution) -> bool:
    """Not if records were only added, under the same rules, and each has the id of its own key."""
    before, parts = change.before, change.after.of_vertex(stored.type, "write")
    return bool(
        stored.rules != rules_digest(change.after, later.vertex)
        or later.vertex.stable_ids
        or later.relations
        or len(stored.tiers) > 1
        or change.after.row_keys(parts)
        or not set(before.of_vertex(stored.type, "write")) <= set(parts)
    )


def _earlier(change: Transition, stored: StoredTable) -> Resolution | None:
    """The stored resolution, or None if damage has taken the fragments behind it."""
    draft, before = change.draft, change.before
    parts = before.of_vertex(stored.type, "write")
    if not all(draft.is_whole(part.file) for part in [*parts, *before.row_keys(parts)]):
        return None
    rules = rules_of(before, stored.type, draft.path)
    if all(map(draft.is_whole, stored.files)):
        return stored_resolution(before, rules, draft, stored)
    again = resolve(before, rules, draft.new_file)
    if "ids" not in stored.tiers:
        return again
    ids = tiers.relation_of(draft, stored, "ids")  # nothing can rebuild these
    return replace(again, relations={**again.relations, "ids": ids})


def _differences(change: Transition, table: StoredTable) -> str | None:
    draft, stored = change.draft, change.before.commit.table(table.key)
    if not change.before.commit.tables:
        return None
    later, key = tiers.relation_of(draft, table), tiers.key_of(table)
    if stored is None:
        earlier, was = f"(SELECT * FROM {later} WHERE FALSE)", table.columns
    elif _is_comparable(stored, table) and all(
        draft.is_whole(t.file) for t in stored.tiers["rows"]
    ):
        earlier, was = tiers.relation_of(draft, stored), stored.columns
    else:
        return None
    with change.engine.expecting(change.after.cells):
        return feed.differences(change.engine, earlier, later, key, was, table.columns)


def _is_comparable(stored: StoredTable, table: StoredTable) -> bool:
    """Whether their rows are told apart in the same way."""
    return [(name, stored.columns[name]) for name in stored.identity] == [
        (name, table.columns[name]) for name in table.identity
    ]
