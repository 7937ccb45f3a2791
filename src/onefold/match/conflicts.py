"""Step 5: where a pair says different things, and not one thing in two ways.

A word is one side's own if the other has it in no field, nor anything like it in this one. Own
words on one side are an omission. Own words on both are a conflict.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from rapidfuzz.fuzz import partial_ratio
from rapidfuzz.process import cpdist

from onefold.match.arrays import Flags, Floats, Ints, Pairs, row_of_each_cell
from onefold.match.levels import EQUAL, MISSING
from onefold.match.profiles import Profiles

NONE, IN_PART, OUTRIGHT, UNKNOWN = range(4)
_A_SLIP = 7  # the level from which a single word or number counts as mistyped
_NEARBY = 5  # the level from which two measurements are of one thing
_SMALL = 4  # digits, up to which another digit makes another number
_ALIKE = 74  # percent of a word's letters


class _OwnWords(NamedTuple):
    share: Floats
    """Of the value's information."""
    has_code: Flags


def conflicts(profiles: Profiles, pairs: Pairs, all_levels: Ints, values: Ints) -> Ints:
    """A row of grades for each field."""
    grades = np.zeros(values.shape[1:], np.int8)
    for index, field in enumerate(profiles.fields):
        levels = all_levels[index]
        left, right = values[:, index]
        grades[index, levels == MISSING] = UNKNOWN
        if not field.is_worded:
            short = np.maximum(field.lengths[left], field.lengths[right]) <= _SMALL
            alike = np.where(short, EQUAL, _A_SLIP) if field.ranks is None else _NEARBY
            grades[index, levels < alike] = OUTRIGHT
            continue
        wordy = field.has_many_words[left] | field.has_many_words[right]
        rows = np.flatnonzero(levels < np.where(wordy, EQUAL, _A_SLIP))
        ours = _own_words(profiles, index, left[rows], right[rows], pairs.right[rows])
        theirs = _own_words(profiles, index, right[rows], left[rows], pairs.left[rows])
        share = np.minimum(ours.share, theirs.share)
        outright = (share > 0.5) | (ours.has_code & theirs.has_code)
        grades[index, rows] = np.select([outright, share > 0], [OUTRIGHT, IN_PART], NONE)
    return grades


def _own_words(
    profiles: Profiles, index: int, value: Ints, other_value: Ints, other_profile: Ints
) -> _OwnWords:
    vocabulary = profiles.vocabulary
    words = vocabulary.words[vocabulary.first_row[index] + value]
    unshared = words > profiles.words[other_profile].sign()
    row, word = row_of_each_cell(unshared), unshared.indices
    likeness = cpdist(
        vocabulary.spellings.take(word).to_pylist(),
        profiles.fields[index].strings[other_value[row]].tolist(),
        scorer=partial_ratio,
        score_cutoff=_ALIKE,
        workers=-1,
    )
    own = likeness < np.where(vocabulary.has_digit[word], 100, _ALIKE)
    row, word = row[own], word[own]
    information = np.bincount(row, vocabulary.rarity[word], len(value))
    codes = np.bincount(row, vocabulary.has_digit[word], len(value))
    return _OwnWords(information / (words @ vocabulary.rarity), codes > 0)
