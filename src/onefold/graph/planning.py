"""What a change of manifest would do."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from onefold.engine import Engine
from onefold.engine.portions import grouped_table
from onefold.engine.sql import with_steps
from onefold.graph.ingesting import REMAPPED, proposed, refuse_other_schema
from onefold.history import FATES
from onefold.loading import Reading
from onefold.manifest import Manifest, ManifestLike, Vertex, load_manifest
from onefold.manifest.changes import Operation, in_order, rekey, rekey_reason, schema_changes
from onefold.mapping.plan import plan_resource
from onefold.resolve import Resolution
from onefold.resolve.keys import readable_key
from onefold.revision import identified, stored_manifest, transition
from onefold.store import Draft, StoredTable

_EXAMPLES = 3


@dataclass(frozen=True)
class Example:
    fate: str
    old_id: str
    old_key: str
    new_keys: list[str]
    """The first few."""


@dataclass(frozen=True)
class Effect:
    """What becomes of one type's stored vertices. Each counts under one fate."""

    before: int
    after: int
    keep: int
    move: int
    split: int
    fuse: int
    drop: int
    examples: list[Example]


@dataclass(frozen=True)
class MigrationPlan:
    operations: list[Operation]
    effects: dict[str, Effect] = field(default_factory=dict)
    """Measured only against a store."""

    @property
    def blocked(self) -> list[Operation]:
        """The operations of more than low risk."""
        return [operation for operation in self.operations if operation.risk != "LOW"]


def plan(old: ManifestLike, new: ManifestLike) -> MigrationPlan:
    """The operations that lead from one manifest to another, with their risks."""
    return _compare(load_manifest(old), load_manifest(new))


def _compare(old: Manifest, new: Manifest) -> MigrationPlan:
    was, vertices, resources = old.vertices, new.vertices, new.resources
    remapped: dict[str, None] = {}
    for name, resource in old.resources.items():
        if name in resources:
            before = plan_resource(old, resource).recipes()
            after = plan_resource(new, resources[name]).recipes()
            for kind in before.keys() & after.keys():
                keys = vertices[kind].primary_fields
                if any(before[kind].get(key) != after[kind].get(key) for key in keys):
                    remapped[kind] = None
    rekeys = [rekey(n, REMAPPED) for n in sorted(remapped) if not rekey_reason(was[n], vertices[n])]
    return MigrationPlan(in_order(schema_changes(old, new) + rekeys))


def measure(engine: Engine, draft: Draft, new: Manifest, reading: Reading) -> MigrationPlan:
    """Resolve the stored data under the new manifest, in a draft that is thrown away."""
    old = stored_manifest(draft.commit)
    refuse_other_schema(old, new)
    found = _compare(old, new)
    if not any(operation.kind == "REKEY_VERTEX" for operation in found.operations):
        return found
    proposal, _, _ = proposed(engine, draft, new, reading, rekey=True)
    change, effects = transition(engine, draft, proposal, lambda message: None), {}
    for name, vertex in new.vertices.items():
        stored = draft.commit.vertex_table(name)
        was, now = (side.of_vertex(name, "write") for side in (change.before, change.after))
        if stored and (old.vertices[name] != vertex or was != now):
            with engine.expecting(sum(part.cells for part in now)):
                later, moves, _ = identified(change, name)
                if moves:
                    effects[name] = _effect(stored, old.vertices[name], later, moves)
    return replace(found, effects=effects)


def _effect(stored: StoredTable, old: Vertex, later: Resolution, moves: str) -> Effect:
    engine, new = later.engine, later.vertex
    counts = dict(engine.rows(f"SELECT fate, count(DISTINCT old_id) FROM {moves} GROUP BY fate"))
    examples = []
    for fate in FATES[1:]:
        first = (
            f"SELECT DISTINCT old_key FROM {moves} WHERE fate = '{fate}'"
            f" ORDER BY 1 LIMIT {_EXAMPLES}"
        )
        for old_id, old_key, new_keys in engine.rows(
            f"SELECT old_id, old_key, list(new_key ORDER BY new_key)[:{_EXAMPLES}] FROM {moves}"
            f" WHERE old_key IN ({first}) GROUP BY old_id, old_key ORDER BY old_key"
        ):
            heirs = [readable_key(new, key) for key in new_keys if key]
            examples.append(Example(fate, old_id, readable_key(old, old_key), heirs))
    before, after = stored.counts["vertices"], _vertices(later)
    counts["keep"] = before - sum(counts.values())
    return Effect(before, after, examples=examples, **{fate: counts.get(fate, 0) for fate in FATES})


def _vertices(resolution: Resolution) -> int:
    engine, records = resolution.engine, resolution.records
    keys = with_steps({"members": resolution.members()}, "SELECT _key FROM members")
    query = "SELECT count(DISTINCT _key) AS vertices FROM portion"
    cells = 2 * sum(part.rows for part in records.parts())
    counted = grouped_table(engine, "counted", keys, ["_key"], cells, query)
    return int(engine.row(f"SELECT sum(vertices) FROM {counted}")[0])
