"""Step 10: join by average linkage, so that one stray pair cannot chain two clusters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from onefold.match.arrays import Flags, Floats, Ints, Pairs, starts_of_runs

_DWARFS = 8


class Joins(NamedTuple):
    cluster: Ints
    """Each profile's cluster, numbered from 0."""
    pair: Ints
    """For each join, the likeliest of the pairs between its two sides."""
    score: Floats
    """The mean of the pairs that are listed between them."""


def join(
    pairs: Pairs, scores: Floats, least: float, members: Ints, apart: Pairs, exclusive: Ints
) -> Joins:
    """Join clusters that are each other's best, until no two average `least`.

    A profile counts by its `members`, and a pair that is not listed scores 0. No cluster gets a
    pair that is `apart`, or two profiles that share a bit of `exclusive`.
    """
    cluster, sizes, exclusive = np.arange(len(members)), members.astype(float), exclusive.copy()
    likeliest_first = np.argsort(-scores, kind="stable")
    pairs, scores = pairs.take(likeliest_first), scores[likeliest_first]
    listed = sizes[pairs.left] * sizes[pairs.right]
    links = _Links(pairs, listed, scores * listed, np.arange(pairs.size))
    made, means = [likeliest_first[:0]], [scores[:0]]
    while True:
        ends = links.ends.turned(sizes[links.ends.left] < sizes[links.ends.right])
        average = links.total / (sizes[ends.left] * sizes[ends.right])
        barred = ends.among(apart) | (exclusive[ends.left] & exclusive[ends.right] != 0)
        allowed = np.flatnonzero((average >= least) & ~barred)
        if not len(allowed):
            break
        large, small = ends.take(allowed)
        best_of_large, best_of_small = _best(Pairs(large, small), average[allowed], len(sizes))
        # A cluster of hundreds need not take in its stragglers one at a time.
        unconstrained = (exclusive[small] == 0) & ~np.isin(small, np.concatenate(apart))
        straggler = unconstrained & (sizes[large] >= _DWARFS * sizes[small])
        chosen = best_of_small & (best_of_large | straggler)
        chosen = allowed[chosen & ~np.isin(large, small[chosen])]
        made.append(likeliest_first[links.likeliest[chosen]])
        means.append(links.total[chosen] / links.listed[chosen])
        stays, goes = ends.take(chosen)
        np.add.at(sizes, stays, sizes[goes])
        np.bitwise_or.at(exclusive, stays, exclusive[goes])
        moved = np.arange(len(sizes))
        moved[goes] = stays
        cluster, apart = moved[cluster], apart.renumbered(moved)
        still_open = np.zeros(len(sizes), bool)
        still_open[large] = still_open[small] = True
        links = links.take(ends.both(still_open)).merged(moved)
    numbers = np.unique(cluster, return_inverse=True)[1]
    return Joins(numbers, np.concatenate(made), np.concatenate(means))


def mutually_best(pairs: Pairs, scores: Floats, size: int) -> Flags:
    """The pairs that both their ends rank first."""
    best_of_left, best_of_right = _best(pairs, scores, size)
    return best_of_left & best_of_right


def _best(pairs: Pairs, scores: Floats, size: int) -> tuple[Flags, Flags]:
    # Ties fall at random. In order, a chain of them would lose only one link at a time.
    shuffled = np.random.default_rng(0).permutation(pairs.size)
    rank = np.empty(pairs.size, np.int64)
    rank[shuffled[np.argsort(scores[shuffled], kind="stable")]] = np.arange(pairs.size)
    best = np.zeros(size, np.int64)
    np.maximum.at(best, pairs.left, rank)
    np.maximum.at(best, pairs.right, rank)
    return best[pairs.left] == rank, best[pairs.right] == rank


class _Links(NamedTuple):
    """Pairs of clusters, with the pairs between them: how many, their sum, and the best's rank."""

    ends: Pairs
    listed: Floats
    total: Floats
    likeliest: Ints

    def take(self, which: Ints | Flags) -> _Links:
        return _Links(
            self.ends.take(which), self.listed[which], self.total[which], self.likeliest[which]
        )

    def merged(self, moved: Ints) -> _Links:
        ends = self.ends.renumbered(moved)
        codes, between = ends.codes(), np.flatnonzero(ends.left != ends.right)
        order = between[np.argsort(codes[between], kind="stable")]
        starts = np.flatnonzero(starts_of_runs(codes[order]))
        return _Links(
            Pairs.of_codes(codes[order[starts]]),
            np.add.reduceat(self.listed[order], starts),
            np.add.reduceat(self.total[order], starts),
            np.minimum.reduceat(self.likeliest[order], starts),
        )
