import itertools

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from onefold.match.arrays import NO_PAIRS, Pairs
from onefold.match.clusters import join

SIZE = 8  # too few for a cluster to take in several stragglers at once
PAIRS = Pairs(*np.array(list(itertools.combinations(range(SIZE), 2))).T)
ONES, FREE = np.ones(SIZE, int), np.zeros(SIZE, int)


def together(cluster):
    return (cluster[PAIRS.left] == cluster[PAIRS.right]).tolist()


@pytest.mark.parametrize("seed", range(20))
def test_it_is_average_linkage(seed):
    scores = np.random.default_rng(seed).random(PAIRS.size)
    expected = fcluster(linkage(1 - scores, "average"), 0.5, "distance")
    assert together(join(PAIRS, scores, 0.5, ONES, NO_PAIRS, FREE).cluster) == together(expected)


@pytest.mark.parametrize("seed", range(20))
def test_no_cluster_gets_what_is_barred(seed):
    rng = np.random.default_rng(seed)
    pairs = Pairs(*np.array(list(itertools.combinations(range(40), 2))).T)
    apart, exclusive = pairs.take(rng.choice(pairs.size, 4)), rng.choice([0] * 8 + [1, 2, 3], 40)
    members = rng.choice([1, 1, 50], 40)
    made = join(pairs, 0.8 + rng.random(pairs.size) / 5, 0.5, members, apart, exclusive)
    is_joined = made.cluster[pairs.left] == made.cluster[pairs.right]
    assert len(made.pair) == 40 - len(set(made.cluster)) >= 20
    assert not (is_joined & pairs.among(apart)).any()
    assert not (is_joined & (exclusive[pairs.left] & exclusive[pairs.right] != 0)).any()
