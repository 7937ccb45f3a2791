"""The joins that linking refused."""

from __future__ import annotations

from dataclasses import dataclass

from onefold.engine.sql import literals, with_steps
from onefold.errors import counted
from onefold.explain.stored import Relations
from onefold.resolve import Resolution
from onefold.resolve.keys import readable_key
from onefold.store import tiers

_MOST_SHARERS = 5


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
    vertices: list[str]
    """The ids of a few of the vertices that share it."""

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
    graph: Relations,
    type: str,
    condition: str = "TRUE",
    limit: int | None = None,
    with_vertices: bool = True,
) -> list[Refusal]:
    """The largest first. `condition` may test `_branch`, `_value` and `_set`."""
    vertex, table = graph.vertex(type), graph.tables[type]
    if "refusals" not in table.tiers:
        return []
    refused = tiers.relation_of(graph.snapshot, table, "refusals")
    steps = {
        "sets": f"SELECT DISTINCT _branch, _set FROM {refused} WHERE _set IS NOT NULL",
        "numbered": "SELECT *, row_number() OVER (ORDER BY _branch, _set) AS number FROM sets",
        "chosen": f"SELECT * FROM {refused} WHERE {condition}",
    }
    query = f"""
        SELECT _branch, _value, _groups, _against, _held, number
        FROM chosen LEFT JOIN numbered USING (_branch, _set)
        ORDER BY _held DESC, number NULLS FIRST, _branch, _value LIMIT {limit or "ALL"}"""
    rows = graph.engine.rows(with_steps(steps, query))
    values = [value for _, value, *_ in rows]
    sharers = _sharers(graph, type, values) if values and with_vertices else {}
    return [
        Refusal(
            vertex.name,
            vertex.branches[branch].id,
            readable_key(vertex, value),
            groups,
            vertex.branches[against].id if against >= 0 else None,
            held,
            vertex.branches[against].limit,
            number,
            sharers.get(value, []),
        )
        for branch, value, groups, against, held, number in rows
    ]


def _sharers(graph: Relations, type: str, values: list[str]) -> dict[str, list[str]]:
    resolution = graph.around(type, {(): values})
    wanted = graph.engine.constants("wanted", [(value,) for value in values], "_value")
    carriers = with_steps(
        {"identifiers": resolution.identifiers(with_found=False)},
        f"SELECT DISTINCT _value, _key FROM identifiers SEMI JOIN {wanted} USING (_value)",
    )
    query = f"SELECT _value, min(_id, {_MOST_SHARERS}) FROM carriers GROUP BY _value"
    return dict(graph.engine.rows(with_steps({"carriers": resolution.with_ids(carriers)}, query)))


def carried_values(resolution: Resolution, rows: str) -> str:
    """A relation of each `_own_key` among some records, with each `_branch` and its `_value`."""
    records = resolution.records
    steps = {"carried": records.carried(rows, ["_own_key"], enumerate(records.identifiers()))}
    query = "SELECT DISTINCT _own_key, _identifier AS _branch, _value FROM carried"
    return f"({with_steps(steps, f'{query} WHERE _own_key IS NOT NULL')})"


def linking_values(resolution: Resolution, carried: str) -> str:
    """A relation of those `carried_values` that were allowed to link."""
    numbers = [i for i, branch in enumerate(resolution.vertex.branches) if branch.link]
    query = f"""
        SELECT * FROM {carried} ANTI JOIN {resolution.refusals} USING (_value)
        WHERE _branch IN ({literals(numbers or [-1])})"""
    return f"({with_steps({}, query)})"
