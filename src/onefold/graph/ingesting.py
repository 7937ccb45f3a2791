"""What an ingest proposes, and what makes it refuse."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from onefold.engine import Engine
from onefold.errors import OnefoldError, StoreError, listing
from onefold.loading import Loaded, Progress, Reading, load
from onefold.manifest import Manifest
from onefold.manifest.changes import rekey_reason
from onefold.mapping.user_functions import UserFunctions
from onefold.resolve import Fragments, rules_of, stored_resolution, suspect_message, suspects
from onefold.revision import CommitProposal, Revision, checks, revise, stored_manifest
from onefold.store import Commit, Draft

REMAPPED = "its key fields are filled in another way"


def ingested(
    engine: Engine,
    draft: Draft,
    manifest: Manifest,
    reading: Reading,
    rekey: bool,
    progress: Progress | None = None,
) -> tuple[Revision, Loaded]:
    """Load and fold. With `rekey`, ids may move for a change of the manifest."""
    proposal, loaded, kept_out = proposed(engine, draft, manifest, reading, rekey, progress)
    revision = revise(engine, draft, proposal, progress)
    if revision.erases:
        from onefold.erasure import without_traces

        revision = without_traces(engine, draft, revision)
    if not (rekey or reading.fresh):
        old = _earlier_manifest(draft.commit, manifest)
        reasons = dict.fromkeys(_remapped_types(proposal.base, loaded, manifest), REMAPPED)
        for name, vertex in manifest.vertices.items():
            if name in old.vertices and old.vertices[name].stable_ids > vertex.stable_ids:
                reasons[name] = "it no longer has 'stable_ids'"
        _refuse_rekey({name: why for name, why in reasons.items() if revision.moved.get(name)})
    after = replace(revision.after, folder=str(manifest.folder.absolute()))
    return replace(revision, after=after, kept_out=kept_out), loaded


def proposed(
    engine: Engine,
    draft: Draft,
    manifest: Manifest,
    reading: Reading,
    rekey: bool,
    progress: Progress | None = None,
) -> tuple[CommitProposal, Loaded, int]:
    """Load, and count the forgotten records that are kept out."""
    old = _earlier_manifest(draft.commit, manifest)
    base = _base(draft.commit, old, manifest, reading)
    if not (rekey or reading.fresh):
        _refuse_rekey(_rekeyed_types(base, old, manifest))
    loaded = load(engine, manifest, reading, draft, progress or (lambda message: None))
    checks.require_key_fields(base, loaded.absent, loaded.plans, old, manifest)
    proposal = CommitProposal(
        "ingest",
        base,
        manifest,
        loaded.origins,
        loaded.recipes,
        loaded.parts,
        loaded.replaced,
        afresh=reading.fresh,
        erases=bool(loaded.removed) or base is not draft.commit,
    )
    if loaded.parts and (base.erased or base.decisions):
        from onefold.erasure import admitted

        functions = UserFunctions(reading.allow_modules, manifest.folder)
        return admitted(engine, draft, proposal, loaded, old, functions)
    return proposal, loaded, 0


def _earlier_manifest(stored: Commit, manifest: Manifest) -> Manifest:
    return manifest if stored.manifest == manifest.to_data() else stored_manifest(stored)


def refuse_suspects(engine: Engine, draft: Draft, manifest: Manifest, commit: Commit) -> None:
    messages = []
    for name, vertex in manifest.vertices.items():
        table = commit.vertex_table(name)
        profiles = table.evidence.get("profiles", {}) if table else {}
        if table and suspects.suspect_profiles(vertex, profiles)[0]:
            fragments = Fragments(engine, manifest, commit, draft.path)
            rules = rules_of(fragments, name, draft.path)
            messages.append(
                suspect_message(stored_resolution(fragments, rules, draft, table), profiles)
            )
    if messages:
        raise OnefoldError("\n".join(messages))


def refuse_other_schema(old: Manifest, new: Manifest) -> None:
    if old.name != new.name:
        raise StoreError(
            f"the store holds the schema {old.name!r}, and this manifest is for {new.name!r}; "
            "give it its own folder with --store, or replace all that is stored with --fresh"
        )


def _base(stored: Commit, old: Manifest, manifest: Manifest, reading: Reading) -> Commit:
    """The stored commit or, for another schema, an empty one that keeps its number."""
    if not stored.id or old.name == manifest.name:
        return stored
    if not reading.fresh:
        refuse_other_schema(old, manifest)
    held = {
        "decisions": stored.decisions,
        "erasures": stored.erased,
        "stable ids": any(vertex.stable_ids for vertex in old.vertices.values()),
    }
    if any(held.values()) and not reading.accept_losses:
        raise StoreError(
            f"--fresh with another schema would discard the {listing(k for k in held if held[k])} "
            f"of {old.name!r}, which no source can rebuild; use another --store, or --accept-losses"
        )
    return replace(Commit(), number=stored.number, store_id=stored.store_id)


def _rekeyed_types(before: Commit, old: Manifest, new: Manifest) -> dict[str, str]:
    """The stored types whose identity the manifest changes, and how."""
    was, stored = old.vertices, {part.shape.source.type for part in before.parts}
    return {
        name: reason
        for name, vertex in new.vertices.items()
        if name in was and name in stored and (reason := rekey_reason(was[name], vertex))
    }


def _remapped_types(before: Commit, loaded: Loaded, manifest: Manifest) -> set[str]:
    """The types whose key fields a resource now fills in another way."""
    earlier, vertices, remapped = {o.id: o for o in before.origins}, manifest.vertices, set()
    for origin in loaded.origins:
        old = earlier.get(origin.id)
        if old is None or old.mapping == origin.mapping:
            continue
        was, now = before.recipes[old.mapping], loaded.recipes[origin.mapping]
        for name in was.keys() & now.keys() & vertices.keys():
            keys = vertices[name].primary_fields
            if old.reading != origin.reading or any(
                was[name].get(k) != now[name].get(k) for k in keys
            ):
                remapped.add(name)
    return remapped


def _refuse_rekey(reasons: Mapping[str, str]) -> None:
    if reasons:
        changes = "".join(f"\n  {name}: {reason}" for name, reason in sorted(reasons.items()))
        raise StoreError(
            f"this manifest changes an identity, so stored ids can move:{changes}\n"
            "'onefold plan' shows the effect, and 'ingest --rekey' makes the change."
        )
