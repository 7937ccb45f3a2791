"""The passes that give everything on each side its name in the result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from onefold.errors import listing, unknown
from onefold.manifest import Vertex
from onefold.union.draft import MergeDraft, NewType, OldType, grouped
from onefold.union.merge_file import EVERY_MEMBER, SIDES, PropertyEquivalence, SideName
from onefold.union.naming import vocabulary
from onefold.union.naming.clusters import Naming
from onefold.union.outcome import declare


def name_types(draft: MergeDraft) -> None:
    sides = {side.name: side for side in draft.sides}
    vertices = {side.name: side.manifest.vertices for side in draft.sides}
    for cluster in Naming(draft, "vertices", vertices).run():
        group = NewType(cluster, Vertex(name=cluster.name))
        draft.groups.append(group)
        for side, name in cluster.names:
            vertex = vertices[side][name]
            member = OldType(sides[side], vertex, group, {field: field for field in vertex.fields})
            group.members.append(member)
            sides[side].members[name] = member


def name_relations(draft: MergeDraft) -> None:
    names = {
        side.name: dict.fromkeys(edge.relation for edge in side.manifest.edges if edge.relation)
        for side in draft.sides
    }
    draft.relations = Naming(draft, "relations", names).run()
    for side in draft.sides:
        side.relations = {old: c.name for c in draft.relations for old in c.of(side.name)}


def name_properties(draft: MergeDraft) -> None:
    targets: dict[OldType, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for member, old, new in (*_by_vocabulary(draft), *_by_renames(draft), *_by_equivalence(draft)):
        targets[member][old].append(new)
    for member, renamed in targets.items():
        for old, names in renamed.items():
            member.properties[old] = names[-1]
            if len(set(names)) > 1:
                message = f"{old!r} of {member} is renamed to {listing(dict.fromkeys(names))}"
                draft.refuse("property-disagreement", message, "keep one name", about=member.group)
        check_distinct_properties(draft, member)


def check_distinct_properties(draft: MergeDraft, member: OldType) -> None:
    for new, olds in grouped(member.properties, member.properties.get).items():
        if len(olds) > 1:
            message = f"{listing(olds)} of {member} would all be called {new!r}"
            remedy = "give each property a name of its own"
            draft.refuse("property-rename-collision", message, remedy, about=member.group)


_Renamings = list[tuple[OldType, str, str]]


def _by_vocabulary(draft: MergeDraft) -> _Renamings:
    maps = {scope: it.properties for scope, it in draft.op.canonical_maps.scopes.items()}
    found: _Renamings = []
    for name in dict.fromkeys(name for types in maps.values() for name in types):
        members = {side.name: side.members[name] for side in draft.sides if name in side.members}
        written = {}
        for scope in (scope for scope in maps if name in maps[scope]):
            if scope in members or (scope == "both" and members):
                written[scope] = maps[scope][name]
            else:
                choices = [n for s in draft.sides if scope in (s.name, "both") for n in s.members]
                vocabulary.dangling(
                    draft, scope, "properties", unknown("vertex type", name, choices)
                )
        fields: dict[SideName, Collection[str]] = {
            side: members[side].properties if side in members else () for side in SIDES
        }
        entries = vocabulary.applying(draft, f"property of {name!r}", "properties", written, fields)
        found += [(members[s], old, new) for s in members for old, new in entries[s].items()]
    return found


def _by_renames(draft: MergeDraft) -> _Renamings:
    found: _Renamings = []
    for side in draft.sides:
        written = draft.op.renames.of(side.name)
        at = (written, "properties")
        types = {name: name for name in written.properties}
        for name in vocabulary.renames(draft, f"{side.name} vertex type", types, side.members, at):
            member = side.members[name]
            if member.group.equivalences:
                message = f"`renames` names properties of {member}, which is in an equivalence"
                remedy = "rename them under that equivalence's `properties`"
                draft.refuse("double-home", message, remedy, at, member.group)
            entries = vocabulary.renames(
                draft, f"property of {member}", written.properties[name], member.properties, at
            )
            found += [(member, old, new) for old, new in entries.items()]
    return found


def _by_equivalence(draft: MergeDraft) -> _Renamings:
    return [
        (member, old, entry.into)
        for group in draft.groups
        for equivalence in group.equivalences
        for entry in equivalence.properties
        for side in SIDES
        for name, old in entry.of(side).items()
        for member in _holders(draft, group, entry, side, name)
    ]


def _holders(
    draft: MergeDraft, group: NewType, entry: PropertyEquivalence, side: SideName, name: str
) -> list[OldType]:
    """The members that one side of a property equivalence is about."""
    old, at = entry.of(side)[name], (entry, side)
    members = [m for m in group.members if m.side.name == side]
    named = [m for m in members if name in (EVERY_MEMBER, m.vertex.name)]
    holders = [m for m in named if old in m.properties]
    if members and not named:
        message = unknown(f"{side} member of {group.name!r}", name, group.cluster.of(side))
        draft.refuse("unknown-member", message, "name one of the members", at, group)
    elif named and not holders:
        choices = dict.fromkeys(field for member in named for field in member.properties)
        message = unknown(f"{side} property of {group.name!r}", old, choices)
        remedy = f"use its name in the {side} manifest"
        draft.refuse("unknown-property", message, remedy, at, group)
    return holders


def name_resources(draft: MergeDraft) -> None:
    """Resources, connectors and named transforms. Only equal transforms unite."""
    for side in draft.sides:
        written, manifest = draft.op.renames.of(side.name), side.manifest
        what, names = f"{side.name} resource", manifest.resources
        renamed = vocabulary.renames(draft, what, written.resources, names, (written, "resources"))
        side.resources = {name: renamed.get(name, name) for name in names}
        if len(set(side.resources.values())) < len(names):
            message = f"`renames` gives two {side.name} resources one name"
            draft.refuse("name-collision", message, "keep them distinct", (written, "resources"))
        side.connectors = {c.name: c.name for c in manifest.bindings.connectors if c.name}
        side.transforms = {t.name: t.name for t in manifest.ingestion_model.transforms}
    left, right = draft.sides
    theirs = {t.name: t for t in right.manifest.ingestion_model.transforms}
    equal = {t.name for t in left.manifest.ingestion_model.transforms if theirs.get(t.name) == t}
    _keep_apart(draft, "resource", left.resources, right.resources)
    _keep_apart(draft, "connector", left.connectors, right.connectors)
    _keep_apart(draft, "transform", left.transforms, right.transforms, equal)


def _keep_apart(
    draft: MergeDraft,
    what: str,
    left: dict[str, str],
    right: dict[str, str],
    equal: Collection[str] = (),
) -> None:
    on_left = set(left.values()).difference(equal)
    taken = {*left.values(), *right.values()}
    for old, name in right.items():
        if name not in on_left:
            continue
        right[old] = draft.prefixed(what, name, taken)
        if draft.op.name_conflict == "prefix_right":
            continue
        message = f"both sides have a {what} {name!r}"
        if what == "resource":
            repair = declare("renames.right.resources", {old: right[old]})
            draft.refuse("name-collision", message, repair, repair=repair)
        else:
            remedy = (
                f"rename one in its manifest, or declare {declare('name_conflict', 'prefix_right')}"
            )
            draft.refuse("name-collision", message, remedy)
