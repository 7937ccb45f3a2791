"""What discovery reports, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Strategy = Literal["natural", "composite", "funnel", "hash_fallback", "no_viable_identity"]
Columns = dict[str, str]
"""A column's name in each of some resources."""


@dataclass(frozen=True)
class Alignment:
    """Two columns that hold the same attribute."""

    columns: Columns
    name: float
    values: float
    """The share of the smaller column's values that the other holds."""
    declared: bool = False


@dataclass(frozen=True)
class Duplicate:
    value: str
    rows: list[int]


@dataclass(frozen=True)
class Uniqueness:
    """A key in one resource. Rows count from 1 below the header, and the lists stop at ten."""

    rows: int = 0
    distinct: int = 0
    blanks: int = 0
    duplicates: int = 0
    """The rows that repeat an earlier row's key."""
    copies: int = 0
    """Those duplicates that repeat the whole row."""
    blank_rows: list[int] = field(default_factory=list)
    duplicate_values: list[Duplicate] = field(default_factory=list)


@dataclass(frozen=True)
class Agreement:
    """How often two other columns agree in the rows that a key matches."""

    columns: Columns
    agree: int
    compared: int


@dataclass(frozen=True)
class KeyEvidence:
    key: list[Columns]
    reason: str
    confidence: float
    declared: bool
    shared: int
    uniqueness: dict[str, Uniqueness]
    normalisation: list[dict[str, list[str]]]
    """For each part of the key, the built-ins that each resource's column goes through."""
    agreement: list[Agreement]
    ignored: list[str]
    """Junk values, which count as blanks."""


@dataclass(frozen=True)
class Rejection:
    key: list[Columns]
    reason: str


@dataclass(frozen=True)
class Reference:
    """Columns that point to another thing, as a foreign key does."""

    resource: str
    columns: tuple[str, ...]
    target: str
    target_columns: tuple[str, ...]


@dataclass(frozen=True)
class Evidence:
    rows: dict[str, int]
    reason: str
    keys: list[KeyEvidence] = field(default_factory=list)
    """The keys that were proven: first those of the identity, then those of the linked funnel."""
    rejected: list[Rejection] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    doubtful: list[KeyEvidence] = field(default_factory=list)
    """Unique in each resource, with something to speak for them, but too little."""
    link_tables: list[str] = field(default_factory=list)
    """The resources whose rows are edges."""
