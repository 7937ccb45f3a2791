"""The result's vertex and edge types."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from onefold.errors import listing, unknown
from onefold.manifest import Edge, Property, Vertex
from onefold.manifest.filters import Filter
from onefold.manifest.model import Model
from onefold.manifest.schema import Keep
from onefold.union.draft import MergeDraft, NewType, OldType, Side, grouped
from onefold.union.keys.identity import NewIdentity
from onefold.union.keys.verdicts import with_verdicts
from onefold.union.merge_file import FieldType
from onefold.union.outcome import TypeName, declare


def unite_vertices(draft: MergeDraft) -> None:
    overrides = draft.op.field_types.vertices
    for group in draft.groups:
        declared = [
            _carried(prop, member.side, member.properties)
            for member in group.members
            for prop in member.vertex.fields.values()
        ]
        declared += [Property(name=name) for use in group.uses for name in use.derived]
        properties = _united(draft, "vertices", group.name, declared, group.cluster.names)
        vertices = [member.vertex for member in group.members]
        group.vertex = with_verdicts(draft, group, _identified(group)).but(
            name=group.name,
            properties=properties,
            secondary_identities=group.vertex.secondary_identities,
            placeholders=_placeholders(draft, group),
            filters=_filters(draft, group),
            assigned=not group.keyed_by and all(vertex.assigned for vertex in vertices),
            stable_ids=any(vertex.stable_ids for vertex in vertices),
            **remarks(vertices),
        )
    _check_overrides(draft, "vertices", overrides, {g.name: g.vertex.fields for g in draft.groups})


def _identified(group: NewType) -> Vertex:
    """A vertex type that has only the group's identity."""
    if not group.keyed_by:
        return _with_renamed_identity(group.members[0])
    identity = NewIdentity(group.keyed_by)
    if identity.is_natural:
        return Vertex(name=group.name, identity=identity.keys[0])
    is_automatic = identity.local_name not in identity.derived
    has_local_key = bool(identity.local.local_key) or (
        is_automatic and any(identity.local_name in use.derived for use in group.uses)
    )
    return Vertex(
        name=group.name,
        identity=(group.keyed_by.digest_field,),
        identity_funnel=identity.funnel(group.members, has_local_key),
    )


def _with_renamed_identity(member: OldType) -> Vertex:
    vertex, funnel = member.vertex, member.vertex.identity_funnel
    branches = tuple(
        b.but(fields=member.renamed(b.fields), when_all_present=member.renamed(b.when_all_present))
        for b in vertex.branches
    )
    return vertex.but(
        identity=member.own_key if vertex.mode == "natural" else vertex.identity,
        hash_identity_properties=member.renamed(vertex.hash_identity_properties),
        identity_funnel=funnel and funnel.but(branches=branches),
    )


def _placeholders(draft: MergeDraft, group: NewType) -> tuple[str, ...] | None:
    first, *others = (member.vertex.placeholders for member in group.members)
    if any((first is None) != (o is None) or set(first or ()) != set(o or ()) for o in others):
        message = f"the members of {group.name!r} have different `placeholders`"
        draft.refuse(
            "placeholder-conflict", message, "give them one list in their manifests", about=group
        )
    return first


def _filters(draft: MergeDraft, group: NewType) -> tuple[Filter, ...]:
    """They hold for a whole type, and only for the steps that create its vertices."""

    def renamed(test: Filter, names: Mapping[str, str]) -> Filter:
        deps = tuple(renamed(part, names) for part in test.deps)
        return test.but(field=test.field and names.get(test.field, test.field), deps=deps)

    first, *others = (
        tuple(renamed(test, member.properties) for test in member.vertex.filters)
        for member in group.members
    )
    is_attached = any(use.attached for use in group.uses)
    if (first and is_attached) or any(repr(other) != repr(first) for other in others):
        message = f"the `filters` of {group.name!r} would not hold for just the same records"
        remedy = "give all members the same, or put them in their resources' `where`"
        draft.refuse("filter-conflict", message, remedy, about=group)
    return first


