"""Two columns that share values, and what their overlap says."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from onefold.discovery.profiling.names import likeness, words
from onefold.discovery.profiling.odds import genuine_share, is_beyond_chance
from onefold.discovery.profiling.views import ColumnView
from onefold.discovery.reading.extracts import ExtractColumn

CROWDED = 0.6
"""Above this chance of finding any value, finding one says nothing."""
ALIKE = 0.6
"""From this score on, two names count as alike."""


@dataclass(frozen=True)
class Spread:
    """A view's values over all rows, but for a few that crowd an otherwise unique column.

    It is exact for a resource that the sample holds whole.
    """

    filled: float
    distinct: float
    density: float
    """For numbers or dates at even steps, the share of the steps that are taken."""
    tag: str
    """What stands before each number, as in `INV-0042`."""
    length: float
    """The mean of its values'."""

    @property
    def uniqueness(self) -> float:
        return self.distinct / self.filled

    @property
    def looks_unique(self) -> bool:
        return self.uniqueness >= 0.95


@dataclass(frozen=True, eq=False)
class ColumnPair:
    """Two views of different resources, and how the sampled values of the smaller one fare."""

    left: ColumnView
    right: ColumnView
    spreads: tuple[Spread, Spread]
    found: int
    tried: int
    chance: float
    """That a value which means something else would be found too."""
    collision: float
    """That two rows, taken at random, agree."""
    shared_length: float
    """The mean length of the values that were found."""

    @property
    def columns(self) -> tuple[ExtractColumn, ExtractColumn]:
        return self.left.column, self.right.column

    @property
    def containment(self) -> float:
        return self.found / self.tried

    @cached_property
    def name_score(self) -> float:
        return likeness(self.left.column.name, self.right.column.name)

    @cached_property
    def is_namesake(self) -> bool:
        return words(self.left.column.name) == words(self.right.column.name)

    @cached_property
    def genuine(self) -> float:
        """The share of the common values that is no coincidence; 0 if all may be."""
        is_real = self.chance <= CROWDED and is_beyond_chance(self.found, self.tried, self.chance)
        return genuine_share(self.containment, self.chance) if is_real else 0

    @property
    def is_identifying(self) -> bool:
        """Whether a value mostly picks out one row, on both sides."""
        return all(spread.uniqueness >= 0.7 for spread in self.spreads)

    @property
    def is_reference(self) -> bool:
        """Whether many rows of one side point to one row of the other."""
        least, most = sorted(self.spreads, key=lambda spread: spread.uniqueness)
        return most.looks_unique and least.uniqueness < 0.75

    @property
    def is_counters(self) -> bool:
        return not self.genuine and self.chance > 0.1 and all(s.looks_unique for s in self.spreads)

    @property
    def is_coded(self) -> bool:
        return self.left.shape.is_coded or self.right.shape.is_coded or self.left.kind == "phone"

    @property
    def is_coincidence_prone(self) -> bool:
        """Whether it holds scattered days, such as birthdays, and some rows share one already."""
        is_days = self.left.kind == "date" and not any("%H" in each for each in self.left.formats)
        return is_days and any(s.uniqueness < 1 and s.density <= CROWDED for s in self.spreads)

    @property
    def folds_case(self) -> bool:
        """Whether it takes codes for equal that may differ by their case alone."""
        is_cased = self.left.shape.is_cased or self.right.shape.is_cased
        return is_cased and self.left.kind != "exact"

    @cached_property
    def speaks_for_itself(self) -> bool:
        """Whether the shared values could hardly have met but as names of the same things."""
        if self.genuine >= 0.9 and (self.is_coded or self.containment >= 0.5):
            return True
        shapes = self.left.shape, self.right.shape
        if all(shape.is_language for shape in shapes):
            # Towns and surnames have words in common too: few of them, and the short ones.
            is_typical = all(self.shared_length >= 0.9 * s.length for s in self.spreads)
            return self.genuine >= 0.9 and self.containment >= 0.25 and is_typical
        if self.genuine >= 0.9:
            return self.containment >= 0.1 and not any(shape.is_language for shape in shapes)
        # Short codes fill much of their alphabet, so chance accounts for more of them.
        is_lettered = not any(s.is_number or s.is_date or s.is_language for s in shapes)
        return is_lettered and self.genuine >= 0.7 and self.containment >= 0.25

    @cached_property
    def is_plausible(self) -> bool:
        """Whether the columns seem to hold one attribute, before any rows are matched."""
        if self.genuine >= 0.8 and (self.containment >= 0.5 or self.is_coded):
            return True
        if self.is_identifying and self.speaks_for_itself:
            return True
        if self.is_counters or self.containment < 0.1:
            return False
        return self.name_score >= (ALIKE if self.genuine else 0.8)

    @property
    def score(self) -> float:
        return self.containment * (0.5 + self.genuine / 2) + self.name_score / 2
