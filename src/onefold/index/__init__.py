"""Find a few rows of the store's files without reading the rest. All of it is a cache."""

from onefold.index import numbers
from onefold.index.directory import Directory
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
from onefold.index.narrowing import Narrowing

__all__ = [
    "Directory",
    "FragmentIndex",
    "IndexedFile",
    "Narrowing",
    "Numbers",
    "Selection",
    "as_array",
    "as_numbers",
    "hashed",
    "indexed",
    "numbers",
    "numbers_in",
    "place_of",
    "secondary_column",
    "unite",
]
