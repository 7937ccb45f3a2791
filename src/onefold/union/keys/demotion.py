"""Own keys that give way to a new identity, and how lookups still find their records."""

from __future__ import annotations

import re
from collections import defaultdict

from onefold.errors import listing
from onefold.manifest import Call
from onefold.manifest.schema import SecondaryIdentity
from onefold.union.draft import MergeDraft, NewType, OldType, Recipe, grouped
from onefold.union.keys.derivation import own_key_column, tags_own_key
from onefold.union.keys.identity import NewIdentity
from onefold.union.keys.labels import LABEL_RULE, is_label, own_label
from onefold.union.naming.passes import check_distinct_properties
from onefold.union.outcome import declare


def demote_keys(draft: MergeDraft) -> None:
    for group in draft.groups:
        secondaries = _Secondaries(draft, group)
        if group.keyed_by:
            _Demoter(draft, group, NewIdentity(group.keyed_by), secondaries).run()
        else:
            secondaries.inherit()
        group.vertex = group.vertex.but(secondary_identities=tuple(secondaries.by_name.values()))


class _Secondaries:
    """The secondary identities of one type of the result."""

    def __init__(self, draft: MergeDraft, group: NewType) -> None:
        self.draft, self.group = draft, group
        self.by_name: dict[str, SecondaryIdentity] = {}

    def inherit(self) -> None:
        for member in self.group.members:
            for identity in member.vertex.secondary_identities:
                renamed = identity.but(fields=member.renamed(identity.fields))
                if re.fullmatch(r"secondary_\d+", identity.name) and identity.name in self.by_name:
                    # Named by its position, so the name says nothing.
                    name = self.on(
                        renamed.fields, f"{member.side.name}_{member.vertex.name}_{identity.name}"
                    )
                else:
                    name = self.add(renamed)
                member.secondaries[identity.name] = name

    def on(self, fields: tuple[str, ...], name: str) -> str:
        """The name of the one that is declared on these fields, or of a new one."""
        same = (i.name for i in self.by_name.values() if set(i.fields) == set(fields))
        return next(same, None) or self.add(SecondaryIdentity(name=name, fields=fields))

    def add(self, identity: SecondaryIdentity) -> str:
        known = self.by_name.setdefault(identity.name, identity)
        if set(known.fields) != set(identity.fields):
            self.draft.refuse(
                "secondary-identity-conflict",
                f"the secondary identity {identity.name!r} of {self.group.name!r} is on "
                f"{listing(known.fields)}, and on {listing(identity.fields)}",
                "unite those fields under `properties`, or give one of the two another name or tag",
                about=self.group,
            )
        return identity.name


