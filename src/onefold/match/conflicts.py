"""Step 5: where a pair says different things, and not one thing in two ways.

A word is one side's own if the other has it in no field, nor anything like it in this one. Own
words on one side are an omission. Own words on both are a conflict.
"""

from __future__ import annotations

import operator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import OSA, LCSseq
from rapidfuzz.process import cpdist

from onefold.match.arrays import (
    Flags,
    Ints,
    Pairs,
    places_in_runs,
    row_of_each_cell,
    side_by_side,
    totals,
)
from onefold.match.fields import DATE_DIGITS
from onefold.match.levels import EQUAL, MISSING
from onefold.match.profiles import Lexicon, Profiles

NONE, IN_PART, OUTRIGHT, UNKNOWN = range(4)
_A_SLIP = 7  # the level from which a single word counts as mistyped
_NEARBY, _FAR = 5, 3  # the levels from which two measurements agree, and agree in part
_SMALL = 4  # digits, up to which another digit makes another number
_NAME = 24  # letters at most
_MOST_WORDS = 5  # of one side, that are looked for in another spelling


class Conflicts(NamedTuple):
    """Each array has a row for each field."""

    grades: Ints
    levels: Ints
    """Raised where words are only abbreviated or in another order."""


def conflicts(profiles: Profiles, pairs: Pairs, levels: Ints, values: Ints) -> Conflicts:
    grades = np.where(levels[: len(profiles.fields)] == MISSING, np.int8(UNKNOWN), np.int8(NONE))
    raised = levels.copy()

    def grade(index: int) -> None:
        field, of_pairs = profiles.fields[index], Pairs(*values[:, index])
        if field.ranks is not None:
            grades[index, levels[index] < _NEARBY] = IN_PART
            grades[index, levels[index] < _FAR] = OUTRIGHT
        elif field.is_worded:
            rows = levels[index] < np.where(of_pairs.either(field.has_many_words), EQUAL, _A_SLIP)
            found = _of_words(profiles, index, pairs.take(rows), of_pairs.take(rows))
            grades[index, rows] = found.grades
            raised[index, rows] = np.maximum(levels[index, rows], found.levels)
        else:
            rows = levels[index] < EQUAL
            grades[index, rows] = _of_codes(profiles, index, of_pairs.take(rows))

    side_by_side(grade, range(len(profiles.fields)))
    return Conflicts(grades, raised)


def _of_codes(profiles: Profiles, index: int, values: Pairs) -> Ints:
    """For numbers, dates and codes. One may add a prefix, or put its parts in another order."""
    field, lexicon = profiles.fields[index], profiles.lexicon
    left, right = _shorter_first(values, field.lengths)
    short, long = _spelt(field.squeezed, left), _spelt(field.squeezed, right)
    is_part = _contain(long, short) & (field.lengths[left] > _SMALL)
    edits = cpdist(short, long, scorer=OSA.distance, score_cutoff=2)
    length = field.lengths[right]
    words = lexicon.word_digests[lexicon.first_row[index] :]
    is_reordered = words[left] == words[right]
    # In a date, another digit or a swap of day and month may be a slip, or another day.
    agree = is_part | (is_reordered & (edits > 2)) | ((edits <= 1) & (length > DATE_DIGITS))
    is_slip = is_reordered | ((edits <= 1) & (length > _SMALL))
    return np.select([agree | (edits == 0), is_slip], [NONE, IN_PART], OUTRIGHT)


def _of_words(profiles: Profiles, index: int, pairs: Pairs, values: Pairs) -> Conflicts:
    lexicon, field = profiles.lexicon, profiles.fields[index]
    listed = Pairs(*(lexicon.first_row[index] + side for side in values))
    ours = _unshared(profiles, listed.left, pairs.right)
    theirs = _unshared(profiles, listed.right, pairs.left)
    places = _each_with_each(ours, theirs, pairs.size)
    words = Pairs(ours.word[places.left], theirs.word[places.right])
    shares, has_code = [], []
    for side, value, respelt in zip(
        (ours, theirs), listed, places.take(_are_one_word(lexicon, words)), strict=True
    ):
        row, word = np.delete(side, respelt, axis=1)
        shares.append(totals(row, lexicon.rarity[word], pairs.size) / lexicon.information[value])
        has_code.append(totals(row, lexicon.has_digit[word], pairs.size) > 0)
    share = np.minimum(*shares)
    # In a name of two words, either word is the name; a title may lose a few.
    is_name = values.both(field.lengths <= _NAME)
    outright = (share > np.where(is_name, 0.33, 0.5)) | np.logical_and(*has_code)
    grades = np.select([outright, share > 0], [OUTRIGHT, IN_PART], NONE)
    is_phrase = values.both(field.has_many_words)
    kept = np.where(is_phrase & (share == 0), 1 - 1.5 * np.maximum(*shares), 0)
    return Conflicts(grades, np.clip(kept * EQUAL, 0, EQUAL - 1).astype(np.int8))


class _Unshared(NamedTuple):
    """The words of one side that the other has in no field; of each pair, the rarest first."""

    row: Ints
    word: Ints


def _unshared(profiles: Profiles, value: Ints, other_profile: Ints) -> _Unshared:
    words = profiles.lexicon.words[value] > profiles.words[other_profile].sign()
    return _Unshared(row_of_each_cell(words), words.indices)


def _each_with_each(ours: _Unshared, theirs: _Unshared, rows: int) -> Pairs:
    """Within each row, the places of a word of one side and of a word of the other."""
    counts = np.bincount(theirs.row, minlength=rows)
    left = np.flatnonzero(places_in_runs(ours.row) < _MOST_WORDS)
    left = np.repeat(left, np.minimum(counts, _MOST_WORDS)[ours.row[left]])
    return Pairs(left, (np.cumsum(counts) - counts)[ours.row[left]] + places_in_runs(left))


def _are_one_word(lexicon: Lexicon, words: Pairs) -> Flags:
    """Whether one is the other with a slip, or abbreviates it, as Rd does Road and Tom Thomas."""
    words = _shorter_first(words, lexicon.lengths)
    short, long = (_spelt(lexicon.spellings, side) for side in words)
    least, most = words.renumbered(lexicon.lengths)
    is_code, is_number = words.both(lexicon.has_digit), words.both(lexicon.is_number)
    edits = cpdist(short, long, scorer=OSA.distance, score_cutoff=2)
    allowed = np.select([is_number, is_code, most > 7], [most > _SMALL, 0, 2], most > 2)
    starts_alike = np.equal(*words.renumbered(lexicon.initials))
    in_order = cpdist(short, long, scorer=LCSseq.similarity) == least
    is_part = _contain(long, short) & np.where(is_number, least > _SMALL, (least > 2) | is_code)
    return np.asarray((edits <= allowed) | (starts_alike & in_order & ~is_code) | is_part)


def _shorter_first(pairs: Pairs, lengths: Ints) -> Pairs:
    return pairs.turned(lengths[pairs.left] > lengths[pairs.right])


def _spelt(texts: pa.Array, places: Ints) -> list[str]:
    spelt: list[str] = texts.take(places).to_pylist()
    return spelt


def _contain(texts: list[str], parts: list[str]) -> Flags:
    return np.fromiter(map(operator.contains, texts, parts), bool, len(parts))
