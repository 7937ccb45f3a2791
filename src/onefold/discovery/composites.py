"""Shortlist the sets of two or three aligned columns that may be unique together."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from onefold.discovery.census import tolerated
from onefold.discovery.datasets import Dataset
from onefold.discovery.overlap import Overlaps
from onefold.discovery.pairs import Pair
from onefold.discovery.views import sampled_rows, stacked
from onefold.discovery.witnesses import combined
from onefold.engine.sql import union_all

_MOST_PARTS = 12
_ROWS = 10_000


def composites(
    overlaps: Overlaps, sides: tuple[Dataset, Dataset], pairs: Sequence[Pair], width: int
) -> list[tuple[Pair, ...]]:
    """The sets that are unique in a sample, with those that share most values first."""
    usable = [
        pair
        for pair in pairs
        if pair.left.shape.may_be_key
        and pair.right.shape.may_be_key
        and pair.found > 1
        and pair.containment >= 0.1
        and not all(spread.looks_unique for spread in pair.spreads)
    ]
    best = sorted(usable, key=lambda pair: pair.score, reverse=True)[:_MOST_PARTS]
    best.sort(key=lambda pair: pair.left.column.place)
    sets = [parts for parts in itertools.combinations(best, width) if _has_room(parts)]
    if not sets:
        return []

    def keys(side: int) -> str:
        rows = f"({sampled_rows(overlaps.hashes[sides[side]], _ROWS)})"
        hashes = (combined(p.right if side else p.left for p in parts) for parts in sets)
        return stacked(rows, dict(enumerate(hashes)), f"{side} AS side")

    counts = overlaps.engine.rows(
        "SELECT view, count_if(a * b > 0), sum(a), sum(sign(a)), sum(b), sum(sign(b))"
        " FROM (SELECT view, count_if(side = 0) AS a, count_if(side = 1) AS b"
        f" FROM ({union_all(map(keys, (0, 1)))}) GROUP BY view, value)"
        " GROUP BY view ORDER BY view"
    )
    merits = {
        sets[place]: (shared, sum(part.score for part in sets[place]))
        for place, shared, a, distinct_a, b, distinct_b in counts
        if a - distinct_a <= 2 * tolerated(a) and b - distinct_b <= 2 * tolerated(b)
    }
    return sorted(merits, key=merits.__getitem__, reverse=True)


def _has_room(parts: Sequence[Pair]) -> bool:
    """Whether the parts are different columns, with enough values for a combination in each row."""
    if len({column for part in parts for column in part.columns}) < 2 * len(parts):
        return False
    return all(
        2 * math.prod(s.distinct for s in spreads) >= min(s.filled for s in spreads)
        for spreads in zip(*(part.spreads for part in parts), strict=True)
    )
