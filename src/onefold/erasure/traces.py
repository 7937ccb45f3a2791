"""What a revision that erases must clean besides fragments and tables."""

from __future__ import annotations

from dataclasses import replace

from onefold.engine import Engine
from onefold.engine.choosing import local_engine
from onefold.erasure.anchors import put_to_sleep
from onefold.erasure.retired import without_removed_ids
from onefold.resolve import Fragments
from onefold.revision import Revision, stored_manifest
from onefold.store import Draft


def without_traces(engine: Engine, draft: Draft, revision: Revision) -> Revision:
    """A revision whose decisions and retired ids have only digests of what it erased."""
    after = revision.after
    with local_engine(engine, draft.scratch) as local:
        fragments = Fragments(local, stored_manifest(after), after, draft.path)
        after = without_removed_ids(fragments, draft, put_to_sleep(fragments, draft))
    return replace(revision, after=after)
