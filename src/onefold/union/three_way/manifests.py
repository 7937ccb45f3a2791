"""Two people's changes to one manifest, combined."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml.reader import Reader

from onefold.errors import Fault, ManifestError
from onefold.files import StrPath
from onefold.manifest import Manifest, ManifestLike, dump_manifest, load_manifest
from onefold.manifest.document import parse_yaml
from onefold.union.merge_file import SideName
from onefold.union.outcome import MergeError
from onefold.union.three_way.text import gathered_comments, merge_text, rival_comments

_ABSENT: Any = object()
_ADVICE = "Make the two versions agree there, or settle them all with --take left|right."

_IDENTITY = ("identity", "hash_identity_properties", "identity_funnel")
"""These say one thing together, so edits to two of them are rivals."""
_WHOLE = ("identity", "keep", "params", "deleted_when")
_VERDICTS = ("ignore", "genuine")
"""A branch's lists of suspect values, which people add to as they meet them."""
_ITEM_NAMES = {
    "vertices": ("name",),
    "properties": ("name",),
    "secondary_identities": ("name",),
    "edges": ("source", "relation", "target"),
    "resources": ("name",),
    "transforms": ("name",),
    "connectors": ("name", "resource_name"),
    "resource_connector": ("resource", "connector"),
    "connector_connection": ("connector",),
}
"""The lists that merge item by item, each with the keys that name an item."""


def merge3(
    base: ManifestLike, left: ManifestLike, right: ManifestLike, take: SideName | None = None
) -> Manifest:
    """Combine two versions of `base`. Rival edits are refused, unless `take` picks a side."""
    versions = [load_manifest(version) for version in (base, left, right)]
    merger = _Merger(take)
    data = merger.merge("", "", *(version.to_data() for version in versions))
    if merger.rivals:
        raise MergeError(merger.rivals, _ADVICE)
    try:
        return load_manifest(data).in_folder(versions[1].folder)
    except ManifestError as error:
        faults = [Fault(f"the edits do not fit together: {f.message}") for f in error.faults]
        raise MergeError(faults) from error


@dataclass(frozen=True)
class MergedText:
    text: str
    keeps_layout: bool
    """False if the edits did not combine as text, so that the comments stand at its end."""


def merge3_text(
    base: StrPath, left: StrPath, right: StrPath, take: SideName | None = None
) -> MergedText:
    """`merge3` of three files, with their comments, and in their own layout where that can be."""
    contents = [Path(path).read_bytes() for path in (base, left, right)]
    # Git gives an empty base for a file that both branches added.
    merged = merge3(base if contents[0].strip() else {}, left, right, take)
    old, ours, theirs = (content.decode(str(Reader(content).encoding)) for content in contents)
    text = merge_text(old, ours, theirs, take or "left")
    if not take and (rivals := list(rival_comments(text, merge_text(old, ours, theirs, "right")))):
        raise MergeError(rivals, _ADVICE)
    with suppress(ManifestError):
        if _same(load_manifest(parse_yaml(text) or {}).to_data(), merged.to_data()):
            return MergedText(text, keeps_layout=True)
    afresh = dump_manifest(merged) + gathered_comments(old, ours, theirs)
    return MergedText(afresh, keeps_layout=False)


def _same(one: Any, other: Any) -> bool:
    """Equal, and of equal types: `1` is not `true`."""
    return len({json.dumps(value, sort_keys=True, default=id) for value in (one, other)}) == 1


