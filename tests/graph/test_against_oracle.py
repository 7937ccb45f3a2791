"""Random manifests over random data give the graph that the rules describe."""

from random import Random

import pytest

from tests.support.builders import exported, ingest
from tests.support.worlds import WORLDS


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("draw", WORLDS)
def test_the_graph_and_its_counts_are_the_oracles(draw, seed):
    world = draw(Random(seed)).write()
    oracle = world.oracle()

    summary = ingest(world.manifest)

    assert oracle.differences(exported()) == []
    for name, found in summary.vertices.items():
        counts = ("records", "dropped", "vertices", "contested", "refused_sets")
        assert {c: getattr(found, c) for c in counts} == {c: oracle.counts[name][c] for c in counts}
    for found in summary.edges:
        expected = oracle.counts[found.source, found.relation, found.target]
        counts = ("records", "dropped", "unresolved", "ambiguous")
        assert {c: getattr(found, c) for c in counts} == {c: expected[c] for c in counts}