def unite_edges(draft: MergeDraft) -> None:
    sided = [(side, edge) for side in draft.sides for edge in side.manifest.edges]
    fields: dict[str, dict[str, Property]] = defaultdict(dict)
    result = []
    for (_, _, relation), found in grouped(sided, lambda it: it[0].ends(it[1]).key).items():
        edges = [side.ends(edge) for side, edge in found]
        united = edges[0].but(**remarks(edges))
        about = [(side.name, end) for side, edge in found for end in (edge.source, edge.target)]
        if len({frozenset(edge.identity_fields) for edge in edges}) > 1:
            keys = " and by ".join(listing(edge.identity_fields) or "its ends" for edge in edges)
            remedy = "give them the same `identities`, or keep their relations apart"
            message = f"the edge {united.label} is told apart by {keys}"
            draft.refuse("edge-type-disagreement", message, remedy, about=about)
        if len({edge.directed for edge in edges}) > 1:
            message = f"the edge {united.label} is `directed` on one side only"
            draft.refuse("edge-type-disagreement", message, "make them agree on it", about=about)
        declared = [
            _carried(_under_own_policy(draft, side, edge, prop), side, {})
            for side, edge in found
            for prop in edge.fields.values()
        ]
        united = united.but(
            properties=_united(draft, "edges", relation or united.label, declared, about)
        )
        result.append(united)
        fields[relation or united.label] |= united.fields
    _check_overrides(draft, "edges", draft.op.field_types.edges, fields)
    inverses = {}
    symmetric: list[str | None] = []
    for side in draft.sides:
        config = side.manifest.edge_config
        symmetric += [n for n in map(side.relation, config.symmetric) if n not in symmetric]
        for pair in config.inverses:
            one, other = side.relation(pair.relation), side.relation(pair.inverse)
            inverses[frozenset((one, other))] = pair.but(relation=one, inverse=other)
    draft.edges = draft.edges.but(
        edges=tuple(result), inverses=tuple(inverses.values()), symmetric=tuple(symmetric)
    )


def _under_own_policy(draft: MergeDraft, side: Side, edge: Edge, prop: Property) -> Property:
    """The result has the left's `edges_on_duplicate`; a `keep` rule holds the right to its own."""
    policy = side.manifest.ingestion_model.edges_on_duplicate
    is_same = policy == draft.left.manifest.ingestion_model.edges_on_duplicate
    if is_same or prop.keep or prop.name in edge.identity_fields:
        return prop
    return prop.but(keep=Keep(rule="last" if policy == "upsert" else "first"))


def _carried(prop: Property, side: Side, names: Mapping[str, str]) -> Property:
    keep = prop.keep and prop.keep.but(
        latest=prop.keep.latest and names.get(prop.keep.latest, prop.keep.latest),
        prefer=tuple(side.resources.get(name, name) for name in prop.keep.prefer),
    )
    return prop.but(name=names.get(prop.name, prop.name), keep=keep)


def _united(
    draft: MergeDraft,
    kind: str,
    owner: str,
    declared: Iterable[Property],
    about: Sequence[TypeName],
) -> tuple[Property, ...]:
    """One property for each name. What only some of its declarations say holds for all."""
    overrides = getattr(draft.op.field_types, kind).get(owner, {})
    united = []
    for name, props in grouped(declared, lambda prop: prop.name).items():
        typed = [overrides[name]] if name in overrides else [p for p in props if p.type]
        types = list(dict.fromkeys((p.type, p.item_type) for p in typed)) or [(None, None)]
        if len(types) > 1:
            spelt = " and ".join(" of ".join(filter(None, each)) for each in types)
            message = f"{name!r} of {owner!r} is declared as {spelt}"
            as_text = declare(f"field_types.{kind}", {owner: {name: {"type": "STRING"}}})
            draft.refuse("field-type-conflict", message, as_text, about=about)
        keeps = [prop.keep for prop in props if prop.keep]
        if len({(keep.rule, keep.latest, keep.prefer) for keep in keeps}) > 1:
            message = f"{name!r} of {owner!r} has two `keep` rules"
            remedy = "keep one of them in the manifests, or give the properties different names"
            draft.refuse("keep-conflict", message, remedy, about=about)
        units = [p.semantics.get("unit") for p in props if isinstance(p.semantics, dict)]
        if len(spelt_units := dict.fromkeys(str(unit) for unit in units if unit)) > 1:
            message = f"{name!r} of {owner!r} is measured in {listing(spelt_units)}"
            draft.refuse("field-units-conflict", message, "give them different names", about=about)
        keep = keeps[0] if keeps else None
        united.append(
            props[0].but(type=types[0][0], item_type=types[0][1], keep=keep, **remarks(props))
        )
    return tuple(united)


def remarks(models: Sequence[Model]) -> dict[str, object]:
    """The notes of models that become one."""
    descriptions = dict.fromkeys(model.description for model in models if model.description)
    return {
        "description": "\n\n".join(descriptions) or None,
        "semantics": next((model.semantics for model in models if model.semantics), None),
    }


def _check_overrides(
    draft: MergeDraft,
    kind: str,
    overrides: Mapping[str, Mapping[str, FieldType]],
    fields: Mapping[str, Mapping[str, Property]],
) -> None:
    for owner, types in overrides.items():
        if owner in fields:
            strange = [name for name in types if name not in fields[owner]]
            faults = [unknown(f"property of {owner!r}", name, fields[owner]) for name in strange]
        else:
            faults = [unknown("vertex type" if kind == "vertices" else "relation", owner, fields)]
        for message in faults:
            remedy = "use the name that it has after the merge"
            draft.refuse("dangling-entry", message, remedy, (draft.op.field_types, kind))
