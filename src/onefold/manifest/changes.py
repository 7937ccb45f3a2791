"""The difference between two manifests, as operations with risks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from onefold.manifest.manifest import Manifest
from onefold.manifest.schema import Edge, Property, Vertex

Risk = Literal["LOW", "MEDIUM", "HIGH", "CRITICAL"]

_ORDER = ("ADD_", "_TYPE", "_KEEP", "REMOVE_", "CHANGE_", "REKEY_")


@dataclass(frozen=True)
class Operation:
    kind: str
    target: str
    risk: Risk
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.target} [{self.risk}]"


def in_order(operations: list[Operation]) -> list[Operation]:
    """Additions, changes of type, removals, and last changes of identity."""
    return sorted(operations, key=lambda op: next(i for i, w in enumerate(_ORDER) if w in op.kind))


def schema_changes(old: Manifest, new: Manifest) -> list[Operation]:
    """Types and properties are compared by name, so a rename is a removal and an addition."""
    operations = []
    before: Mapping[str, Vertex | Edge]
    after: Mapping[str, Vertex | Edge]
    for kind, before, after in (
        ("VERTEX", old.vertices, new.vertices),
        ("EDGE", _edges(old), _edges(new)),
    ):
        for name in dict.fromkeys([*before, *after]):
            target, a, b = f"{kind.lower()}:{name}", before.get(name), after.get(name)
            if a is None or b is None:
                operations.append(_presence(kind, target, b is not None, "HIGH"))
                continue
            operations += _field_changes(kind, target, a.fields, b.fields)
            if isinstance(a, Vertex) and isinstance(b, Vertex):
                operations += _identity_changes(target, a, b)
            elif (
                isinstance(a, Edge)
                and isinstance(b, Edge)
                and {*a.identity_fields} != {*b.identity_fields}
            ):
                detail = f"from {list(a.identity_fields)} to {list(b.identity_fields)}"
                operations.append(
                    Operation("CHANGE_EDGE_IDENTITY", f"{target}:identity", "CRITICAL", detail)
                )
        were, are = _indexes(old, kind), _indexes(new, kind)
        for target in sorted(were ^ are):
            operations.append(_presence(f"{kind}_INDEX", target, target in are, "MEDIUM"))
    return in_order(operations)


def identity_rules(vertex: Vertex) -> dict[str, object]:
    """What decides a vertex's ids, in words. Spellings that give the same ids are equal.

    Left out is what settles a suspect value: `ignore`, `genuine` and a higher `limit`.
    """
    fields = vertex.primary_fields
    key = f"{vertex.mode} ({', '.join(fields if vertex.mode == 'natural' else sorted(fields))})"
    rules: dict[str, object] = {}
    if funnel := vertex.identity_funnel:
        key = "funnel " + " > ".join(
            f"{b.id}({', '.join(sorted(b.fields))})" for b in funnel.branches
        )
        rules["include_branch_id"] = funnel.include_branch_id
        for branch in funnel.branches:
            rules[f"when_all_present of {branch.id}"] = sorted(branch.required)
            rules[f"link of {branch.id}"] = branch.link
    own = vertex.placeholders is not None
    rules["placeholders"] = sorted(vertex.placeholders_of(fields[0])) if own else "the defaults"
    return {"key": key, **rules}


def rekey_reason(old: Vertex, new: Vertex) -> str | None:
    """How a change to a vertex's declaration can move its ids, if it can."""
    before, after = identity_rules(old), identity_rules(new)
    limits = {branch.id: branch.limit for branch in old.branches}
    for branch in new.branches:
        if branch.limit < limits.get(branch.id, 0):
            before[f"limit of {branch.id}"] = limits[branch.id]
            after[f"limit of {branch.id}"] = branch.limit
    changed = [name for name in before if name in after and before[name] != after[name]]
    changed = ["key"] if "key" in changed else changed
    return "; ".join(f"{name}: from {before[name]} to {after[name]}" for name in changed) or None


def rekey(name: str, reason: str) -> Operation:
    return Operation("REKEY_VERTEX", f"vertex:{name}:rekey", "CRITICAL", reason)


def _presence(kind: str, target: str, is_added: bool, removal: Risk) -> Operation:
    return (
        Operation(f"ADD_{kind}", target, "LOW")
        if is_added
        else Operation(f"REMOVE_{kind}", target, removal)
    )


def _edges(manifest: Manifest) -> dict[str, Edge]:
    return {f"{e.source}-{e.relation or ''}->{e.target}": e for e in manifest.edges}


def _indexes(manifest: Manifest, kind: str) -> set[str]:
    """The storage hints that name indexes, such as `db_profile.vertex_indexes`."""
    profile: Any = manifest.schema_.db_profile
    hints = profile.get(f"{kind.lower()}_indexes") if isinstance(profile, dict) else None
    return {
        f"{kind.lower()}:{owner}:index:{index.get('fields') if isinstance(index, dict) else index}"
        for owner, indexes in (hints.items() if isinstance(hints, dict) else ())
        for index in (indexes if isinstance(indexes, list) else ())
    }


def _field_changes(
    kind: str, owner: str, before: Mapping[str, Property], after: Mapping[str, Property]
) -> Iterator[Operation]:
    for name in dict.fromkeys([*before, *after]):
        target, a, b = f"{owner}:field:{name}", before.get(name), after.get(name)
        if a is None or b is None:
            yield _presence(f"{kind}_FIELD", target, b is not None, "HIGH")
            continue
        was, is_now = (f"{p.type or 'undeclared'} {p.item_type or ''}".strip() for p in (a, b))
        if was != is_now:
            yield Operation(f"CHANGE_{kind}_FIELD_TYPE", target, "HIGH", f"from {was} to {is_now}")
        if a.keep != b.keep:
            was, is_now = (str(p.keep.to_data()) if p.keep else "the default" for p in (a, b))
            risk: Risk = "LOW" if a.gathers == b.gathers else "HIGH"  # `all` makes it a list
            yield Operation(f"CHANGE_{kind}_FIELD_KEEP", target, risk, f"from {was} to {is_now}")


def _identity_changes(target: str, old: Vertex, new: Vertex) -> Iterator[Operation]:
    before, after = ({s.name: sorted(s.fields) for s in v.secondary_identities} for v in (old, new))
    if before != after:
        yield Operation(
            "CHANGE_SECONDARY_IDENTITY",
            f"{target}:secondary",
            "MEDIUM",
            f"from {before} to {after}",
        )
    if identity_rules(old)["key"] != identity_rules(new)["key"]:
        yield Operation("CHANGE_VERTEX_IDENTITY", f"{target}:identity", "CRITICAL")
    if reason := rekey_reason(old, new):
        yield rekey(new.name, reason)
