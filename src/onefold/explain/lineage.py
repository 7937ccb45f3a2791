"""From a retired id to today's, and from a vertex back to the ids that it is an heir of."""

from __future__ import annotations

from dataclasses import dataclass

from onefold import history
from onefold.engine import Engine
from onefold.engine.sql import literal, literals, with_steps
from onefold.store import Snapshot


@dataclass(frozen=True)
class FormerId:
    id: str
    commit: int
    """The one at which it passed on."""
    heir: str | None
    """The id that it passed to then; None if that has been erased."""


def _retired(snapshot: Snapshot, type: str) -> str:
    steps = {"all_retired": history.retired_rows(snapshot)}
    return with_steps(steps, f"SELECT * FROM all_retired WHERE type = {literal(type)}")


def retired_ids(snapshot: Snapshot, type: str) -> str:
    """Each `_id` that has retired."""
    return with_steps({"retired": _retired(snapshot, type)}, "SELECT old_id AS _id FROM retired")


def last_heirs(engine: Engine, snapshot: Snapshot, type: str, ids: str) -> str:
    """A table of each retired id of a query, as `start`, with each `id` that it came to.

    Such an heir may have ended since.
    """
    sealed = f"SELECT id, {history.seal(snapshot.commit, 'id')} AS seal FROM asked"
    return history.last_heirs(engine, _retired(snapshot, type), with_steps({"asked": ids}, sealed))


def former_ids(
    engine: Engine, snapshot: Snapshot, type: str, id: str, limit: int | None
) -> list[FormerId]:
    """The latest first."""
    commit = snapshot.commit
    if not commit.retired:
        return []
    steps = {"retired": _retired(snapshot, type)}
    (seal,) = engine.row(f"SELECT {history.seal(commit, literal(id))}")
    reached, frontier = {seal: commit.number + 1}, [seal]
    found: set[FormerId] = set()
    while frontier and not (limit and len(found) >= limit):
        query = f"""
            SELECT old_id, commit, new_id, old_seal, new_seal FROM retired
            WHERE new_seal IN ({literals(frontier)}) AND old_seal <> new_seal"""
        frontier = []
        for old_id, number, new_id, old_seal, new_seal in engine.rows(with_steps(steps, query)):
            if number >= reached[new_seal]:  # it came to that id after the id had passed on
                continue
            if old_id not in (None, id):
                found.add(FormerId(old_id, number, new_id))
            if number > reached.get(old_seal, 0):
                reached[old_seal] = number
                frontier.append(old_seal)
    return sorted(found, key=lambda each: (-each.commit, each.id, each.heir or ""))[: limit or None]
