"""What the names of columns say."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from functools import lru_cache

KEY_WORDS = frozenset(
    {"id", "key", "code", "no", "nr", "num", "number", "uuid", "guid", "ref", "row", "rec", "index"}
)


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """`customerID_2` is customer, id, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


@lru_cache(4096)
def likeness(one: str, other: str) -> float:
    """From 0 to 1: by shared words, or by shared letters where those say more."""
    first, second = words(one), words(other)
    if not first or not second:
        return float(one == other)
    by_words = 2 * len(set(first) & set(second)) / (len(set(first)) + len(set(second)))
    return max(by_words, SequenceMatcher(None, "".join(first), "".join(second)).ratio())


def is_called_key(name: str) -> bool:
    return not KEY_WORDS.isdisjoint(words(name))


def subject(name: str) -> tuple[str, ...]:
    """What a name speaks of: `customers` and `customer_id` of a customer, and `id` of nothing."""
    singular = (re.sub("(ies|y|e?s|e)$", "", word) for word in words(name) if word not in KEY_WORDS)
    return tuple(singular)
