"""What a command asks of the next commit, and that commit's fragments."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import msgspec

from onefold.engine import Engine
from onefold.engine.sql import column, literals, parquet
from onefold.manifest import Manifest
from onefold.resolve import Fragments, ordering
from onefold.revision import checks
from onefold.store import FORMAT, Commit, Draft, Origin, Part


@dataclass(frozen=True)
class CommitProposal:
    """`base` is the stored commit, with any change to its parts, decisions or erasures."""

    command: str
    base: Commit
    manifest: Manifest
    origins: tuple[Origin, ...]
    """All that are to be. The fragments of others go."""
    recipes: Mapping[str, dict[str, dict[str, str]]]
    new_parts: tuple[Part, ...] = ()
    replaced: frozenset[int] = frozenset()
    """The origins whose stored fragments give way to the new ones."""
    decided_keys: Mapping[str, Collection[str]] | None = None
    """By type, the own keys of the groups that new decisions hold; None if they are not known."""
    erased_rows: str | None = None
    """A table of each `_origin` and `_row` of which the parts of `base` have lost fragments."""
    afresh: bool = False
    """Whether to fold all again, however little has changed."""
    erases: bool = False
    """Whether no file may hold what this commit removes."""

    @classmethod
    def unchanged(cls, command: str, commit: Commit) -> CommitProposal:
        return cls(command, commit, stored_manifest(commit), commit.origins, commit.recipes)


class Transition(msgspec.Struct, frozen=True):
    """The fragments of two commits. The later has no tables yet."""

    proposal: CommitProposal
    draft: Draft
    before: Fragments
    after: Fragments
    progress: Callable[[str], object] = msgspec.field(default=lambda message: None)

    @property
    def engine(self) -> Engine:
        return self.after.engine

    def same_rows(self) -> frozenset[int]:
        """The origins whose rows stand where they stood."""
        now, same = {origin.id: origin for origin in self.after.commit.origins}, set()
        for old in self.before.commit.origins:
            new = now.get(old.id)
            if new is None:
                continue
            is_alike = old.digest and (old.digest, old.content.rows) == (
                new.digest,
                new.content.rows,
            )
            if is_alike or old.id not in self.proposal.replaced:
                same.add(old.id)
        return frozenset(same)


def stored_manifest(commit: Commit) -> Manifest:
    return Manifest.from_data(commit.manifest)


def transition(
    engine: Engine, draft: Draft, proposal: CommitProposal, progress: Callable[[str], object]
) -> Transition:
    base, origins = proposal.base, {origin.id: origin for origin in proposal.origins}
    is_same = base.manifest == proposal.manifest.to_data()
    old = proposal.manifest if is_same else stored_manifest(base)
    kept = _parts_of(engine, draft, base.parts, origins.keys() - proposal.replaced)
    manifest = checks.with_leftover_types(proposal.manifest, old, origins.values(), kept)
    checks.require_lookup_keys(kept, origins, old, manifest)
    for part in kept:
        if not draft.is_whole(part.file):
            draft.path(part.file)  # refuses a damaged file that nothing replaced
    commit = replace(
        base,
        id=os.urandom(16).hex(),
        number=base.number + 1,
        store_id=base.store_id or os.urandom(16).hex(),
        secret=base.secret or draft.commit.secret,
        format=FORMAT,
        manifest=manifest.to_data(),
        origins=proposal.origins,
        recipes={origin.mapping: proposal.recipes[origin.mapping] for origin in proposal.origins},
        sequence_forms=_sequence_forms(engine, draft, proposal),
        parts=(*kept, *proposal.new_parts),
        tables=(),
    )
    after = Fragments(engine, manifest, commit, draft.path)
    checks.check_stored_values(after, kept, old, manifest)
    # What a proposal changed in its base is a change too, unless it starts another graph.
    earlier = draft.commit if base.tables else base
    return Transition(proposal, draft, Fragments(engine, old, earlier, draft.path), after, progress)


def _parts_of(
    engine: Engine, draft: Draft, parts: Iterable[Part], origins: Collection[int]
) -> list[Part]:
    """The parts, as far as they are of some origins. The rows of others become stale."""
    kept = []
    for part in parts:
        staying = tuple(origin for origin in part.origins if origin in origins)
        if staying == part.origins:
            kept.append(part)
        elif staying:
            rows = engine.count(
                f"{parquet([draft.path(part.file)])} WHERE _origin IN ({literals(staying)})"
            )
            if rows:
                stale = part.stale + part.rows - rows
                kept.append(replace(part, origins=staying, rows=rows, stale=stale))
    return kept


def _sequence_forms(engine: Engine, draft: Draft, proposal: CommitProposal) -> dict[str, list[str]]:
    """Origins that were read together are given the forms of all of them."""
    kept = {str(o.id) for o in proposal.origins if o.id not in proposal.replaced}
    forms = {o: found for o, found in proposal.base.sequence_forms.items() if o in kept}
    for part in proposal.new_parts:
        if part.shape.source.use == "row" and "sequence" in part.shape.fields:
            rows = f"SELECT * FROM {parquet([draft.path(part.file)])}"
            found = ordering.forms(engine, rows, column("sequence"))
            for origin in map(str, part.origins):
                forms[origin] = sorted({*forms.get(origin, ()), *found})
    return forms
