"""What erasures and sleeping decisions make of the fragments that a run has just mapped."""

from __future__ import annotations

from dataclasses import replace

from onefold.engine import Engine
from onefold.engine.choosing import local_engine
from onefold.erasure.anchors import woken
from onefold.erasure.keeping_out import known_places, parts_without
from onefold.erasure.relearning import relearnt
from onefold.loading import Loaded
from onefold.manifest import Manifest
from onefold.mapping.user_functions import UserFunctions
from onefold.resolve import Fragments
from onefold.revision import CommitProposal
from onefold.store import Draft


def admitted(
    engine: Engine,
    draft: Draft,
    proposal: CommitProposal,
    loaded: Loaded,
    old: Manifest,
    functions: UserFunctions,
) -> tuple[CommitProposal, Loaded, int]:
    """The proposal without the forgotten, the run with any notices, and the records kept out."""
    base, parts, count = proposal.base, proposal.new_parts, 0
    read = replace(base, origins=loaded.origins, recipes=dict(loaded.recipes), parts=parts)
    with local_engine(engine, draft.scratch) as local:
        fragments = Fragments(local, proposal.manifest, read, draft.path)
        if base.erased:
            erased, notices = relearnt(fragments, draft, base.erased, old, loaded, functions)
            loaded = replace(loaded, notices=(*loaded.notices, *notices))
            places = known_places(fragments, draft, erased)
            count = local.count(f"{places} WHERE _use = 'write'")
            parts = parts_without(fragments, draft, places, erased)
            base = replace(base, erased=erased)
        if parts:
            base = woken(replace(fragments, commit=replace(read, parts=parts)), draft, base)
    return replace(proposal, base=base, new_parts=parts), loaded, count
