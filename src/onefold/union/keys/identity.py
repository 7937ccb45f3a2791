"""A declared identity: its branches, the keys that it derives, and what is wrong with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from onefold.errors import listing, unknown
from onefold.manifest import Branch, Call
from onefold.manifest.check_ingestion import call_faults
from onefold.manifest.schema import Funnel
from onefold.resolve.suspects import SUSPECT_FROM
from onefold.union.draft import MergeDraft, NewType, OldType
from onefold.union.merge_file import (
    EVERY_MEMBER,
    Derivation,
    IdentityEntry,
    LocalKey,
    VertexEquivalence,
)
from onefold.union.outcome import declare

Sources = Mapping[str, Mapping[str, Derivation | LocalKey]]
"""How one key is made, by resource and then by member."""


@dataclass(frozen=True)
class NewIdentity:
    declared: VertexEquivalence

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        """Each branch's fields, in order of trust."""
        return [entry.key for entry in self.declared.identity]

    @cached_property
    def derived(self) -> dict[str, Sources]:
        entries = (entry for entry in self.declared.identity if not entry.fields)
        return {**self.declared.derive, **{e.key[0]: e.sources or e.local_key for e in entries}}

    @cached_property
    def local(self) -> IdentityEntry:
        """The local key's entry, or what it would be by default."""
        return next((e for e in self.declared.identity if e.local_key), IdentityEntry())

    @property
    def local_name(self) -> str:
        return self.local.key[0]

    @cached_property
    def plain_fields(self) -> set[str]:
        return {field for key in self.keys for field in key} - self.derived.keys()

    @property
    def is_natural(self) -> bool:
        return len(self.keys) == 1 and not self.derived.keys() & self.keys[0]

    def funnel(self, members: Sequence[OldType], has_local_key: bool) -> Funnel:
        local = (self.local_name,)
        keys = [key for key in self.keys if key != local or not has_local_key]
        linking = {
            frozenset(member.renamed(branch.fields)): {"link": branch.link, "limit": branch.limit}
            for member in members
            for branch in member.vertex.branches
        }
        branches = [
            Branch(id="_".join(key), fields=key).but(**linking.get(frozenset(key), {}))
            for key in keys
        ]
        if has_local_key:
            # So that a record without the shared key joins one that has it under its own key.
            branch = Branch(id=self.local_name, fields=local, link=True)
            if len(members) >= SUSPECT_FROM:  # one local key from each makes no value suspect
                branch = branch.but(limit=len(members))
            branches.append(branch)
        return Funnel(branches=tuple(branches))


def derivation_call(derivation: Derivation) -> Call:
    return Call(
        module=derivation.module,
        foo=derivation.foo,
        params=derivation.params,
        input=derivation.input,
    )


def check_identity(draft: MergeDraft, group: NewType, identity: NewIdentity) -> None:
    _check_entries(draft, group, identity)
    for name, sources in identity.derived.items():
        _check_name(draft, group, name)
        for resource, by_member in sources.items():
            _check_source(draft, group, resource, by_member)
    properties = {name for member in group.members for name in member.properties.values()}
    for field in sorted(identity.plain_fields - properties):
        message = unknown(f"property of {group.name!r}", field, sorted(properties))
        remedy = "use the name that it has after the merge, or compute it under `derive`"
        draft.refuse("unknown-property", message, remedy, (identity.declared, "identity"), group)


def _check_entries(draft: MergeDraft, group: NewType, identity: NewIdentity) -> None:
    declared = identity.declared
    names = set(declared.derive)
    for entry in declared.identity:
        forms = [form for form in (entry.fields, entry.sources, entry.local_key) if form]
        if len(forms) != 1 or (entry.sources and not entry.name) or (entry.fields and entry.name):
            message = "an identity entry has none of the known forms"
            remedy = "write a property, a list of them, `{name, sources}` or `{local_key}`"
        elif entry.local_key and entry is not declared.identity[-1]:
            message, remedy = "`local_key` is not the last entry", "put it last, once"
        elif not entry.fields and entry.key[0] in names:
            message, remedy = f"{entry.key[0]!r} is derived twice", "give each key its own `name`"
        elif 0 < len(identity.derived.keys() & entry.key) < len(set(entry.key)):
            message = f"the key {listing(entry.key)} is partly derived"
            remedy = "compute all of its parts under `derive`, or none"
        else:
            names.update(() if entry.fields else entry.key)
            continue
        at = (declared, "identity") if entry.fields else entry
        draft.refuse("derived-identity", message, remedy, at, group)


