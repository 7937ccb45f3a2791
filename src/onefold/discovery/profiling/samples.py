"""A bounded number of rows as arrays of hashes, so that trying a key on them costs no query."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from onefold.discovery.profiling.views import ColumnView
from onefold.engine import Engine

Hashes = NDArray[np.uint64]
"""A hash for each of some rows; 0 for an empty cell."""
_ODD = np.uint64(0x9E3779B97F4A7C15)
_MOST_FANOUT = 5


class Sample:
    def __init__(self, engine: Engine, views: Sequence[ColumnView], query: str) -> None:
        """`query` gives rows of a resource's table of hashes."""
        with engine.temporary():
            table = engine.table("sample", query)
            cells = ", ".join(f"coalesce({view.hashed}, 0) AS {view.hashed}" for view in views)
            arrays = engine.connection.execute(f"SELECT {cells} FROM {table}").fetchnumpy()
        self.cells = {view: np.asarray(arrays[view.hashed], np.uint64) for view in views}
        self._repeats: dict[tuple[ColumnView, ...], tuple[int, int]] = {}

    def keys(self, views: Sequence[ColumnView]) -> Hashes:
        """One hash for some views of each row, unless any of them is empty."""
        keys = self.cells[views[0]]
        for view in views[1:]:
            cells = self.cells[view]
            mixed = (keys ^ (keys >> np.uint64(29))) * _ODD + cells
            keys = np.where((keys != 0) & (cells != 0), mixed, np.uint64(0))
        return keys

    def repeats(self, views: tuple[ColumnView, ...]) -> tuple[int, int]:
        """How many rows have all these views, and how many of those repeat an earlier one."""
        if views not in self._repeats:
            keys = ordered(self.keys(views))
            self._repeats[views] = len(keys), int(np.count_nonzero(keys[1:] == keys[:-1]))
        return self._repeats[views]

    def fanout(self, view: ColumnView, other: ColumnView) -> float | None:
        """How many values of `other` go with a value that repeats: 1 if `view` decides them.

        None if no value repeats. Junk goes with any number, so the worst value is passed over, and
        others count as a few at most.
        """
        keys = self.keys((view, other))
        values, keys = self.cells[view][keys != 0], keys[keys != 0]
        _, rows = np.unique(values, return_counts=True)
        _, partners = np.unique(values[np.unique(keys, return_index=True)[1]], return_counts=True)
        counted = np.minimum(partners[rows > 1], _MOST_FANOUT)
        if len(counted) > 2:
            counted = np.sort(counted)[:-1]
        return float(counted.mean()) if len(counted) else None


def ordered(cells: Hashes) -> Hashes:
    """The filled cells, sorted."""
    return np.sort(cells[cells != 0])


def occurrences(values: Hashes, among: Hashes) -> NDArray[np.intp]:
    """How often each value is among some `ordered` ones."""
    return among.searchsorted(values, "right") - among.searchsorted(values)
