"""Parquet files and their catalog; commits and locks. `tiers` reads and writes their relations."""

from onefold.store import feed, tiers
from onefold.store.commit import (
    FORMAT,
    Commit,
    End,
    LogEntry,
    Part,
    Shape,
    StoredTable,
    Tier,
    Tiers,
)
from onefold.store.folder import StoreFolder
from onefold.store.origins import Content, Origin, in_fold_order, origins_named
from onefold.store.snapshots import Draft, Snapshot, trial

__all__ = [
    "FORMAT",
    "Commit",
    "Content",
    "Draft",
    "End",
    "LogEntry",
    "Origin",
    "Part",
    "Shape",
    "Snapshot",
    "StoreFolder",
    "StoredTable",
    "Tier",
    "Tiers",
    "feed",
    "in_fold_order",
    "origins_named",
    "tiers",
    "trial",
]
