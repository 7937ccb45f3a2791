"""Find a few rows of the store's files without reading the rest. All of it is a cache."""

from onefold.index import numbers
from onefold.index.arrays import NO_NUMBERS, Numbers, as_numbers, numbers_in, unite, whole_column
from onefold.index.cache import damaged_indexes
from onefold.index.directory import Directory
from onefold.index.fragments import (
    PLACE_NUMBER,
    FragmentIndex,
    Selection,
    hashed,
    place_of,
    secondary_column,
)
from onefold.index.narrowing import Narrowing

__all__ = [
    "NO_NUMBERS",
    "PLACE_NUMBER",
    "Directory",
    "FragmentIndex",
    "Narrowing",
    "Numbers",
    "Selection",
    "as_numbers",
    "damaged_indexes",
    "hashed",
    "numbers",
    "numbers_in",
    "place_of",
    "secondary_column",
    "unite",
    "whole_column",
]
