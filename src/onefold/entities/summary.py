"""What a run did, and what it left out."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from onefold.errors import Fault, FaultsError, counted, listing

T = TypeVar("T")

EXAMPLES = 3
CONFLICTS_NAMED = 20


class ConflictError(FaultsError):
    """Fragments of one entity have schemata that exclude each other."""


@dataclass
class Summary:
    """Counts for a run. Nothing is left out of a result without a notice here."""

    read: int = 0
    """Fragments, or the rows of a mapping."""
    written: int = 0
    _counts: Counter[tuple[str, str]] = field(default_factory=Counter, repr=False)
    _examples: dict[tuple[str, str], list[str]] = field(default_factory=dict, repr=False)
    _conflicts: list[str] = field(default_factory=list, repr=False)
    _conflict_count: int = field(default=0, repr=False)

    @property
    def notices(self) -> list[str]:
        """A line for each kind of thing that was dropped, skipped or found suspect."""
        return [
            what.replace("{}", counted(count, noun, "entities" if noun == "entity" else ""), 1)
            + (f", such as {listing(examples)}" if (examples := self._examples[noun, what]) else "")
            for (noun, what), count in self._counts.items()
        ]

    def note(self, noun: str, what: str, *examples: str, count: int = 1) -> None:
        """Count an event. The count and its noun take the place of `{}` in `what`."""
        self._counts[noun, what] += count
        known = self._examples.setdefault((noun, what), [])
        if len(known) < EXAMPLES:
            known[:] = list(dict.fromkeys([*known, *(text[:120] for text in examples)]))[:EXAMPLES]

    def note_conflict(self, description: str) -> None:
        self._conflict_count += 1
        if len(self._conflicts) < CONFLICTS_NAMED:
            self._conflicts.append(description)

    def add(self, part: Summary) -> None:
        self.read += part.read
        self.written += part.written
        for kind, count in part._counts.items():
            self.note(*kind, *part._examples[kind], count=count)
        self._conflict_count += part._conflict_count
        self._conflicts = (self._conflicts + part._conflicts)[:CONFLICTS_NAMED]

    def gather(self, results: Iterable[tuple[T, Summary]]) -> Iterator[T]:
        """Add up the summaries of batches, and pass their results on until one has a conflict."""
        for result, part in results:
            self.add(part)
            if not self._conflicts:
                yield result
        self.refuse_conflicts()

    def refuse_conflicts(self) -> None:
        if self._conflicts:
            total = counted(self._conflict_count, "entity has", "entities have")
            raise ConflictError(
                [Fault(description) for description in self._conflicts],
                f"{total} conflicting schemata. Give different things different ids, or settle "
                "it with --on-conflict ancestor (where they have one) or --on-conflict skip.",
            )

    def warn(self) -> None:
        """Pass the notices on where there is no summary to return."""
        for notice in self.notices:
            warnings.warn(notice, stacklevel=3)
