"""Parquet files and their catalog; commits and locks."""

from onefold.store.commit import Commit, Content, End, Origin, Part, Shape, Table
from onefold.store.folder import Draft, Snapshot, Store, trial

__all__ = [
    "Commit",
    "Content",
    "Draft",
    "End",
    "Origin",
    "Part",
    "Shape",
    "Snapshot",
    "Store",
    "Table",
    "trial",
]
