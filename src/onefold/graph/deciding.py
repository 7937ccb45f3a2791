"""The calls by which people correct a graph. Each is one commit."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal, NamedTuple

from onefold.errors import OnefoldError, unknown

if TYPE_CHECKING:
    import pyarrow as pa

    from onefold.engine import Engine
    from onefold.explain.selecting import Selector
    from onefold.files import Output
    from onefold.graph.summary import Summary
    from onefold.revision import Revision
    from onefold.sources import Input
    from onefold.store import Commit, Draft, LogEntry, Snapshot


class Decided(NamedTuple):
    """What a call recorded or undid."""

    numbers: list[int]
    """Empty if all had been recorded before, and then there is no commit."""
    batch: int
    summary: Summary


class Deciding(ABC):
    @abstractmethod
    def _reading(self) -> AbstractContextManager[tuple[Engine, Snapshot]]: ...

    @abstractmethod
    def _correcting(self) -> AbstractContextManager[tuple[Engine, Draft]]: ...

    @abstractmethod
    def _commit(self, draft: Draft, revision: Revision) -> Summary: ...

    @abstractmethod
    def log(self) -> list[LogEntry]: ...

    def decide(
        self,
        verdict: Literal["same", "apart"],
        type: str | None,
        first: Selector,
        second: Selector,
        /,
        *,
        note: str = "",
        who: str | None = None,
        unchanged_since: int | None = None,
    ) -> Decided:
        """Record that two vertices are one, or that two vertices or records are not.

        With `unchanged_since`, a commit's number, it raises `ChangedError` if either has changed,
        or if one is named by its row and records have been loaded since.
        """
        from onefold.decisions.judging import judgement

        if verdict not in ("same", "apart"):
            raise OnefoldError(unknown("verdict", str(verdict), ("same", "apart")))
        with self._correcting() as (engine, draft):
            sides = first, second
            judged = judgement(engine, draft, verdict, type, sides, unchanged_since, self.log)
            given = judged.query(note, who)
            return self._add(engine, draft, given, verdict == "same", judged.keys)

    def accept(self, type: str, pairs: pa.Table, *, note: str = "") -> Decided:
        """Record pairs of ids, `left` and `right`, as one batch of `same`; none against `apart`."""
        from onefold.decisions.judging import acceptance

        with self._correcting() as (engine, draft):
            return self._add(engine, draft, acceptance(engine, draft, type, pairs, note), True)

    def load_decisions(self, rows: Input) -> Decided:
        """Record what `export_decisions` wrote, or a frame like that of `decisions`."""
        from onefold.decisions import loadable

        with self._correcting() as (engine, draft):
            return self._add(engine, draft, loadable(engine, draft, rows), False)

    def undo(self, number: int | None = None, *, batch: int | None = None) -> Decided:
        """Take back one decision, or all of a batch."""
        from onefold.decisions import listed, recorded

        name, value = ("number", number) if batch is None else ("batch", batch)
        if not isinstance(value, int) or None not in (number, batch):
            raise OnefoldError("give a decision's number, or a batch's")
        with self._correcting() as (engine, draft):
            found = engine.rows(f"SELECT number FROM ({listed(draft)}) WHERE {name} = {value}")
            if not found:
                raise OnefoldError(f"no decision has the {name} {value}; see 'onefold decide list'")
            base = recorded(engine, draft, draft.commit, keep=f"{name} <> {value}")
            numbers = [each for (each,) in found]
            revision = _revised(engine, draft, base, f"undo {_named(numbers)}", {})
            return Decided(numbers, revision.after.number, self._commit(draft, revision))

    def decisions(self) -> pa.Table:
        """`number`, `batch`, `time`, `who`, `verdict`, `type`, `left`, `right` and `note`."""
        from onefold.decisions import listed

        with self._reading() as (engine, snapshot):
            return engine.arrow(listed(snapshot))

    def export_decisions(self, output: Output) -> None:
        """Write `decisions` as CSV."""
        from onefold.decisions import write_list

        with self._reading() as (engine, snapshot):
            write_list(engine, snapshot, output)

    def _add(
        self,
        engine: Engine,
        draft: Draft,
        given: str,
        only_same: bool,
        keys: Mapping[str, Collection[str]] | None = None,
    ) -> Decided:
        from onefold.decisions import numbered, recorded, refuse_contradictions
        from onefold.graph.summary import summarise

        new = numbered(engine, draft, draft.commit, given)
        numbers = [number for (number,) in engine.rows(f"SELECT number FROM {new} ORDER BY 1")]
        if not numbers:
            return Decided([], draft.commit.number, summarise(draft.commit))
        base = recorded(engine, draft, draft.commit, new)
        revision = _revised(engine, draft, base, f"decide {_named(numbers)}", keys)
        refuse_contradictions(engine, draft, revision, only_same)
        return Decided(numbers, revision.after.number, self._commit(draft, revision))


def _revised(
    engine: Engine,
    draft: Draft,
    base: Commit,
    command: str,
    keys: Mapping[str, Collection[str]] | None,
) -> Revision:
    from dataclasses import replace

    from onefold.revision import CommitProposal, revise

    return revise(
        engine, draft, replace(CommitProposal.unchanged(command, base), decided_keys=keys)
    )


def _named(numbers: list[int]) -> str:
    return str(numbers[0]) if len(numbers) == 1 else f"{numbers[0]} to {numbers[-1]}"
