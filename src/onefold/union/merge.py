"""Two manifests to one, as a list of passes."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from onefold.errors import ManifestError
from onefold.files import StrPath, writing_to
from onefold.manifest import Manifest, ManifestLike, dump_manifest, load_manifest
from onefold.union.before.allowances import check_observations, check_self_relations
from onefold.union.before.reading import read_resources
from onefold.union.draft import Cluster, MergeDraft, Side
from onefold.union.keys.demotion import demote_keys
from onefold.union.keys.derivation import derive_keys
from onefold.union.merge_file import SIDES, MergeFileLike, read_merge_file
from onefold.union.naming.passes import name_properties, name_relations, name_resources, name_types
from onefold.union.outcome import Destination, Preview
from onefold.union.writing.assembly import assemble, relocated
from onefold.union.writing.pipelines import choose_lookup_policy, rewrite_pipelines
from onefold.union.writing.schema import unite_edges, unite_vertices

PASSES = (
    name_types,
    name_relations,
    name_properties,
    name_resources,
    read_resources,
    check_self_relations,
    check_observations,
    derive_keys,
    demote_keys,
    unite_vertices,
    unite_edges,
    choose_lookup_policy,
    rewrite_pipelines,
)


def merge_manifests(left: ManifestLike, right: ManifestLike, op: MergeFileLike = None) -> Manifest:
    """Combine two manifests as the merge file `op` declares; a `MergeError` lists all conflicts."""
    return preview_merge(left, right, op).manifest()


def preview_merge(left: ManifestLike, right: ManifestLike, op: MergeFileLike = None) -> Preview:
    """What `merge_manifests` would do, whether or not it would refuse."""
    declared, places = read_merge_file(op)
    left_side, right_side = (
        Side(name, manifest, declared.origins.of(name) or manifest.name or name)
        for name, manifest in zip(SIDES, map(load_manifest, (left, right)), strict=True)
    )
    draft = MergeDraft(declared, places, left_side, right_side)
    for run in PASSES:
        run(draft)
    result = assemble(draft)
    if not draft.conflicts:
        _validate(draft, result)
    return Preview(
        draft.left.manifest,
        draft.right.manifest,
        _destinations(group.cluster for group in draft.groups),
        _destinations(draft.relations),
        tuple(dict.fromkeys(draft.notes)),
        tuple({(c.kind, c.fault): c for c in draft.conflicts}.values()),
        None if draft.conflicts else result,
    )


def _validate(draft: MergeDraft, result: Manifest) -> None:
    try:
        load_manifest(result)
    except ManifestError as error:
        for fault in error.faults:
            draft.refuse("invalid-result", fault.message, "change the declaration that leads to it")


def _destinations(clusters: Iterable[Cluster]) -> tuple[Destination, ...]:
    return tuple(Destination(c.name, c.of("left"), c.of("right"), c.via) for c in clusters)


def save_manifest(manifest: Manifest, path: StrPath) -> None:
    """Write a manifest so that its connectors find the same files from its new folder."""
    text = dump_manifest(relocated(manifest, Path(path).parent))
    with writing_to(path) as file:
        file.write(text.encode())
