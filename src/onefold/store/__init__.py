"""Parquet files and their catalog; commits and locks."""

from onefold.store.commit import Commit, End, Part, Shape, Table
from onefold.store.folder import Draft, Snapshot, Store, trial
from onefold.store.origins import Content, Origin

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
