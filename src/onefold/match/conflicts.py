"""Step 5: where a pair says different things, and not one thing in two ways.

A word is one side's own if the other has it in no field, nor anything like it in this one. Own
words on one side are an omission. Own words on both are a conflict.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import LCSseq, Prefix
from rapidfuzz.fuzz import partial_ratio
from rapidfuzz.process import cpdist

from onefold.match.arrays import Flags, Floats, Ints, Pairs, row_of_each_cell, side_by_side
from onefold.match.fields import Field
from onefold.match.levels import EQUAL, MISSING
from onefold.match.profiles import Profiles

NONE, IN_PART, OUTRIGHT, UNKNOWN = range(4)
_A_SLIP = 7  # the level from which a single word or number counts as mistyped
_NEARBY = 5  # the level from which two measurements are of one thing
_SMALL = 4  # digits, up to which another digit makes another number
_NAME = 24  # letters at most
_ALIKE = 75  # percent of a word's letters


class _OwnWords(NamedTuple):
    share: Floats
    """Of the value's information."""
    has_code: Flags
    only: Ints
    """The word, if there is just one; else -1."""


def conflicts(profiles: Profiles, pairs: Pairs, levels: Ints, values: Ints) -> Ints:
    """A row of grades for each field."""

    def of_field(index: int) -> Ints:
        field, of_pairs = profiles.fields[index], Pairs(*values[:, index])
        grades = np.where(levels[index] == MISSING, UNKNOWN, NONE).astype(np.int8)
        rows = levels[index] < _agreeing_level(field, of_pairs)
        if field.is_worded:
            grades[rows] = _of_words(profiles, index, pairs.take(rows), of_pairs.take(rows))
        else:
            grades[rows] = OUTRIGHT
        return grades

    return np.array(side_by_side(of_field, range(len(profiles.fields))))


def _agreeing_level(field: Field, values: Pairs) -> Ints | int:
    """The level from which two values surely say the same."""
    if field.ranks is not None:
        return _NEARBY
    if field.is_worded:
        return np.where(values.either(field.has_many_words), EQUAL, _A_SLIP)
    return np.where(values.both(field.lengths <= _SMALL), EQUAL, _A_SLIP)


def _of_words(profiles: Profiles, index: int, pairs: Pairs, values: Pairs) -> Ints:
    ours = _own_words(profiles, index, values.left, values.right, pairs.right)
    theirs = _own_words(profiles, index, values.right, values.left, pairs.left)
    share = np.minimum(ours.share, theirs.share)
    # In a name of two words, either word is the name; a title may lose a few.
    is_name = values.both(profiles.fields[index].lengths <= _NAME)
    outright = (share > np.where(is_name, 0.33, 0.5)) | (ours.has_code & theirs.has_code)
    sole = np.flatnonzero((ours.only >= 0) & (theirs.only >= 0) & ~ours.has_code)
    words = Pairs(ours.only, theirs.only).take(sole)
    abbreviated = sole[_one_abbreviates(profiles.lexicon.spellings, words)]
    share[abbreviated] = outright[abbreviated] = 0
    return np.select([outright, share > 0], [OUTRIGHT, IN_PART], NONE)


def _one_abbreviates(spellings: pa.Array, words: Pairs) -> Flags:
    """As Rd does Road, and Tom Thomas."""
    left, right = (spellings.take(side) for side in words)
    shorter = np.minimum(pc.utf8_length(left), pc.utf8_length(right))
    left, right = left.to_pylist(), right.to_pylist()
    in_order = cpdist(left, right, scorer=LCSseq.similarity) == shorter
    return np.asarray(in_order & (cpdist(left, right, scorer=Prefix.similarity) > 0))


def _own_words(
    profiles: Profiles, index: int, value: Ints, other_value: Ints, other_profile: Ints
) -> _OwnWords:
    lexicon = profiles.lexicon
    words = lexicon.words[lexicon.first_row[index] + value]
    unshared = words > profiles.words[other_profile].sign()
    row, word = row_of_each_cell(unshared), unshared.indices
    spellings = lexicon.spellings.take(word)
    likeness = cpdist(
        spellings.to_pylist(),
        profiles.fields[index].squeezed.take(other_value[row]).to_pylist(),
        scorer=partial_ratio,
        score_cutoff=_ALIKE,
    )
    # Three letters of four are a slip. Of a longer word they are chance, as Jason in Robinson is.
    is_short = np.asarray(pc.utf8_length(spellings)) <= 4
    own = likeness < np.select([lexicon.has_digit[word], is_short], [100, _ALIKE], _ALIKE + 1)
    row, word = row[own], word[own]
    information = np.bincount(row, lexicon.rarity[word], len(value))
    codes = np.bincount(row, lexicon.has_digit[word], len(value))
    only = np.full(len(value), -1)
    only[row] = np.where(np.bincount(row)[row] == 1, word, -1)
    return _OwnWords(information / (words @ lexicon.rarity), codes > 0, only)
