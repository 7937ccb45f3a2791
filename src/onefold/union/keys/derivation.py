"""Which keys each step computes, so that its records find those of the other members."""

from __future__ import annotations

from collections.abc import Sequence

from onefold.errors import listing
from onefold.manifest import Call
from onefold.union.draft import MergeDraft, NewType, OldStep, OldType, Recipe, grouped
from onefold.union.keys.identity import (
    NewIdentity,
    check_common_key,
    check_identity,
    derivation_call,
)
from onefold.union.keys.labels import automatic_label, own_label
from onefold.union.merge_file import EVERY_MEMBER, Derivation, LocalKey
from onefold.union.outcome import declare


def derive_keys(draft: MergeDraft) -> None:
    for group in draft.groups:
        first = group.keyed_by
        for other in (e for e in group.equivalences if e.identity and e is not first):
            message = f"two equivalences declare the identity of {group.name!r}"
            draft.refuse("identity-disagreement", message, "keep one `identity`", other, group)
        if first is None:
            check_common_key(draft, group)
            continue
        identity, sound = NewIdentity(first), len(draft.conflicts)
        check_identity(draft, group, identity)
        if len(draft.conflicts) == sound:  # what follows would only echo those faults
            _Deriver(draft, group, identity).run()


def _tagged(column: str, tag: str, sep: str) -> Call:
    params = {"tag": tag or None} | ({"sep": sep} if sep != ":" else {})
    return Call(foo="tagged_key", params=params, input=(column,))


def own_key_column(use: OldStep) -> str | None:
    """The field that a step takes its member's own key from, if that key is one plain field."""
    vertex = use.member.vertex
    is_plain = vertex.mode == "natural" and len(vertex.primary_fields) == 1
    return use.columns.get(vertex.primary_fields[0]) if is_plain else None


def tags_own_key(use: OldStep, name: str) -> bool:
    """Whether a step's local key is its member's own key behind a tag, in every record."""
    recipe = use.derived.get(name)
    return bool(recipe and not recipe.when and recipe.call.input == (own_key_column(use),))


