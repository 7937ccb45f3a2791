"""What a change of manifest would do."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from onefold.engine import Engine
from onefold.graph.loading import Reading
from onefold.graph.revision import REMAPPED, Revision
from onefold.identity.keys import readable_key
from onefold.identity.moves import FATES
from onefold.manifest import Manifest, ManifestLike, load_manifest
from onefold.manifest.changes import Operation, in_order, rekey, rekey_reason, schema_changes
from onefold.mapping.plan import plan_resource
from onefold.store import Draft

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
    """Fold the stored data under the new manifest, in a draft that is thrown away."""
    revision = Revision(engine, draft, new)
    revision.refuse_other_schema()
    found = _compare(revision.old, new)
    if not any(operation.kind == "REKEY_VERTEX" for operation in found.operations):
        return found
    revision.load(reading, remap_only=True)
    revision.fold()
    return replace(found, effects={name: _effect(revision, name) for name in revision.moves})


def _effect(revision: Revision, name: str) -> Effect:
    engine, moves = revision.engine, revision.moves[name]
    counts = dict(engine.rows(f"SELECT fate, count(DISTINCT old_id) FROM {moves} GROUP BY fate"))
    old, new = revision.old.vertices[name], revision.manifest.vertices[name]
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
    before, after = (
        next(t.counts["vertices"] for t in commit.tables if t.key == (name, None, None))
        for commit in (revision.before, revision.after)
    )
    return Effect(before, after, examples=examples, **{fate: counts.get(fate, 0) for fate in FATES})
