"""What each side has said of suspect values, under `ignore` and `genuine`, kept for the result."""

from __future__ import annotations

from onefold.errors import listing
from onefold.manifest import Branch, Vertex
from onefold.union.draft import MergeDraft, NewType


def with_verdicts(draft: MergeDraft, group: NewType, vertex: Vertex) -> Vertex:
    """Give each branch the lists of the members' branches that its values come from."""
    if not vertex.identity_funnel:
        old = _branches_behind(group, vertex.primary_fields)
        if junk := [pattern for branch in old for pattern in branch.ignore]:
            message = f"the key of {group.name!r} is no funnel, so cannot ignore {listing(junk)}"
            remedy = "add a second entry to `identity`, or list them under `placeholders` instead"
            draft.refuse("ignore-conflict", message, remedy, about=group)
        return vertex
    branches = []
    for branch in vertex.branches:
        old = _branches_behind(group, branch.fields)
        ignore = dict.fromkeys(pattern for each in old for pattern in each.ignore)
        alike = (each for each in old if len(each.fields) == len(branch.fields))
        genuine = dict.fromkeys(value for each in alike for value in each.genuine)
        if disputed := [value for value in genuine if value in ignore]:
            message = f"{listing(disputed)} of {group.name!r} is both ignored and genuine"
            draft.refuse("ignore-conflict", message, "make the manifests agree on it", about=group)
        branches.append(branch.but(ignore=tuple(ignore), genuine=tuple(genuine)))
    return vertex.but(identity_funnel=vertex.identity_funnel.but(branches=tuple(branches)))


def _branches_behind(group: NewType, fields: tuple[str, ...]) -> list[Branch]:
    """The members' branches on just these fields; else those with a field that these draw on."""
    found = []
    for member in group.members:
        drawn_on = set(fields)
        for use in (use for use in group.uses if use.member is member):
            columns = {c for f in fields if f in use.derived for c in use.derived[f].call.input}
            drawn_on.update(name for name, column in use.fills.items() if column in columns)
        branches = member.vertex.branches
        same = [each for each in branches if set(member.renamed(each.fields)) == set(fields)]
        found += same or [b for b in branches if drawn_on.intersection(member.renamed(b.fields))]
    return found
