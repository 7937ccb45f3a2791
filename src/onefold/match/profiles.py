"""Step 2: what is compared. A profile has the values of some records that are one thing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import block_diag, csr_matrix, hstack, vstack

from onefold.match.arrays import (
    MIXER,
    Flags,
    Floats,
    Ints,
    Pairs,
    Sparse,
    places_in_runs,
    rarity,
    sets,
    side_by_side,
    unit_rows,
)
from onefold.match.fields import NO_VALUE, Field

_MOST_VALUES = 8  # of one field in one profile; the commonest are kept
_MOST_COPIES = 10  # of one profile that count as holders: more do not make its values common
# Beyond both of these, trigrams are too common to find anything that whole words would not.
_FEW_FIELDS, _FEW_VALUES = 4, 200_000


class Lexicon:
    """The words of all fields, numbered together from the rarest, so that one is found in any.

    Each matrix has a row for every value of the first field, then of the second, and so on.
    """

    def __init__(self, fields: Sequence[Field]) -> None:
        self.fields = fields
        self.first_row = np.cumsum([0, *(len(field.texts) for field in fields)])
        words = pa.concat_arrays([pc.split_pattern(field.texts, " ") for field in fields])
        numbered = pc.dictionary_encode(words.flatten())
        rarest_first = np.argsort(np.bincount(numbered.indices), kind="stable")
        self.spellings = numbered.dictionary.take(rarest_first)
        self.has_digit = np.asarray(pc.match_substring_regex(self.spellings, r"\d"))
        self.is_number = np.asarray(pc.utf8_is_digit(self.spellings))
        self.lengths = np.asarray(pc.utf8_length(self.spellings))
        initials = pc.utf8_slice_codeunits(self.spellings, 0, 1)
        self.initials = np.asarray(pc.dictionary_encode(initials).indices)
        sizes = np.asarray(pc.list_value_length(words))
        self.words = sets(sizes, np.argsort(rarest_first)[numbered.indices], len(self.spellings))
        self.rarity = rarity(np.bincount(self.words.indices), len(words))
        self.information = self.words @ self.rarity
        self.word_digests = self.words @ np.random.default_rng(0).random(len(self.spellings))
        """Equal for values with the same words, in any order."""
        of_fields = [self.words[start:end] for start, end in pairwise(self.first_row)]
        self.words_by_field = csr_matrix(block_diag(of_fields))
        """With columns of its own for each field."""
        self.tokens = self.words
        if len(fields) <= _FEW_FIELDS or len(words) <= _FEW_VALUES:
            trigrams = vstack([field.trigrams for field in fields], format="csr")
            self.tokens = hstack([self.words, trigrams], format="csr")
            self.tokens.data[:] = 1


class Profiles:
    def __init__(
        self,
        lexicon: Lexicon,
        records: Ints,
        profile: Ints,
        held_elsewhere: Sequence[Ints] | None = None,
        least_share: float = 0,
    ) -> None:
        """Each of the `records` goes to the profile with its number in `profile`.

        If these are not all that there are, `held_elsewhere` has the rest of `holders`.
        A value with less than `least_share` of the records of the commonest is left out.
        """
        self.lexicon = lexicon
        self.fields = lexicon.fields
        self.size = int(profile.max(initial=-1)) + 1
        commonest = side_by_side(
            lambda field: _commonest(field.of_record[records], profile, self.size, least_share),
            self.fields,
        )
        self.values = [values for values, _ in commonest]
        """For each field, a row of every profile's commonest value, then of its next, and so on."""
        self._shares = [shares for _, shares in commonest]
        original = self.first_equal(range(len(self.fields)))
        order = np.argsort(original, kind="stable")
        self._counts = np.zeros(self.size, bool)
        self._counts[order] = places_in_runs(original[order]) < _MOST_COPIES
        self.holders = self.holders_among(self._counts)
        """For each field, how many have each value."""
        for here, elsewhere in zip(self.holders, held_elsewhere or (), strict=False):
            here += elsewhere

    def first_equal(self, fields: Iterable[int]) -> Ints:
        """For each profile, the first that has the same commonest values in these fields."""
        digest = np.zeros(self.size, np.int64)
        for index in fields:
            digest = digest * MIXER + self.values[index][0]
        _, first, equals = np.unique(digest, return_index=True, return_inverse=True)
        return first[equals]

    def holders_among(self, some: Flags) -> list[Ints]:
        some = some & self._counts
        return [
            np.bincount(values[:, some].ravel() + 1, minlength=len(field.texts) + 1)[1:]
            for field, values in zip(self.fields, self.values, strict=True)
        ]

    def value_pairs(self, index: int, pairs: Pairs) -> Iterator[tuple[Ints, Pairs, Floats]]:
        """Each way to take a value from both sides: the pairs, the values, and their share."""
        layers = list(zip(self.values[index], self._shares[index], strict=True))
        for lefts, left_shares in layers:
            with_left = np.flatnonzero(lefts[pairs.left] != NO_VALUE)
            for rights, right_shares in layers:
                rows = with_left[rights[pairs.right[with_left]] != NO_VALUE]
                left, right = pairs.take(rows)
                if len(rows):
                    values = Pairs(lefts[left], rights[right])
                    yield rows, values, left_shares[left] * right_shares[right]

    @cached_property
    def words(self) -> Sparse:
        """Each profile's words. The product of two rows is the information that they share."""
        words = self._gathered(self.lexicon.words)
        words.data = np.sqrt(self.lexicon.rarity)[words.indices]
        return words

    @cached_property
    def words_by_field(self) -> Sparse:
        """As `words`, but only those in the same field are shared."""
        words = self._gathered(self.lexicon.words_by_field)
        words.data = np.sqrt(self.lexicon.rarity)[words.indices % len(self.lexicon.rarity)]
        return words

    @cached_property
    def tokens(self) -> Sparse:
        """Each profile's words and trigrams. The product of two rows is their cosine."""
        holders = np.concatenate(self.holders).astype(np.float32) @ self.lexicon.tokens
        everyone = max(holders.max(), *(of_field.sum() for of_field in self.holders))
        has_trigrams = self.lexicon.tokens is not self.lexicon.words
        tokens = self._gathered(self.lexicon.tokens) if has_trigrams else self.words.copy()
        return unit_rows(tokens, rarity(holders, everyone))

    def _gathered(self, of_values: Sparse) -> Sparse:
        """For each profile, the columns in which any of its values has a cell."""
        held, ends = self._held
        rows = of_values[held]
        return sets(np.diff(rows.indptr[ends]), rows.indices, of_values.shape[1])

    @cached_property
    def _held(self) -> tuple[Ints, Ints]:
        """The lexicon's rows for one profile after another, and where each profile's end."""
        starts = self.lexicon.first_row.tolist()
        rows = np.vstack([v + start for v, start in zip(self.values, starts, strict=False)]).T
        present = np.vstack(self.values).T != NO_VALUE
        return rows[present], np.append(0, np.cumsum(present.sum(axis=1)))


def _commonest(
    value: Ints, profile: Ints, profiles: int, least_share: float
) -> tuple[Ints, Floats]:
    present = value != NO_VALUE
    codes, counts = np.unique(
        profile[present].astype(np.int64) << 32 | value[present], return_counts=True
    )
    order = np.argsort((codes >> 32 << 32) - counts, kind="stable")
    place = places_in_runs(codes >> 32)
    of_commonest = counts[order[np.arange(len(order)) - place]]
    is_kept = (place < _MOST_VALUES) & (counts[order] >= least_share * of_commonest)
    kept, place = order[is_kept], place[is_kept]
    profile, value = Pairs.of_codes(codes[kept])
    values = np.full((place.max(initial=0) + 1, profiles), NO_VALUE, np.int32)
    shares = np.zeros(values.shape, np.float32)
    values[place, profile], shares[place, profile] = value, counts[kept]
    return values, shares / np.maximum(shares.sum(axis=0), 1)