class _Demoter:
    def __init__(
        self, draft: MergeDraft, group: NewType, identity: NewIdentity, secondaries: _Secondaries
    ) -> None:
        self.draft, self.group, self.identity = draft, group, identity
        self.secondaries = secondaries
        self.digest = None if identity.is_natural else identity.declared.digest_field

    def refuse(self, kind: str, message: str, remedy: str) -> None:
        self.draft.refuse(kind, message, remedy, self.identity.declared, self.group)

    def keeps_its_key(self, member: OldType) -> bool:
        is_natural = self.identity.is_natural and member.vertex.mode == "natural"
        return is_natural and set(member.own_key) == set(self.identity.keys[0])

    def run(self) -> None:
        demoted = [m for m in self.group.members if not self.keeps_its_key(m)]
        is_kept = self.identity.declared.retire == "demote"
        spaces = {member: self.space(member) for member in demoted if member.own_key and is_kept}
        self.check_spaces(spaces)
        self.qualify(spaces)
        self.check_digest()
        self.secondaries.inherit()
        for member, space in spaces.items():
            keys = {frozenset(other.own_key) for other in spaces if spaces[other] == space}
            name = space if len(keys) == 1 else "__".join((space, *member.own_key))
            member.lookup = self.secondaries.on(member.own_key, name)
        for member in demoted:
            if member.is_looked_up:
                self.keep_findable(member)

    def space(self, member: OldType) -> str:
        """What its keys are numbered within: the tag of its local key, else its side's label."""
        recipes = (
            use.derived.get(self.identity.local_name)
            for use in self.group.uses
            if use.member is member
        )
        tags = list(dict.fromkeys(r.tag for r in recipes if r and r.tag is not None))
        if len(tags) > 1:
            message = f"{member} has the tags {listing(tags)}, so its records would fall apart"
            self.refuse("key-space", message, "give it one tag in all its resources")
        if not tags or not tags[0]:
            return own_label(self.draft, member)
        if tags[0] != member.side.label and not is_label(tags[0]):
            self.refuse("key-space", f"the tag {tags[0]!r} is not {LABEL_RULE}", "choose another")
        return tags[0]

    def check_spaces(self, spaces: dict[OldType, str]) -> None:
        for space, members in grouped(spaces, spaces.get).items():
            message = f"{' and '.join(map(str, members))} share the key space {space!r}"
            if len({member.side for member in members}) == 1:
                if len(members) > 1:
                    self.draft.note("shared_key_space", f"{message}; a tag for each parts them")
            elif self.draft.left.label != self.draft.right.label or space != self.draft.left.label:
                self.refuse("key-space", message, "give each side its own `tag`")

    def qualify(self, spaces: dict[OldType, str]) -> None:
        """Put a key's space in its name where one member's 7 could pass for another's."""
        spaces_of = defaultdict(set)
        for member, space in spaces.items():
            for field in member.own_key:
                spaces_of[field].add(space)
        for member, space in spaces.items():
            for old, field in zip(member.vertex.primary_fields, member.own_key, strict=True):
                is_unclear = len(spaces_of[field]) > 1 or field == self.digest
                if is_unclear and field not in self.identity.plain_fields:
                    member.properties[old] = f"{space}__{field}"
            check_distinct_properties(self.draft, member)

    def check_digest(self) -> None:
        holders = [str(m) for m in self.group.members if self.digest in m.properties.values()]
        if holders or self.digest in self.identity.derived:
            self.refuse(
                "identity-collision",
                f"the digest of {self.group.name!r} would replace {self.digest!r} of "
                + (" and ".join(holders) or "its identity"),
                f"declare {declare('digest_field', f'{self.digest}_digest')}",
            )

    def keep_findable(self, member: OldType) -> None:
        """See that a lookup by a member's own key finds that member's records, and no others."""
        if not member.lookup:
            remedy = "remove `retire: keep`" if member.own_key else "give those edges a `*_match`"
            message = f"{member} is looked up by an identity that {self.group.name!r} does not keep"
            self.refuse("ambiguous-reference", message, remedy)
            return
        key, call = set(member.own_key), self.own_key_tagging(member)
        others = [
            other
            for other in self.group.members
            if other is not member
            and key <= set(other.properties.values())
            and not (call and set(other.own_key) == key and self.own_key_tagging(other) == call)
        ]
        if not others or key in map(set, self.identity.keys):
            return
        if not call:
            field = {member.vertex.name: member.vertex.primary_fields[0]}
            apart = [{member.side.name: field, "into": f"{member.vertex.name}_{member.own_key[0]}"}]
            self.refuse(
                "ambiguous-reference",
                f"a lookup of {member} by {listing(member.own_key)} would also find {others[0]}",
                f"declare {declare('properties', apart)}",
            )
            return
        # The tag tells them apart where the field's name does not.
        local = self.identity.local_name
        member.lookup = self.secondaries.on((local,), local)
        for use in self.group.uses:
            column = own_key_column(use)
            if use.member is member and column and (use.attached or use.step.lookup_only):
                use.derived[local] = Recipe(call.but(input=(column,)))

    def own_key_tagging(self, member: OldType) -> Call | None:
        """The call, less its input, by which all its records get their own key as local key."""
        local = self.identity.local_name
        writers = [use for use in self.group.uses if use.member is member and use.writes]
        if writers and all(tags_own_key(use, local) for use in writers):
            return writers[0].derived[local].call.but(input=())
        return None
