"""SQL for keyed digests, which tell nothing to one who has the text but not the store."""

from __future__ import annotations

from onefold.engine.sql import literal, parquet
from onefold.store.commit import Commit
from onefold.store.snapshots import Snapshot


def seal(commit: Commit, text: str) -> str:
    return f"left(sha256({literal(commit.secret)} || {text}), 32)"


def sealed(commit: Commit, kind: str, *texts: str) -> str:
    """The digest of several texts. Digests of different kinds never meet."""
    return seal(commit, f"CAST(to_json([{', '.join([literal(kind), *texts])}]) AS VARCHAR)")


def erased_seals(snapshot: Snapshot, erased: str) -> str:
    """A query for each `seal` in a file of erasures."""
    return f"SELECT seal FROM {parquet([snapshot.path(erased)])}"


def stored_row_key(snapshot: Snapshot, erased: str | None, resource: str, key: str) -> str:
    """A row's primary key as the store keeps it: that of a forgotten record is its digest."""
    if erased is None:
        return key
    digest = sealed(snapshot.commit, "row", resource, key)
    return f"CASE WHEN {digest} IN ({erased_seals(snapshot, erased)}) THEN {digest} ELSE {key} END"
