"""The maps of a merge file, checked against the names that each side has."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from onefold.errors import unknown
from onefold.manifest.model import Model
from onefold.union.draft import MergeDraft
from onefold.union.merge_file import SIDES, SideName
from onefold.union.outcome import declare

Maps = dict[SideName, dict[str, str]]


def applying(
    draft: MergeDraft,
    what: str,
    key: str,
    written: Mapping[str, Mapping[str, str]],
    names: Mapping[SideName, Collection[str]],
) -> Maps:
    """The written entries that name something; the rest are noted or refused."""
    found: Maps = {side: {} for side in SIDES}
    for scope, entries in written.items():
        vocabulary = draft.op.canonical_maps.scopes[scope]
        at, sides = (vocabulary, key), [side for side in SIDES if scope in (side, "both")]
        for old, new in entries.items():
            having = [side for side in sides if old in names[side]]
            for side in having:
                if (other := found[side].setdefault(old, new)) != new:
                    message = f"the {side} {what} {old!r} is mapped to {other!r} and to {new!r}"
                    draft.refuse("disagreement", message, "keep one of the two entries", at)
            if not having and any(new in names[side] for side in sides):
                draft.note("satisfied", f"the {what} {old!r} is already called {new!r}")
            elif not having:
                dangling(
                    draft, scope, key, unknown(what, old, [n for s in sides for n in names[s]])
                )
    for side, entries in found.items():
        for old, new in entries.items():
            if entries.get(new, new) != new:
                draft.refuse(
                    "disagreement",
                    f"the {side} vocabulary maps {old!r} to {new!r}, which it maps again",
                    "map each name straight to its last one; a swap belongs under `renames`",
                    (draft.op.canonical_maps.of(side), key),
                )
    return found


def dangling(draft: MergeDraft, scope: str, key: str, message: str) -> None:
    """Refuse a vocabulary entry that names nothing, unless such entries are allowed."""
    vocabulary = draft.op.canonical_maps.scopes[scope]
    if not (vocabulary.allow_dangling_entries or draft.op.allow_dangling_entries):
        remedy = f"correct it, or declare {declare('allow_dangling_entries', True)}"
        draft.refuse("dangling-entry", message, remedy, (vocabulary, key))


def allows(draft: MergeDraft, side: SideName, flag: str) -> bool:
    """Whether a side's vocabulary, or the one for both, sets `allow_<flag>`."""
    maps = draft.op.canonical_maps
    return any(getattr(vocabulary, f"allow_{flag}") for vocabulary in (maps.of(side), maps.both))


def renames(
    draft: MergeDraft,
    what: str,
    entries: Mapping[str, str],
    names: Collection[str],
    at: tuple[Model, str],
) -> dict[str, str]:
    """The entries of `renames` that name something; the rest are refused."""
    for old in entries:
        if old not in names:
            draft.refuse("dangling-entry", unknown(what, old, names), "correct or remove it", at)
    return {old: new for old, new in entries.items() if old in names}
