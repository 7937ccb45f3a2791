"""The labels that keep one side's keys apart from the other's."""

from __future__ import annotations

import re

from onefold.union.draft import MergeDraft, OldType
from onefold.union.merge_file import SIDES
from onefold.union.outcome import declare

LABEL_RULE = "a letter, then letters, digits and single underscores"


def is_label(text: str) -> bool:
    is_word = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", text)
    return bool(is_word) and "__" not in text and text not in ("identity", "secondary")


def own_label(draft: MergeDraft, member: OldType) -> str:
    """What tags a member's keys when the merge file names no tag."""
    return _checked(draft, member, {side.name: side.label for side in draft.sides})


def automatic_label(draft: MergeDraft, member: OldType) -> str:
    return _checked(draft, member, {side: draft.op.origins.of(side) or side for side in SIDES})


def _checked(draft: MergeDraft, member: OldType, labels: dict[str, str]) -> str:
    """A label need only be sound once it is used."""
    side = member.side.name
    if labels["left"] == labels["right"]:
        message = f"both sides have the label {labels[side]!r}"
        repair = declare("origins", {side: side for side in SIDES})
    elif not is_label(labels[side]):
        message = f"the {side} label {labels[side]!r} is not {LABEL_RULE}"
        repair = declare("origins", {side: side})
    else:
        return labels[side]
    draft.refuse("origin", message, repair, draft.op.origins, repair=repair)
    return labels[side]
