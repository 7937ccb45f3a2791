"""The joins that linking refused."""

from __future__ import annotations

from dataclasses import dataclass

from onefold.engine.sql import case, with_steps
from onefold.errors import counted
from onefold.resolve import Resolution
from onefold.resolve.keys import readable_key


@dataclass(frozen=True)
class Refusal:
    """A shared value that links nothing."""

    type: str
    branch: str
    value: str
    groups: int
    """How many groups of records share it."""
    against: str | None
    """The more trusted branch that forbids the join; None if a decision does."""
    held: int
    """How many values of that branch the joined vertex would hold, or that decision's number."""
    limit: int
    refused_set: int | None
    """None if the value is contested by itself; else the same for all values of one set."""

    @property
    def reason(self) -> str:
        join = "joining them" if self.refused_set is None else "it belongs to a chain of links that"
        if self.against is None:
            shared = f"{self.value} is shared by {counted(self.groups, 'group')}"
            return f"{shared}, but {join} would go against decision {self.held}"
        return (
            f"{self.value} is shared by {counted(self.groups, 'group')}, but {join} would put "
            f"{self.held:,} values of {self.against!r} in one vertex, and the limit is"
            f" {self.limit:,}"
        )


def refusals(
    resolution: Resolution, condition: str = "TRUE", limit: int | None = None
) -> list[Refusal]:
    """The largest first. `condition` may test `_branch`, `_value` and `_set`."""
    if not resolution.refusals:
        return []
    vertex, branches = resolution.vertex, resolution.vertex.branches
    numbered = case(
        [("_set IS NOT NULL", "dense_rank() OVER (ORDER BY _set IS NULL, _branch, _set)")]
    )
    rows = resolution.engine.rows(
        f"SELECT _branch, _value, _groups, _against, _held, number"
        f" FROM (SELECT *, {numbered} AS number FROM {resolution.refusals}) WHERE {condition}"
        " ORDER BY _held DESC, number NULLS FIRST, _branch, _value"
        + (f" LIMIT {limit}" if limit else "")
    )
    return [
        Refusal(
            vertex.name,
            branches[branch].id,
            readable_key(vertex, value),
            groups,
            branches[against].id if against >= 0 else None,
            held,
            branches[against].limit,
            number,
        )
        for branch, value, groups, against, held, number in rows
    ]


def carried_values(resolution: Resolution, rows: str) -> str:
    """Each `_own_key` among some records with each complete `_branch` and its `_value`."""
    records = resolution.records
    steps = {"carried": records.carried(rows, ["_own_key"], enumerate(records.identifiers()))}
    query = "SELECT DISTINCT _own_key, _identifier AS _branch, _value FROM carried"
    return f"({with_steps(steps, f'{query} WHERE _own_key IS NOT NULL')})"


def linking_values(resolution: Resolution, rows: str) -> str:
    """Those of `carried_values` that were allowed to link."""
    numbers = ", ".join(
        str(i) for i, branch in enumerate(resolution.vertex.branches) if branch.link
    )
    return (
        f"(SELECT * FROM {carried_values(resolution, rows)} WHERE _branch IN ({numbers or -1})"
        f" AND _value NOT IN (SELECT _value FROM {resolution.refusals}))"
    )
