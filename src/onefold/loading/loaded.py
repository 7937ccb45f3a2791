"""What a run of loading hands to the rest of a commit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from onefold.errors import Fault
from onefold.mapping.plan import Plan
from onefold.sources import Source
from onefold.store import Origin, Part


@dataclass(frozen=True)
class Loaded:
    """The origins of the next commit, and the fragments that it gains."""

    origins: tuple[Origin, ...]
    replaced: frozenset[int]
    """Origins that were read whole: any stored fragments of theirs give way to the new ones."""
    grown: frozenset[int]
    """Origins whose stored fragments stay, and gain more."""
    removed: tuple[Origin, ...]
    absent: tuple[Origin, ...]
    """Origins that are kept although their source is not at hand."""
    parts: tuple[Part, ...]
    """The new ones only."""
    recipes: Mapping[str, dict[str, dict[str, str]]]
    """For each mapping that `origins` use, how it fills each type's properties."""
    plans: Mapping[str, Plan]
    rows_read: Mapping[int, int]
    sources: Mapping[int, Source]
    """Those of the `replaced` origins."""
    bad_rows: tuple[Fault, ...]
    notices: tuple[str, ...]
    mode: int | None
    """The permission bits that all the files read have in common."""
