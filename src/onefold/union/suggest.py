"""A merge file that holds the user's declarations, and those that need no guess."""

from __future__ import annotations

from typing import Any

from onefold.errors import printable
from onefold.manifest import ManifestLike, load_manifest
from onefold.manifest.document import dump_yaml, plain
from onefold.union.merge import preview_merge
from onefold.union.merge_file import MergeFileLike, merge_file_data, read_merge_file
from onefold.union.outcome import Conflict, Declaration


def suggest_merge_file(left: ManifestLike, right: ManifestLike, op: MergeFileLike = None) -> str:
    """The text of `op` with names and labels added; what is left to decide is in comments.

    Whether two things are one is never guessed, so names that collide are kept apart.
    """
    left, right = load_manifest(left), load_manifest(right)
    read_merge_file(op)  # refuses a malformed file while its lines are known
    data = {"op": "merge_manifests", **_as_spelt(merge_file_data(op))}
    settled: dict[str, Conflict] = {}
    while True:  # a repair can uncover the next conflict
        conflicts = preview_merge(left, right, data).conflicts
        known = len(settled)
        for conflict in conflicts:
            if conflict.repair and conflict.fault.message not in settled:
                settled[conflict.fault.message] = conflict
                _apply(conflict.repair, data)
        if len(settled) == known:
            break
    comments = [f"Settled below: {c.as_fault().message}" for c in settled.values()]
    comments += [f"Still to decide: {c.as_fault().message}" for c in conflicts]
    lines = (line for comment in comments for line in comment.splitlines())
    return "".join(f"# {printable(line)}\n" for line in lines) + dump_yaml(data)


def _as_spelt(data: Any, key: str = "") -> Any:
    """A copy in which a name such as `007` stays text; flags and parameters keep their types."""
    if key in ("params", "derive_at") or key.startswith("allow_"):
        return plain(data)
    if isinstance(data, list | tuple):
        return [_as_spelt(item) for item in data]
    if hasattr(data, "items"):
        return {name: _as_spelt(value, name) for name, value in data.items()}
    return str(data) if isinstance(data, str) else data


def _apply(declaration: Declaration, data: Any) -> None:
    *parents, last = declaration.path
    for key in parents:
        if isinstance(key, str) and data.get(key) is None:
            data[key] = {}
        data = data[key]
    value = declaration.value
    data[last] = (data.get(last) or {}) | value if isinstance(value, dict) else value
