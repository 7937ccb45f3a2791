"""The pairs that wait for a person: what `match` proposes, and the joins that limits refused.

Finding them is slow, so a queue is kept until the records change. Whether a pair is still open is
asked of the graph when its turn comes.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import Literal

from onefold.errors import AmbiguousError
from onefold.graph.graph import Graph
from onefold.web.background import Background

QueueKind = Literal["proposed", "contested"]
MOST_PAIRS = 10_000
_MOST_CONTESTED_VALUES = 1_000


@dataclass(frozen=True)
class Candidates:
    left: str
    right: str
    score: float | None = None
    agreeing: list[str] = field(default_factory=list)
    """The fields that `match` holds to agree, allowing for slips."""
    reason: str = ""


@dataclass(frozen=True)
class Turn:
    """The next open pair of a queue; None at its end."""

    pair: Candidates | None
    place: int
    remaining: int
    skipped: int


class Reviews:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._queues: Background[list[Candidates]] = Background()
        self._settled: dict[tuple[str, str, str], list[int]] = {}
        """For a type and two ids, the numbers of the decisions that settled them."""
        self._queued_as: dict[tuple[str, str, str], tuple[str, str, str]] = {}
        """For a pair as it was shown, its ids in the queue, which may have retired since."""

    def turn(self, type: str, kind: QueueKind, start: int) -> Turn | None:
        """The first open pair from the place `start` on; None while the queue is being made."""
        find = self._proposed if kind == "proposed" else self._contested
        version = last_change_of_records(self._graph)
        pairs = self._queues.result((type, kind), version, partial(find, type))
        if pairs is None:
            return None
        standing = set(self._graph.decisions()["number"].to_pylist())
        settled = {
            key[1:]
            for key, numbers in self._settled.copy().items()
            if key[0] == type and standing.issuperset(numbers)
        }
        waiting = [n for n, pair in enumerate(pairs) if (pair.left, pair.right) not in settled]
        ahead = [place for place in waiting if place >= start]
        skipped = len(waiting) - len(ahead)
        for passed, place in enumerate(ahead):
            if self._is_open(type, pairs[place]):
                return Turn(pairs[place], place, len(ahead) - passed, skipped)
        return Turn(None, len(pairs), 0, skipped)

    def settle(self, type: str, left: str, right: str, numbers: list[int]) -> None:
        """Pass over a pair for as long as these decisions stand."""
        if numbers:
            pair = type, left, right
            self._settled[pair] = self._settled[self._queued_as.get(pair, pair)] = numbers

    def discard(self, type: str, kind: QueueKind) -> None:
        self._queues.discard((type, kind))

    def _is_open(self, type: str, pair: Candidates) -> bool:
        try:
            left, right = (self._graph.get(type, id) for id in (pair.left, pair.right))
        except AmbiguousError:  # one has been split since
            return False
        if left is None or right is None:
            return False
        self._queued_as[type, left.id, right.id] = type, pair.left, pair.right
        compared = self._graph.compare(type, left.id, right.id)
        self.settle(type, pair.left, pair.right, [each.number for each in compared.decisions])
        return not compared.same and not compared.decisions

    def _proposed(self, type: str) -> list[Candidates]:
        best = self._graph.match(type).slice(0, MOST_PAIRS).to_pylist()
        return [Candidates(row["left"], row["right"], row["score"], row["for"]) for row in best]

    def _contested(self, type: str) -> list[Candidates]:
        pairs = {
            ids: Candidates(*ids, reason=refusal.reason)
            for refusal in self._graph.contested(type, limit=_MOST_CONTESTED_VALUES)
            if refusal.against  # otherwise a person has decided it
            for ids in combinations(refusal.vertices, 2)
        }
        return list(pairs.values())


def last_change_of_records(graph: Graph) -> int:
    """The number of the last commit that was neither a decision nor its undoing."""
    commits = (e.number for e in graph.log() if e.command.split()[0] not in ("decide", "undo"))
    return max(commits, default=0)
