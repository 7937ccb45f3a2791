"""Step 4: how alike a pair is in each field, as one of a few levels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA, Prefix
from rapidfuzz.process import cpdist

from onefold.match.arrays import Floats, Ints, Pairs, row_products, side_by_side
from onefold.match.fields import NO_VALUE, Field
from onefold.match.profiles import Profiles

EQUAL = 10  # the levels below it are tenths of similarity
MISSING = 11
_SHORT = 40  # characters, up to which edits are counted
_SHORTENED = 0.65  # the similarity of a value to its own beginning, such as an initial


class Comparison(NamedTuple):
    """Some pairs, field by field. Each array has a row for each field."""

    levels: Ints
    values: Ints
    """The two values that are most alike: a layer for the left, and one for the right."""
    typical: Floats
    """The share of the left's records that have its value, times that of the right's."""


def compare(profiles: Profiles, pairs: Pairs) -> Comparison:
    """Where a side has several values, the two that are most alike count."""
    levels = np.full((len(profiles.fields), pairs.size), -1, np.int8)
    values = np.full((2, *levels.shape), NO_VALUE, np.int32)
    typical = np.ones(levels.shape, np.float32)

    def compare_field(index: int) -> None:
        for rows, of_rows, share in profiles.value_pairs(index, pairs):
            level = _levels(profiles.fields[index], of_rows)
            better = level > levels[index, rows]
            rows = rows[better]
            levels[index, rows], typical[index, rows] = level[better], share[better]
            values[:, index, rows] = of_rows.take(better)

    side_by_side(compare_field, range(len(profiles.fields)))
    levels[levels < 0] = MISSING
    return Comparison(levels, values, typical)


def _levels(field: Field, values: Pairs) -> Ints:
    levels = np.full(values.size, EQUAL, np.int8)
    differ = values.left != values.right
    similarity = _of_text if field.ranks is None else _of_measurements
    levels[differ] = np.clip(similarity(field, values.take(differ)) * EQUAL + 1e-3, 0, EQUAL - 1)
    return levels


def _of_measurements(field: Field, values: Pairs) -> Floats:
    """1 for neighbours among the field's values, and 0 for the least and the greatest."""
    assert field.ranks is not None
    distance = np.abs(field.ranks[values.left] - field.ranks[values.right])
    return np.asarray(1 - np.log(distance) / np.log(len(field.ranks) + 1))


def _of_text(field: Field, values: Pairs) -> Floats:
    similarity = np.zeros(values.size, np.float32)
    left_length, right_length = field.lengths[values.left], field.lengths[values.right]
    short = np.maximum(left_length, right_length) <= _SHORT
    left, right = (field.squeezed.take(side).to_pylist() for side in values.take(short))
    similarity[short] = cpdist(left, right, scorer=OSA.normalized_similarity)
    if field.is_worded:
        in_common = cpdist(left, right, scorer=Prefix.similarity)
        shortened = np.flatnonzero(short)[in_common == np.minimum(left_length, right_length)[short]]
        similarity[shortened] = np.maximum(similarity[shortened], _SHORTENED)
    wordy = ~short
    if field.is_worded:
        wordy |= field.has_many_words[values.left] | field.has_many_words[values.right]
    if wordy.any():
        cosine = row_products(field.trigrams, values.take(wordy))
        similarity[wordy] = np.maximum(similarity[wordy], cosine)
    return similarity
