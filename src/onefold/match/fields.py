"""Step 1: each field's distinct values, as plain words, and what kind of values they are."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from onefold.match.arrays import Ints, Sparse, rarity, sets, unit_rows

NO_VALUE = -1
DATE_DIGITS = 8
_SAMPLE = 2000  # values that show what kind a field is
_TRIGRAM_BITS = 18
_NOTHING = ["", "null", "none", "n a", "unknown", "undefined"]
_NUMBERED = r"^\D{0,8}(?P<number>\d{1,15})$"
# Of Latin, Greek, Cyrillic, Hebrew and Arabic. In Hindi or Thai, such marks are the vowels.
_ACCENTS = r"[\x{0300}-\x{036F}\x{0591}-\x{05BD}\x{064B}-\x{065F}]+"
_INITIALS = r"\b([a-z])\.([a-z])\b\.?"
_DATED = r"\d[-./]\d\d?[-./]\d"
_DECIMAL = r"^[-+]?\d{1,15}(\.\d+)?$"


class Field:
    def __init__(self, name: str, column: pa.ChunkedArray) -> None:
        self.name = name
        as_written = pc.dictionary_encode(column.cast(pa.large_string()).combine_chunks())
        written = as_written.dictionary
        is_measured = _share(written, _DECIMAL) > 0.8 and _share(written, r"\.\d*[1-9]") > 0.3
        distinct = pc.dictionary_encode(_numbers(written) if is_measured else _plain(written))

        self.texts = distinct.dictionary.cast(pa.large_string())
        """The distinct values: words in lower case, without accents."""
        self.of_record = np.asarray(distinct.indices.take(as_written.indices).fill_null(NO_VALUE))
        """Each record's place in `texts`."""
        self.squeezed = pc.replace_substring(self.texts, " ", "")
        """The values without their spaces, in which sources seldom agree."""
        self.lengths = np.asarray(pc.utf8_length(self.squeezed))
        self.has_many_words = np.asarray(pc.utf8_length(self.texts)) > self.lengths

        self.ranks = np.asarray(pc.rank(distinct.dictionary), float) if is_measured else None
        """The order of the values, if they are prices, coordinates or the like."""
        self.is_email = _share(written, "@") > 0.5
        self.is_handle = self.is_email or _share(written, "://") > 0.5
        """Whether they are e-mail or web addresses, of which one thing has many."""
        sample = self.of_record[self.of_record != NO_VALUE][:_SAMPLE]
        letters = np.asarray(pc.count_substring_regex(self.squeezed.take(sample), r"[\pL\pM]"))
        enough = np.where(letters >= 8, 0.5, 0.7) * self.lengths[sample]
        self.is_worded = bool(2 * np.sum(letters > enough) > len(sample))
        """Whether most are words, as names are, and no numbers, dates or codes."""
        is_code = not self.is_worded and not is_measured and _share(written, _DATED) < 0.5
        is_long = 2 * np.sum(self.lengths > DATE_DIGITS) > len(self.texts)
        self.is_identifier = bool(self.is_handle or (is_code and is_long))
        """Whether they are handles, phones or other long codes, which name one thing each."""

    @cached_property
    def trigrams(self) -> Sparse:
        """The product of two values' rows is their cosine."""
        return _trigrams(self.squeezed)

    def only_labels(self, vertex: Ints, resource: Ints) -> bool:
        """Whether it holds serial numbers, UUIDs or timestamps, given each record's place."""
        if self.is_handle or self.ranks is not None:
            return False
        present = self.of_record != NO_VALUE
        value = self.of_record[present]

        def distinct_with(other: Ints) -> int:
            return len(pc.unique(other[present].astype(np.int64) << 32 | value))

        is_opaque = not self.is_worded and self.lengths.min() >= 14
        if not is_opaque and _share(self.texts, _NUMBERED) < 1:
            return False
        # Two resources may each count from 1, but then neither gives a number twice.
        if distinct_with(vertex) > (len(self.texts) if is_opaque else distinct_with(resource)):
            return False
        if is_opaque:
            return True
        numbers = pc.struct_field(pc.extract_regex(self.texts, _NUMBERED), "number").drop_null()
        return bool(np.ptp(np.asarray(numbers.cast(pa.int64()))) < 100 * len(value))


def _share(texts: pa.Array, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(texts[:_SAMPLE], pattern)).as_py() or 0)


def _numbers(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(texts, _DECIMAL), texts, None).cast(pa.float64())


def _plain(texts: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), _ACCENTS, "")
        texts = pc.replace_substring_regex(texts, r"\p{Han}", r" \0 ")  # written without spaces
    texts = pc.replace_substring_regex(pc.utf8_lower(texts), _INITIALS, r"\1\2")  # S.A. is SA
    texts = pc.replace_substring_regex(texts, r"[^\pL\pN\pM]+", " ")
    texts = pc.utf8_trim(texts, " ")
    texts = pc.replace_substring_regex(texts, r"^0+(\d{1,3})( |$)", r"\1\2")  # 007 is 7
    return pc.if_else(pc.is_in(texts, pa.array(_NOTHING, texts.type)), None, texts)


def _trigrams(texts: pa.Array) -> Sparse:
    """Each value's runs of three bytes, hashed, and weighed by their rarity."""
    sizes = np.asarray(pc.binary_length(texts))
    ends = np.cumsum(sizes)
    text = np.frombuffer(texts.buffers()[2], np.uint8)[: sizes.sum()].astype(np.uint32)
    within_a_value = np.ones(len(text), bool)
    within_a_value[ends - 1] = within_a_value[np.maximum(ends - 2, 0)] = False
    runs = (text[:-2] << 16 | text[1:-1] << 8 | text[2:])[within_a_value[:-2]]
    hashes = (runs * np.uint32(2654435761) >> (32 - _TRIGRAM_BITS)).astype(np.int32)
    trigrams = sets(np.maximum(sizes - 2, 0), hashes, 1 << _TRIGRAM_BITS)
    holders = np.bincount(trigrams.indices, minlength=1 << _TRIGRAM_BITS)
    return unit_rows(trigrams, rarity(holders, len(texts) + 20))
