"""Step 1: each field's distinct values, as plain words, and what kind of values they are."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from onefold.match.arrays import Flags, Floats, Ints, Sparse, rarity, sets, unit_rows

NO_VALUE = -1
TRIGRAM_BITS = 20
_LONGEST = 400  # characters of a value that are compared
_SAMPLE = 2000  # values that show what kind a field is
_NOTHING = ["", "null", "none", "nan", "n a", "unknown", "undefined"]
_DECIMAL = r"^[-+]?\d{1,15}(\.\d+)?$"


@dataclass(frozen=True)
class Field:
    name: str
    texts: pa.Array
    """The distinct values: words in lower case, without accents."""
    of_record: Ints
    """Each record's place in `texts`, or NO_VALUE."""
    ranks: Floats | None
    """Where each value stands among the others, from 0 to 1, if the field holds measurements."""
    is_handle: bool
    """Whether the values are e-mail or web addresses, of which one thing has many."""

    @cached_property
    def has_many_words(self) -> Flags:
        return np.asarray(pc.match_substring(self.texts, " "))

    @cached_property
    def squeezed(self) -> pa.Array:
        """The values without their spaces, in which sources seldom agree."""
        return pc.replace_substring(self.texts, " ", "")

    @cached_property
    def strings(self) -> NDArray[Any]:
        return np.asarray(self.squeezed)

    @cached_property
    def lengths(self) -> Ints:
        return np.asarray(pc.utf8_length(self.squeezed))

    @cached_property
    def trigrams(self) -> Sparse:
        """Each value's runs of three bytes, weighed so that the product of two rows is a cosine."""
        ends = np.cumsum(np.asarray(pc.binary_length(self.squeezed)))
        text = np.frombuffer(self.squeezed.buffers()[2], np.uint8)[: ends[-1]].astype(np.uint32)
        runs = text[:-2] << 16 | text[1:-1] << 8 | text[2:]
        within_a_value = np.ones(len(text), bool)
        within_a_value[ends - 1] = within_a_value[ends - 2] = False
        hashes = runs[within_a_value[:-2]] * np.uint32(2654435761) >> (32 - TRIGRAM_BITS)
        sizes = np.maximum(np.diff(ends, prepend=0) - 2, 0)
        trigrams = sets(sizes, hashes.astype(np.int32), 1 << TRIGRAM_BITS)
        holders = np.bincount(trigrams.indices, minlength=1 << TRIGRAM_BITS)
        return unit_rows(trigrams, rarity(holders, len(self.texts) + 20))

    @cached_property
    def is_worded(self) -> bool:
        """Whether most values are words, as names are, and no numbers, dates or codes."""
        sample = self.squeezed.take(self.of_record[self.of_record != NO_VALUE][:_SAMPLE])
        letters = np.asarray(pc.count_substring_regex(sample, r"\pL"))
        return bool(np.mean(letters > 0.7 * np.asarray(pc.utf8_length(sample))) > 0.5)


def read_field(name: str, column: pa.ChunkedArray) -> Field:
    as_written = pc.dictionary_encode(column.cast(pa.large_string()).combine_chunks())
    written = as_written.dictionary
    numbers = _measurements(written)
    texts = _plain(written) if numbers is None else numbers.cast(pa.large_string())
    distinct = pc.dictionary_encode(texts)
    of_record = np.asarray(distinct.indices.take(as_written.indices).fill_null(NO_VALUE))
    ranks = None
    if numbers is not None:
        ranks = np.asarray(pc.rank(distinct.dictionary.cast(pa.float64())), float)
        ranks /= len(ranks)
    is_handle = _share(pc.match_substring_regex(written[:_SAMPLE], "@|://")) > 0.5
    return Field(name, distinct.dictionary, of_record, ranks, is_handle)


def is_serial(field: Field, resource: Ints) -> bool:
    """Whether the field only numbers each resource's rows, as 1, 2, 3 or C-1, C-2, C-3 do."""
    numbered = pc.extract_regex(field.texts[:_SAMPLE], r"^\D{0,8}(?P<number>\d{1,15})$")
    if field.ranks is not None or numbered.null_count:
        return False
    present = field.of_record != NO_VALUE
    held = resource[present].astype(np.int64) << 32 | field.of_record[present]
    numbers = np.asarray(numbered.field("number").cast(pa.int64()))
    is_dense = np.ptp(numbers) < 100 * len(field.texts)
    return bool(is_dense) and len(pc.unique(held)) == len(held)


def _share(flags: pa.Array) -> float:
    return float(pc.mean(flags).as_py() or 0)


def _plain(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_lower(pc.utf8_slice_codeunits(texts, 0, _LONGEST))
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), r"\p{Mn}+", "")
    texts = pc.utf8_trim(pc.replace_substring_regex(texts, r"[^\pL\pN\pM]+", " "), " ")
    texts = pc.replace_substring_regex(texts, r"^0+(\d{1,3})( |$)", r"\1\2")  # 007 is 7
    return pc.if_else(pc.is_in(texts, pa.array(_NOTHING, texts.type)), None, texts)


def _measurements(texts: pa.Array) -> pa.Array | None:
    """The values as numbers, if they are prices, coordinates or the like."""
    if _share(pc.match_substring_regex(texts[:_SAMPLE], _DECIMAL)) < 0.8:
        return None
    if _share(pc.match_substring_regex(texts[:_SAMPLE], r"\.\d*[1-9]")) < 0.3:
        return None
    is_decimal = pc.match_substring_regex(texts, _DECIMAL)
    return pc.if_else(is_decimal, texts, None).cast(pa.float64())
