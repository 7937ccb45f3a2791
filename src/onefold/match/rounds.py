"""Step 11: join, compare the clusters with all their values, and join again.

A record with gaps may be like no single other record, and yet be clearly one of a cluster. And a
cluster of hundreds is larger than anyone's list of nearest, so it first comes together in pieces.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from onefold.match.arrays import Flags, Floats, Ints, Pairs, chained, merged_bits, totals
from onefold.match.candidates import candidates
from onefold.match.clusters import join
from onefold.match.evidence import gather
from onefold.match.model import MatchModel, Sides
from onefold.match.profiles import Profiles

LEAST_SCORE = 0.1
_LIKELY = 0.5
_WORTH_ANOTHER_LOOK = 0.02
_MOST_ROUNDS = 8
_STRAY = 0.15  # a value that few of a cluster have is a slip, and would only blur it
_LARGE = 8  # vertices in a cluster that may be a piece of a larger one


class _Round(NamedTuple):
    """The clusters that may still grow, and the scores between them."""

    cluster: Ints
    """Each vertex's, or -1 if that is settled."""
    sides: Sides
    doubts: Floats
    """Each cluster's sum of what the scores of its joins lack."""
    pairs: Pairs
    scores: Floats


def joins(
    model: MatchModel, vertices: Profiles, vertex_of_record: Ints, apart: Pairs, declared: int
) -> Iterator[tuple[Pairs, Floats]]:
    """Pairs of vertices with their scores. They form a forest, in which no tree is barred."""
    scores = model.scores(model.evidence, model.sides)
    alone, no_doubts = np.arange(vertices.size), np.zeros(vertices.size)
    now = _Round(alone, model.sides, no_doubts, model.evidence.pairs, scores)
    likeliest_first = now.pairs.take(np.argsort(-scores, kind="stable"))
    # A resource that merely seems free of duplicates has its records' partners found first.
    exclusive, least = model.exclusive, _LIKELY
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        live = np.zeros(len(now.sides.vertices), bool)
        live[np.concatenate(now.pairs.take(now.scores >= LEAST_SCORE))] = True
        listed = now.pairs.both(live)
        pairs, scores = now.pairs.take(listed), now.scores[listed]
        barred = apart.renumbered(now.cluster)
        barred = barred.take((barred.left >= 0) & (barred.right >= 0))
        if not rounds_left:
            least = LEAST_SCORE
        made = join(
            pairs, scores, least, now.sides.vertices, barred, now.sides.resources & exclusive
        )
        joined = pairs.take(made.pair)
        # A join of clusters is no surer than they are, since it may be accepted without them.
        doubt = now.doubts / np.maximum(now.sides.vertices - 1, 1)
        sure = np.minimum(made.score, 1 - np.maximum(doubt[joined.left], doubt[joined.right]))
        yield _witnesses(joined, now.cluster, likeliest_first), sure
        if least == LEAST_SCORE:
            return
        if exclusive == declared and len(made.pair) <= vertices.size // 1000:
            least = LEAST_SCORE
        exclusive = declared
        now = now._replace(doubts=now.doubts + totals(joined.left, 1 - sure, len(doubt)))
        now = _next_round(now, made.cluster, model, vertices, vertex_of_record)


def _next_round(
    last: _Round, joined: Ints, model: MatchModel, vertices: Profiles, vertex_of_record: Ints
) -> _Round:
    sizes = np.bincount(joined, last.sides.vertices).astype(np.int32)
    pairs = last.pairs.take(last.scores > _WORTH_ANOTHER_LOOK).renumbered(joined).distinct()
    is_open = sizes >= _LARGE
    is_open[np.concatenate(pairs)] = True
    number = np.where(is_open, np.cumsum(is_open) - 1, -1)
    cluster = np.append(number[joined], -1)[last.cluster]
    sides = Sides(
        merged_bits(joined, last.sides.resources)[is_open],
        np.bincount(joined, last.sides.is_crowded)[is_open] > 0,
        np.bincount(joined, last.sides.has_lookalike)[is_open] > 0,
        sizes[is_open],
    )
    pairs, doubts = pairs.renumbered(number), totals(joined, last.doubts)[is_open]
    if not is_open.any():
        return _Round(cluster, sides, doubts, pairs, last.scores[:0])

    records = np.flatnonzero(cluster[vertex_of_record] >= 0)
    elsewhere = vertices.holders_among(cluster < 0)
    profile = cluster[vertex_of_record[records]]
    profiles = Profiles(vertices.lexicon, records, profile, elsewhere, _STRAY)
    has_grown = (np.bincount(joined) > 1) & (sizes >= _LARGE)
    if has_grown.any():
        pairs = chained(pairs, candidates(profiles, number[has_grown])).distinct()
    pairs = pairs.take(~_each_has_its_partner(pairs, sides.resources & model.exclusive))
    scores = model.scores(gather(profiles, pairs).graded(profiles), sides)
    return _Round(cluster, sides, doubts, pairs, scores)


def _each_has_its_partner(pairs: Pairs, bits: Ints) -> Flags:
    """Whether both sides have records of the same two exclusive resources."""
    shared = bits[pairs.left] & bits[pairs.right]
    return np.asarray(shared & (shared - 1) != 0)


def _witnesses(joined: Pairs, cluster: Ints, likeliest_first: Pairs) -> Pairs:
    """A vertex from each side of a join: the likeliest pair, if any was compared."""
    is_joined = np.isin(cluster, np.concatenate(joined))
    numbers, first = np.unique(cluster, return_index=True)
    any_two = Pairs(*(first[np.searchsorted(numbers, side)] for side in joined))
    choices = chained(likeliest_first.take(likeliest_first.both(is_joined)), any_two)
    codes, best = np.unique(choices.renumbered(cluster).codes(), return_index=True)
    return choices.take(best[np.searchsorted(codes, joined.codes())])
