"""The joins that linking refused."""

from __future__ import annotations

from dataclasses import dataclass

from onefold.engine.sql import case, column, parquet, union_all
from onefold.errors import counted
from onefold.identity.keys import branch_key, is_complete, readable_key
from onefold.identity.records import Records


@dataclass(frozen=True)
class Refusal:
    """A shared value that links nothing."""

    type: str
    branch: str
    value: str
    groups: int
    """How many groups of records share it."""
    against: str
    """The more trusted branch that forbids the join."""
    held: int
    """How many values of that branch the joined vertex would hold."""
    limit: int
    refused_set: int | None
    """None if the value is contested by itself; else the same for all values of one set."""

    @property
    def reason(self) -> str:
        join = "joining them" if self.refused_set is None else "it belongs to a chain of links that"
        return (
            f"{self.value} is shared by {counted(self.groups, 'group')}, but {join} would put "
            f"{self.held:,} values of {self.against!r} in one vertex, and the limit is"
            f" {self.limit:,}"
        )


def refusals(records: Records, condition: str = "TRUE", limit: int | None = None) -> list[Refusal]:
    """The largest first. `condition` may test `_branch`, `_value` and `_set`."""
    if "refusals" not in records.link_files:
        return []
    vertex, branches = records.vertex, records.vertex.branches
    numbered = case(
        [("_set IS NOT NULL", "dense_rank() OVER (ORDER BY _set IS NULL, _branch, _set)")]
    )
    rows = records.engine.rows(
        f"SELECT _branch, _value, _groups, _against, _held, number"
        f" FROM (SELECT *, {numbered} AS number FROM {refusal_rows(records)}) WHERE {condition}"
        " ORDER BY _held DESC, number NULLS FIRST, _branch, _value"
        + (f" LIMIT {limit}" if limit else "")
    )
    return [
        Refusal(
            vertex.name,
            branches[branch].id,
            readable_key(vertex, value),
            groups,
            branches[against].id,
            held,
            branches[against].limit,
            number,
        )
        for branch, value, groups, against, held, number in rows
    ]


def refusal_rows(records: Records) -> str:
    return parquet([records.link_files["refusals"]])


def carried_values(records: Records, rows: str) -> str:
    """Each `_own_key` among some records with each complete `_branch` and its `_value`."""
    vertex = records.vertex
    texts = {field: column(field) for field in vertex.primary_fields}
    carried = union_all(
        f"SELECT _own_key, {number} AS _branch, {branch_key(vertex, branch, texts)} AS _value"
        f" FROM {rows} WHERE _own_key IS NOT NULL AND {is_complete(branch.required, texts)}"
        for number, branch in enumerate(vertex.branches)
    )
    return f"(SELECT DISTINCT * FROM ({carried}))"


def linking_values(records: Records, rows: str) -> str:
    """Those of `carried_values` that were allowed to link."""
    numbers = ", ".join(str(i) for i, branch in enumerate(records.vertex.branches) if branch.link)
    return (
        f"(SELECT * FROM {carried_values(records, rows)} WHERE _branch IN ({numbers})"
        f" AND _value NOT IN (SELECT _value FROM {refusal_rows(records)}))"
    )
