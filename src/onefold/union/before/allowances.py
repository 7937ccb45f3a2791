"""What combining two types of one side implies, which its user must allow by name."""

from __future__ import annotations

from onefold.union.draft import MergeDraft, OldType, grouped
from onefold.union.merge_file import Allowance
from onefold.union.naming import vocabulary
from onefold.union.outcome import declare


def check_self_relations(draft: MergeDraft) -> None:
    for side in draft.sides:
        for edge in side.manifest.edges:
            source, target = side.members[edge.source], side.members[edge.target]
            if source is not target and source.group is target.group:
                message = (
                    f"the {side.name} edge {edge.label} would join {source.group.name!r} to itself"
                )
                _require(draft, "self-relation", "self_relations", source, message)


def check_observations(draft: MergeDraft) -> None:
    for group in draft.groups:
        makers = (use for use in group.uses if not use.step.lookup_only)
        places = grouped(makers, lambda use: (use.resource, use.level, use.step.role))
        for first, *others in places.values():
            for use in others:
                if use.member is not first.member and use.written is not first.written:
                    message = (
                        f"one record of {use.resource!r} makes {first.member} and {use.member} in "
                        f"one role, and they become one {group.name!r} where their keys agree"
                    )
                    _require(draft, "observation-fusion", "observation_fusion", use.member, message)


def _require(
    draft: MergeDraft, kind: str, allowance: Allowance, member: OldType, message: str
) -> None:
    group, side = member.group, member.side.name
    by_equivalence = any(allowance in equivalence.allow for equivalence in group.equivalences)
    if by_equivalence or vocabulary.allows(draft, side, allowance):
        return
    if group.equivalences:
        remedy = declare("allow", [allowance])
    else:
        remedy = declare(f"canonical_maps.{side}.allow_{allowance}", True)
    draft.refuse(kind, message, remedy, about=group)
