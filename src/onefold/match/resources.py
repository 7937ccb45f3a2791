"""Step 8: resources that list each thing once, so that rivals for a partner share one chance.

A profile's resources are the bits of a number.
"""

from __future__ import annotations

import numpy as np

from onefold.match.arrays import Flags, Floats, Ints, Pairs, probability, totals
from onefold.match.clusters import mutually_best
from onefold.match.text import by_cosine

MOST_RESOURCES = 62


def lowest_resource(bits: Ints) -> Ints:
    return np.asarray(np.frexp(bits & -bits)[1] - 1, np.int64)


def are_across(pairs: Pairs, bits: Ints) -> Flags:
    """The pairs with no resource in common."""
    return np.asarray(bits[pairs.left] & bits[pairs.right] == 0)


def best_across(pairs: Pairs, cosine: Floats, bits: Ints) -> Flags:
    """The pairs whose sides are each other's best in their two resources."""
    best = are_across(pairs, bits)
    best[best] = mutually_best(_seats(pairs.take(best), bits), cosine[best], 2 * int(best.sum()))
    return best


def pairing_off(pairs: Pairs, cosine: Floats, bits: Ints) -> int:
    """The bits of the resources whose records evidently have partners in others, not their own."""
    resource = lowest_resource(bits)
    sizes = np.bincount(resource)
    across, ends = are_across(pairs, bits), pairs.renumbered(resource)
    if not across.any():
        return 0
    # Either close pairs are much rarer within the resource than chance would make them,
    close = mutually_best(pairs, cosine, len(bits)) * probability(by_cosine(cosine, even_at=0.55))
    within = (ends.sums(close * ~across, len(sizes)) + 6) * (len(bits) - sizes)
    beyond = ends.sums(close * across, len(sizes)) + 1
    # (partners that are joined by now still count, but cannot make the case alone)
    joined = bits[bits & (bits - 1) != 0]
    partnered = [np.count_nonzero(joined >> index & 1) for index in range(len(sizes))]
    beyond = (beyond + np.minimum(partnered, beyond)) * sizes
    # or more of its records are their best partner's best than any two unrelated lists have.
    mutual = _between(ends, best_across(pairs, cosine, bits).astype(float), len(sizes))
    at_most_by_chance = np.outer(sizes, sizes) / (np.add.outer(sizes, sizes) + 1) + 10
    pairs_off = (within < 0.25 * beyond) | (mutual > 1.12 * at_most_by_chance).any(axis=1)
    return sum(1 << index for index in np.flatnonzero(pairs_off[:MOST_RESOURCES]).tolist())


def unpaired(pairs: Pairs, scores: Floats, bits: Ints) -> Floats:
    """For each two resources, the share of the second's profiles with no partner in the first."""
    resource = lowest_resource(bits)
    alone = np.maximum(totals(resource, bits & (bits - 1) == 0), 1)
    return np.clip(1 - _between(pairs.renumbered(resource), scores, len(alone)) / alone, 0.05, 1)


def among_rivals(pairs: Pairs, log_odds: Floats, bits: Ints, exclusive: int) -> Floats:
    """The log odds, given that nothing has two partners in one `exclusive` resource.

    This is belief propagation: each end of a pair says how free it is, given its other offers.
    """
    seat = np.concatenate(_seats(pairs, bits))
    contested = bits[np.concatenate([pairs.right, pairs.left])] & exclusive != 0
    odds = np.tile(np.exp(np.clip(log_odds, -30, 25)), 2)
    free = np.ones(len(odds))
    for _ in range(5):
        offer = odds * np.roll(free, pairs.size)
        other_offers = np.maximum(np.bincount(seat, offer)[seat] - offer, 0)
        free = np.where(contested, 1 / (1 + other_offers), 1)
    left_free, right_free = np.split(free, 2)
    return np.asarray(np.log(odds[: pairs.size] * left_free * right_free))


def _seats(pairs: Pairs, bits: Ints) -> Pairs:
    """A profile has one seat for each resource. Each end of a pair asks for one at the other."""
    ends = np.concatenate(pairs).astype(np.int64)
    seats = ends << 6 | lowest_resource(bits[np.roll(ends, pairs.size)])
    return Pairs(*np.split(np.unique(seats, return_inverse=True)[1], 2))


def _between(ends: Pairs, amounts: Floats, resources: int) -> Floats:
    sums = np.zeros((resources, resources))
    np.add.at(sums, tuple(ends), amounts)
    return sums + sums.T