class _Merger:
    def __init__(self, take: SideName | None) -> None:
        self.take = take
        self.rivals: list[Fault] = []

    def merge(self, path: str, key: str, base: Any, left: Any, right: Any) -> Any:
        if _same(left, right) or _same(base, right):
            return left
        if _same(base, left):
            return right
        present = [value for value in (base, left, right) if value is not _ABSENT]
        is_free = not {"db_profile", "metadata", "semantics"}.isdisjoint(path.split("."))
        if not is_free and all(isinstance(value, list) for value in present):
            lists: list[list[Any]] = [[] if v is _ABSENT else v for v in (base, left, right)]
            if key in _ITEM_NAMES:
                return self.items(path, key, *lists)
            if key in _VERDICTS:
                old, ours, theirs = lists
                either = dict.fromkeys([*ours, *theirs])
                return [v for v in either if v not in old or (v in ours and v in theirs)]
        # An empty mapping is left out, so only an item of a list can have been removed.
        is_removed = not key and len(present) < 3 and base is not _ABSENT
        if key not in _WHOLE and not is_removed and all(isinstance(v, dict) for v in present):
            return self.mapping(path, *({} if v is _ABSENT else v for v in (base, left, right)))
        return self.rival(path, base, left, right)

    def mapping(self, path: str, *versions: dict[str, Any]) -> dict[str, Any]:
        merged = {}
        for key in versions[1] | versions[2]:
            values = (version.get(key, _ABSENT) for version in versions)
            merged[key] = self.merge(f"{path}.{key}".lstrip("."), key, *values)
        return {key: value for key, value in merged.items() if value is not _ABSENT}

    def items(self, path: str, key: str, *lists: list[Any]) -> list[Any]:
        base, left, right = versions = [_by_name(key, items) for items in lists]
        merged = {}
        for name in left | right:
            values = (version.get(name, _ABSENT) for version in versions)
            if (item := self.merge(f"{path}[{name}]", "", *values)) is not _ABSENT:
                merged[name] = item
        ordered = (merged[name] for name in self.order(path, base, left, right, merged))
        return [_with_identity_spread(item) if key == "vertices" else item for item in ordered]

    def order(self, path: str, *versions: Mapping[str, Any]) -> list[str]:
        """The order of the side that changed it, with the other's new items where it put them."""
        *sides, merged = versions
        kept = [[name for name in side if all(name in s for s in sides)] for side in sides]
        chosen = self.merge(f"the order of {path}", "", *kept)
        leader, follower = (sides[1], sides[2]) if chosen == kept[1] else (sides[2], sides[1])
        return [name for name in _interleaved(list(leader), list(follower)) if name in merged]

    def rival(self, path: str, base: Any, left: Any, right: Any) -> Any:
        def edit(value: Any) -> str:
            if value is _ABSENT:
                return "removes it"
            text = json.dumps(value, ensure_ascii=False)
            verb = "adds" if base is _ABSENT else "changes"
            return f"makes it {text}" if len(text) <= 60 else f"{verb} it"

        if not self.take:
            self.rivals.append(Fault(f"{path}: the left {edit(left)}, the right {edit(right)}"))
        return right if self.take == "right" else left


def _by_name(key: str, items: Sequence[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for item in items:
        item = {"name": item} if isinstance(item, str) else item
        parts = [str(item[part]) for part in _ITEM_NAMES[key] if part in item]
        name = ", ".join(parts[:1] if key == "connectors" else parts)
        while name in named:  # a resource may have several connectors without names
            name += "+"
        named[name] = _with_identity_gathered(item) if key == "vertices" else item
    return named


def _with_identity_gathered(vertex: dict[str, Any]) -> dict[str, Any]:
    identity = {key: vertex.pop(key) for key in _IDENTITY if key in vertex}
    branches = {
        branch["id"]: {key: branch.pop(key) for key in _VERDICTS if key in branch}
        for branch in identity.get("identity_funnel", {}).get("branches", ())
    }
    return vertex | {"identity": identity, "branches": branches}


def _with_identity_spread(vertex: dict[str, Any]) -> dict[str, Any]:
    identity, branches = vertex.pop("identity"), vertex.pop("branches", {})
    for branch in identity.get("identity_funnel", {}).get("branches", ()):
        branch.update(branches.get(branch["id"], {}))
    return vertex | dict(identity)


def _interleaved(leader: list[str], follower: list[str]) -> list[str]:
    """The leader's names, with each of the follower's others before the shared one it precedes."""
    shared = set(leader)
    before: dict[Hashable, list[str]] = defaultdict(list)
    upcoming = None
    for name in reversed(follower):
        if name in shared:
            upcoming = name
        else:
            before[upcoming].append(name)
    ordered = [each for name in leader for each in (*reversed(before[name]), name)]
    return [*ordered, *reversed(before[None])]