class _Deriver:
    def __init__(self, draft: MergeDraft, group: NewType, identity: NewIdentity) -> None:
        self.draft, self.group, self.identity = draft, group, identity
        self.writers = [use for use in group.uses if use.writes]

    def refuse(self, kind: str, message: str, remedy: str) -> None:
        self.draft.refuse(kind, message, remedy, (self.identity.declared, "identity"), self.group)

    def run(self) -> None:
        by_resource = grouped(self.writers, lambda use: use.resource)
        for resource in sorted(self.identity.declared.derive_at.keys() - by_resource.keys()):
            message = f"`derive_at` names {resource!r}, which does not write {self.group.name!r}"
            self.refuse("derived-identity", message, "correct or remove it")
        for resource, uses in by_resource.items():
            self.derive_in(resource, uses)
        for use in self.writers:
            self.fall_back(use)
        for member in self.group.members:
            self.check_coverage(member)

    def derive_in(self, resource: str, uses: list[OldStep]) -> None:
        level = self.identity.declared.derive_at.get(resource)
        for name, sources in self.identity.derived.items():
            for member, spec in sources.get(resource, {}).items():
                meant = [use for use in uses if member in (EVERY_MEMBER, use.member.vertex.name)]
                there = [use for use in meant if level in (None, use.level)]
                if len({use.level for use in there}) == 1:
                    self.apply(name, spec, there)
                    continue
                choices = dict.fromkeys(use.level for use in meant)
                self.refuse(
                    "derived-identity",
                    f"it is unclear at which depth {resource!r} derives {name!r}",
                    "declare "
                    + " or ".join(str(declare("derive_at", {resource: c})) for c in choices),
                )

    def apply(self, name: str, spec: Derivation | LocalKey, uses: Sequence[OldStep]) -> None:
        for use in uses:
            if isinstance(spec, LocalKey):
                tag = own_label(self.draft, use.member) if spec.tag is None else spec.tag
                recipe = Recipe(_tagged(spec.field, tag, self.identity.local.sep), spec.when, tag)
            else:
                recipe = Recipe(derivation_call(spec), spec.when)
            rivals = [other for other in uses if other.written is not use.written]
            if own := _as_seen_by(use, rivals, recipe):
                self.check_inputs(use, name, own)
                use.derived[name] = own
        if not any(name in use.derived for use in uses):
            self.refuse(
                "derived-identity",
                f"one record of {uses[0].resource!r} makes several {self.group.name!r}, and it is "
                f"unclear which of them {name!r} belongs to",
                "key it by member, or derive it from a column that fills a property",
            )

    def check_inputs(self, use: OldStep, name: str, recipe: Recipe) -> None:
        fills, inputs = use.fills, recipe.call.input
        for column in inputs:
            is_new = column in fills and column not in use.columns
            if is_new and column not in fills.values():
                message = (
                    f"{column!r} is a name that the merge gives; {use.resource!r} has no such field"
                )
                self.refuse("derived-identity", message, f"derive {name!r} from {fills[column]!r}")
        if name in fills and fills[name] not in inputs:
            message = f"the derived key {name!r} would replace a property of {use.member}"
            self.refuse("derived-identity", message, "give it another `name`")

    def fillable(self, use: OldStep) -> list[tuple[str, ...]]:
        fields = {*use.fills, *use.derived}
        return [key for key in self.identity.keys if fields.issuperset(key)]

    def fall_back(self, use: OldStep) -> None:
        """Give a step that the entries leave out an automatic key, or attach it."""
        identity, member, local = self.identity, use.member, self.identity.local_name
        is_skipped = use.resource in identity.local.local_key and local not in use.derived
        if self.fillable(use) and not is_skipped:
            return
        is_named = any(use.resource in sources for sources in identity.derived.values())
        is_listed = (member.side.name, member.vertex.name) in self.group.cluster.listed
        if not identity.derived or (is_listed and not is_named) or self.would_duplicate(use):
            use.attached = member.is_looked_up = True
            message = f"{use.resource!r} finds {member} by its own key, and creates no vertex"
            self.draft.note("attached", message)
        elif not (column := own_key_column(use)):
            message = f"{use.resource!r} gives {member} no key, and its own is not one plain field"
            self.refuse("identity-coverage", message, "give it an entry under `local_key`")
        elif not identity.local.local_key and local in {*identity.derived, *use.fills}:
            message = f"{member} needs an automatic key, and the name {local!r} is taken"
            self.refuse(
                "identity-collision", message, "add a `local_key` entry with another `name`"
            )
        else:
            use.derived[local] = self.automatic(use, column)

    def would_duplicate(self, use: OldStep) -> bool:
        """Whether an automatic key would make a second vertex for what another step has keyed."""
        others = [o for o in self.writers if o.member is use.member and self.fillable(o)]
        is_linked = any(tags_own_key(other, self.identity.local_name) for other in others)
        return bool(others) and not is_linked and not self.fillable(use)

    def automatic(self, use: OldStep, column: str) -> Recipe:
        member, local = use.member, self.identity.local_name
        for other in self.writers:
            # One own key must give one local key, or its records would fall apart.
            if other.member is member and tags_own_key(other, local):
                return Recipe(other.derived[local].call.but(input=(column,)))
        tag = f"{automatic_label(self.draft, member)}:{member.vertex.name}"
        self.draft.note("auto_local_key", f"{member} is keyed by '{tag}:<{column}>'")
        return Recipe(_tagged(column, tag, ":"))

    def check_coverage(self, member: OldType) -> None:
        uses = [use for use in self.writers if use.member is member]
        properties = set(member.properties.values())
        if uses:
            is_covered = any(use.writes for use in uses)
        else:
            is_covered = bool(self.identity.derived) or any(
                map(properties.issuperset, self.identity.keys)
            )
        if not is_covered:
            fields = listing("+".join(key) for key in self.identity.keys)
            self.refuse(
                "identity-coverage",
                f"no record of {member} can have any of the keys {fields}",
                "name its resource under `sources` or `local_key`, add its own key as the last "
                "entry, or give its property that name under `properties`",
            )
        for use in (use for use in uses if use.writes):
            keys = self.fillable(use)
            if len(keys) > 1:
                message = f"{member} fills several branches, so one own key may name two vertices"
                self.draft.note("lookup_demotion", message)
            has_local_key = self.identity.local_name in {*use.derived, *use.fills}
            if not has_local_key and member.own_key not in keys:
                fields = " or ".join(repr("+".join(key)) for key in keys)
                self.draft.note(
                    "no_fallback",
                    f"a record of {use.resource!r} without {fields} is dropped and counted; "
                    "a `local_key` would keep it",
                )


def _as_seen_by(use: OldStep, rivals: Sequence[OldStep], recipe: Recipe) -> Recipe | None:
    """The recipe over one step's own columns, where a record makes several of the type.

    A row that makes an employee and a manager must not key both by the employee's number: the
    manager's step reads whichever column fills the same property for it, or derives nothing.
    """

    def own(column: str) -> str | None:
        if not rivals or column in use.columns.values():
            return column
        properties = [p for rival in rivals for p, c in rival.fills.items() if c == column]
        if properties:
            return next((use.fills[p] for p in properties if p in use.fills), None)
        return column if not _maps_key(use) and all(map(_maps_key, rivals)) else None

    inputs = tuple(map(own, recipe.call.input))
    gate = recipe.when and own(recipe.when.field)
    if None in inputs or (recipe.when and not gate):
        return None
    when = recipe.when and recipe.when.but(field=gate)
    return Recipe(recipe.call.but(input=inputs), when, recipe.tag)


def _maps_key(use: OldStep) -> bool:
    return bool(use.step.from_.keys() & use.member.vertex.primary_fields)
