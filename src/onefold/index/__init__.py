"""Find a few rows of the store's files without reading the rest. All of it is a cache."""

from onefold.index.files import (
    IndexedFile,
    Numbers,
    as_array,
    as_numbers,
    indexed,
    numbers_in,
    unite,
)
from onefold.index.fragments import FragmentIndex, Selection, hashed, place_of, secondary_column

__all__ = [
    "FragmentIndex",
    "IndexedFile",
    "Numbers",
    "Selection",
    "as_array",
    "as_numbers",
    "hashed",
    "indexed",
    "numbers_in",
    "place_of",
    "secondary_column",
    "unite",
]
