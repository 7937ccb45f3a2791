"""Where the boxes and labels of a schema's diagram go.

Types stand in a few columns, by their distance from the busiest type; past the last column the
walk turns back. So an edge joins the same or neighbouring columns, its label has a slot in the
gutter between them, no line crosses a box, and a large schema grows downwards only.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

COLUMNS = 3
BOX_SLOT = 70
LABEL_SLOT = 34
_ROUNDS = 12

Item = str | int
"""A type by its name, or an edge's label by the edge's index."""


@dataclass(frozen=True)
class Place:
    lane: int
    """Even for a column of types, odd for the gutter to its right."""
    y: float


def slot(lane: int) -> int:
    return LABEL_SLOT if lane % 2 else BOX_SLOT


def lay_out(types: Sequence[str], edges: Sequence[tuple[str, str]]) -> dict[Item, Place]:
    touching: dict[Item, list[Item]] = {name: [] for name in types}
    for index, ends in enumerate(edges):
        touching[index] = list(ends)
        for name in ends:
            touching[name].append(index)
    places: dict[Item, Place] = {}
    top = 0.0
    for root in sorted(types, key=lambda name: -len(touching[name])):
        if touching[root] and root not in places:
            group = _arranged(_depths(root, touching), touching)
            shift = top - min(p.y - slot(p.lane) / 2 for p in group.values())
            places |= {item: Place(p.lane, p.y + shift) for item, p in group.items()}
            top = max(p.y + slot(p.lane) / 2 for p in places.values())
    for index, name in enumerate([name for name in types if not touching[name]]):
        row, column = divmod(index, COLUMNS)
        places[name] = Place(2 * column, top + (row + 0.5) * BOX_SLOT)
    return places


def _depths(root: str, touching: dict[Item, list[Item]]) -> dict[Item, int]:
    depths: dict[Item, int] = {root: 0}
    queue: list[Item] = [root]
    for item in queue:
        for other in touching[item]:
            if other not in depths:
                depths[other] = depths[item] + 1
                queue.append(other)
    return depths


def _arranged(depths: dict[Item, int], touching: dict[Item, list[Item]]) -> dict[Item, Place]:
    """Move each item towards those that it touches, a lane at a time."""
    last = 2 * (COLUMNS - 1)
    lanes: dict[int, list[Item]] = defaultdict(list)
    for item, depth in depths.items():
        lanes[last - abs(depth % (2 * last) - last)].append(item)
    # Each turn of the walk starts lower, so that a long chain winds downwards.
    ys = {item: float(depth * BOX_SLOT) for item, depth in depths.items()}
    for _ in range(_ROUNDS):
        for lane, items in lanes.items():
            wanted = {item: fmean(ys[other] for other in touching[item]) for item in items}
            items.sort(key=wanted.__getitem__)
            ys.update(zip(items, _spread([wanted[i] for i in items], slot(lane)), strict=True))
    return {item: Place(lane, ys[item]) for lane, items in lanes.items() for item in items}


def _spread(wanted: Sequence[float], gap: int) -> list[float]:
    """The positions nearest to those wanted that keep their order and a gap."""
    runs: list[list[float]] = []
    for index, y in enumerate(wanted):
        runs.append([y - index * gap])
        while len(runs) > 1 and fmean(runs[-2]) > fmean(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    starts = [start for run in runs for start in [fmean(run)] * len(run)]
    return [start + index * gap for index, start in enumerate(starts)]
