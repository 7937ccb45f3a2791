"""The decisions that concern a vertex."""

from __future__ import annotations

from dataclasses import dataclass

from onefold.engine.sql import NO_TEXT, literals, with_steps
from onefold.resolve import Records, Resolution, decided


@dataclass(frozen=True)
class CitedDecision:
    number: int
    verdict: str
    who: str
    time: str
    note: str | None
    is_overruled: bool
    """Whether it is a `same` that joins nothing, since later data set it against an `apart`."""

    @property
    def citation(self) -> str:
        by = f" by {self.who}" if self.who else ""
        fate = ", overruled" if self.is_overruled else ""
        note = f": {self.note}" if self.note else ""
        return f"decision {self.number} ({self.verdict}{by}, {self.time[:10]}{fate}){note}"


@dataclass(frozen=True)
class Hold:
    """A side of a decision, and a group of records that it holds."""

    decision: CitedDecision
    side: str
    own_key: str


def holds_on(resolution: Resolution, decisions: str | None, rows: str) -> list[Hold]:
    """What decisions hold among some `statements`, oldest first."""
    engine, records, relations = resolution.engine, resolution.records, resolution.relations
    if not decisions or "holds" not in relations:
        return []
    # The store notes the groups as they were before any record was taken out.
    steps = {
        "undecided": Records(records.fragments, records.vertex).keyed(),
        "groups": f"SELECT _own_key FROM undecided WHERE _seq IN (SELECT _seq FROM {rows})",
    }
    near = f"SELECT DISTINCT number FROM {relations['holds']} SEMI JOIN groups USING (_own_key)"
    numbers = [number for (number,) in engine.rows(with_steps(steps, near))]
    if not numbers:
        return []
    concerned = engine.table(
        "concerned", f"SELECT * FROM {decisions} WHERE number IN ({literals(numbers)})"
    )
    fits = decided.anchored(records, concerned)
    overruled = relations.get("overruled", f"(SELECT {NO_TEXT} AS number WHERE FALSE)")
    query = f"""
        SELECT side, node, number, verdict, who, time, note,
          number IN (SELECT CAST(number AS BIGINT) FROM {overruled})
        FROM {resolution.held_groups(fits, concerned)}
        JOIN {concerned} USING (number, verdict)
        WHERE node IN (SELECT _own_key FROM {rows}) ORDER BY number, side, node"""
    found = engine.rows(with_steps({}, query))
    return [Hold(CitedDecision(*cells), side, own_key) for side, own_key, *cells in found]
