"""Check the stored fragments against the next commit's manifest."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from onefold.engine.sql import NO_TEXT, case, column, with_steps
from onefold.engine.values import Kind, Value
from onefold.errors import Fault, SourceError, StoreError, listing
from onefold.manifest import Edge, Manifest, Vertex
from onefold.mapping.plan import Plan
from onefold.mapping.row_faults import Failure, key_faults, type_faults
from onefold.resolve import Fragments
from onefold.sources.reader import MOST_FAULTS
from onefold.store import Commit, Origin, Part


def with_leftover_types(
    manifest: Manifest, old: Manifest, origins: Iterable[Origin], parts: Iterable[Part]
) -> Manifest:
    """A resource that has left the manifest stays in the graph, so its types stay declared."""
    resources = manifest.resources
    orphans = {origin.id for origin in origins if origin.resource not in resources}
    shapes = [part.shape for part in parts if orphans.intersection(part.origins)]
    types = {shape.source.type for shape in shapes} - manifest.vertices.keys()
    keys = {shape.edge_key for shape in shapes} - {edge.key for edge in manifest.edges}
    graph = manifest.schema_.graph
    vertices = (
        *graph.vertex_config.vertices,
        *(v for v in old.vertices.values() if v.name in types),
    )
    edges = (*manifest.edges, *(edge for edge in old.edges if edge.key in keys))
    graph = graph.but(
        vertex_config=graph.vertex_config.but(vertices=vertices),
        edge_config=graph.edge_config.but(edges=edges),
    )
    return manifest.but(schema_=manifest.schema_.but(graph=graph))


def require_key_fields(
    before: Commit,
    absent: Collection[Origin],
    plans: Mapping[str, Plan],
    old: Manifest,
    new: Manifest,
) -> None:
    """Refuse a key that needs what an origin never stored, if its source is not at hand."""
    was, vertices = old.vertices, new.vertices
    recipes = {name: plan.recipes() for name, plan in plans.items()} if absent else {}
    for origin in absent:
        for name, stored in before.recipes[origin.mapping].items():
            if name not in vertices or name not in was:
                continue
            needed = vertices[name].primary_fields
            wanted = recipes.get(origin.resource, {}).get(name)
            if wanted is None:
                lacking = [f for f in needed if f not in stored and f not in was[name].fields]
            else:
                lacking = [f for f in needed if wanted.get(f) != stored.get(f)]
            lacking += [
                f for f in needed if f in origin.content.respelt and f not in was[name].key_fields
            ]
            if lacking:
                raise StoreError(
                    f"the key of {name!r} needs {listing(lacking)}, which was never stored that "
                    f"way for {origin.name}, and that source is gone; bring it back, or run "
                    f"'onefold drop {origin.name}'"
                )


def require_lookup_keys(
    kept: Collection[Part], origins: Mapping[int, Origin], old: Manifest, new: Manifest
) -> None:
    """Refuse a key that would cut off edges whose rows name their end only by the old one."""
    was, vertices = old.vertices, new.vertices
    ends = {
        (end, origin)
        for p in kept
        if p.shape.target
        for end in (p.shape.source, p.shape.target)
        for origin in p.origins
    }
    for part in kept:
        end, held = part.shape.source, set(part.shape.fields)
        if part.shape.target or end.use != "lookup" or end.type not in was.keys() & vertices.keys():
            continue
        before, after = (
            any(held >= set(key) for key in v[end.type].primary_keys) for v in (was, vertices)
        )
        users = [origins[number].name for number in part.origins if (end, number) in ends]
        if users and before and not after:
            raise StoreError(
                f"{listing(users, 3)} looks {end.type!r} up by {listing(sorted(held))}, which the "
                "new key cannot match; declare those fields as a secondary identity, and name it "
                "in the edge's 'source_match' or 'target_match'"
            )


def check_stored_values(
    fragments: Fragments, kept: Collection[Part], old: Manifest, new: Manifest
) -> None:
    """Values that were not read again must fit the keys and types that are new for them."""
    files = {part.file for part in kept}
    old_edges = {edge.key: edge for edge in old.edges}
    owners: list[Vertex | Edge] = [*new.vertices.values(), *new.edges]
    for owner in owners:
        was: Vertex | Edge | None
        if isinstance(owner, Vertex):
            was = old.vertices.get(owner.name)
            parts = fragments.of_vertex(owner.name, "write", "find")
        else:
            was, parts = old_edges.get(owner.key), fragments.of_edge(owner)
        parts = [part for part in parts if part.file in files]
        if not parts or owner == was:
            continue
        passed = _failures(was, parts) if was else []
        failures = [failure for failure in _failures(owner, parts) if failure not in passed]
        if not failures:
            continue
        steps = {
            "stored": fragments.select(parts, owner.fields),
            "judged": f"SELECT _name, _row, _seq, {case(failures, NO_TEXT)} AS fault FROM stored",
        }
        query = "SELECT fault, _name, _row FROM judged WHERE fault IS NOT NULL ORDER BY _seq"
        found = fragments.engine.rows(with_steps(steps, f"{query} LIMIT {MOST_FAULTS}"))
        if found:
            faults = [Fault(fault, f"{name}, row {row}") for fault, name, row in found]
            raise SourceError(
                faults, "These values are in the store; mend their source, or drop it."
            )


def _failures(owner: Vertex | Edge, parts: Collection[Part]) -> list[Failure]:
    """What a declaration forbids in some stored fragments."""
    with_kinds, failures = {name for part in parts for name in part.shape.with_kinds}, []
    for name, prop in owner.fields.items():
        value = Value(column(name), column(name, "k") if name in with_kinds else Kind.TEXT)
        if isinstance(owner, Vertex) and name in owner.key_fields:
            failures += key_faults(value, prop, takes_list=name in owner.list_fields)
        else:
            failures += type_faults(value, prop)
    return failures
