"""Which few values stand far above all others, judged from a histogram alone.

Histograms add up, so an increment can judge the whole graph from its own part of it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeVar

Profile = TypeVar("Profile")
Measures = Mapping[Any, int]

MOST_OUTLIERS = 20
"""More than this many, if they are also over 1% of all, are the nature of the data."""


def usual(histogram: Mapping[int, int]) -> int:
    """The least size that 99% do not exceed; 1 if there are none."""
    above = sum(histogram.values()) // 100
    for size in sorted(histogram, reverse=True):
        above -= histogram[size]
        if above < 0:
            return size
    return 1


def standing_out(
    counts: Mapping[Profile, int],
    measures: Mapping[Profile, Measures],
    candidates: set[Profile],
    ratio: int,
) -> tuple[set[Profile], dict[Any, int]]:
    """The candidates that are `ratio` times the usual in all their measures, and what is usual.

    All begin as outliers and are released until nothing changes, so that none hides another.
    """
    while True:
        histograms: dict[Any, Counter[int]] = {}
        for profile, count in counts.items():
            for name, size in measures[profile].items():
                histogram = histograms.setdefault(name, Counter())
                if profile not in candidates:
                    histogram[size] += count
        norms = {name: usual(histogram) for name, histogram in histograms.items()}
        staying = {
            profile
            for profile in candidates
            if all(size >= ratio * norms[name] for name, size in measures[profile].items())
        }
        if staying == candidates:
            break
        candidates = staying
    found = sum(counts[profile] for profile in candidates)
    if found > MOST_OUTLIERS and found * 100 > sum(counts.values()):
        return set(), norms
    return candidates, norms