def _check_name(draft: MergeDraft, group: NewType, name: str) -> None:
    for member in group.members:
        # A funnel's fields may be named: that is how a union takes in a third manifest.
        if not member.vertex.branches and name in member.renamed(member.vertex.key_fields):
            message = f"the derived key {name!r} would replace a key of {member}"
            draft.refuse("derived-identity", message, "give it another `name`", about=group)


def _check_source(
    draft: MergeDraft, group: NewType, resource: str, by_member: Mapping[str, Derivation | LocalKey]
) -> None:
    writers = [use for use in group.uses if use.writes]
    members = dict.fromkeys(use.member.vertex.name for use in writers if use.resource == resource)
    for name, spec in by_member.items():
        faults: list[tuple[str, str]] = []
        if not members:
            choices = dict.fromkeys(use.resource for use in writers)
            message = unknown(f"resource that writes {group.name!r}:", resource, choices)
            faults.append((message, "use its name after `renames`"))
        elif name != EVERY_MEMBER and name not in members:
            message = unknown(f"member that {resource!r} writes:", name, members)
            faults.append((message, "use its name in its own manifest"))
        if name != EVERY_MEMBER and spec.when:
            message = f"the key of {name!r} in {resource!r} has a `when`"
            faults.append((message, "key it by member or guard it with `when`, not both"))
        if isinstance(spec, Derivation):
            call = derivation_call(spec).but(output=("key",))
            remedy = "correct its `foo`, `input` or `params`"
            faults += [(message, remedy) for message in call_faults(call)]
        for message, remedy in faults:
            draft.refuse("derived-identity", message, remedy, spec, group)


def check_common_key(draft: MergeDraft, group: NewType) -> None:
    """With no identity declared, all members must identify their records in one way."""
    if derives := [e for e in group.equivalences if e.derive]:
        message, remedy = "`derive` computes keys that nothing uses", "name them under `identity`"
        draft.refuse("derived-identity", message, remedy, (derives[0], "derive"), group)
    ways = set()
    for member in group.members:
        vertex, funnel = member.vertex, member.vertex.identity_funnel
        branches = tuple(
            (
                b.id,
                frozenset(member.renamed(b.fields)),
                frozenset(member.renamed(b.required)),
                b.link,
                b.limit,
            )
            for b in vertex.branches
        )
        with_id = funnel and funnel.include_branch_id
        ways.add((vertex.mode, vertex.digest_field, frozenset(member.own_key), branches, with_id))
    if len(ways) == 1:
        return
    modes = {member.vertex.mode for member in group.members}
    kind = "identity-funnel-conflict" if modes == {"funnel"} else "identity-disagreement"
    kind = "identity-mode-conflict" if len(modes) > 1 else kind
    keys = "; ".join(
        f"{member} has the {member.vertex.mode} key "
        f"{listing(member.renamed(member.vertex.primary_fields))}"
        for member in group.members
    )
    own_keys = {
        use.resource: {"field": use.columns.get(use.member.vertex.primary_fields[0], "COLUMN")}
        for use in group.uses
        if use.writes
    }
    shared = {"name": "match_key", "sources": {name: {"input": ["COLUMN"]} for name in own_keys}}
    entries = [shared, {"local_key": own_keys}] if own_keys else ["PROPERTY"]
    where = "" if group.equivalences else "in an equivalence, "
    remedy = f"{where}say how their records find each other, as in {declare('identity', entries)}"
    draft.refuse(kind, f"the members of {group.name!r} disagree: {keys}", remedy, about=group)
