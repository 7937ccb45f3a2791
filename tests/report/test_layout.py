from itertools import combinations, pairwise
from random import Random

import pytest

from onefold.report.layout import COLUMNS, lay_out, slot

TYPES = [f"t{i}" for i in range(50)]
SHAPES = {
    "apart": [],
    "chain": list(pairwise(TYPES)),
    "star": [(TYPES[0], name) for name in TYPES],
    "pairs": list(pairwise(TYPES))[:40:2],
    "tangle": [tuple(Random(seed).choices(TYPES, k=2)) for seed in range(120)],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_nothing_overlaps_and_each_label_lies_beside_both_its_ends(shape):
    edges = SHAPES[shape]

    places = lay_out(TYPES, edges)

    assert len(places) == len(TYPES) + len(edges)
    assert {places[name].lane for name in TYPES} <= set(range(0, 2 * COLUMNS, 2))
    for a, b in combinations(places.values(), 2):
        assert a.lane != b.lane or abs(a.y - b.y) > slot(a.lane) - 1e-6
    for index, ends in enumerate(edges):
        assert [abs(places[index].lane - places[end].lane) for end in ends] == [1, 1]
