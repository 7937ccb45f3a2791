"""The joins that linking refused."""

from __future__ import annotations

from onefold.engine.sql import values, with_steps
from onefold.errors import counted
from onefold.explain.refusals import carried_values
from onefold.manifest import Vertex
from onefold.report.examples import MOST_EXAMPLES, Exhibit, with_records
from onefold.resolve import Resolution
from onefold.resolve.keys import readable_key


def refused_joins(resolution: Resolution, rows: str, condition: str = "TRUE") -> list[Exhibit]:
    """The largest contested values and refused sets, with the vertices that they would join."""
    if not resolution.refusals:
        return []
    # A refused set is one example, and goes by the least of its values.
    causes = f"""
        SELECT *, CASE WHEN _set IS NULL THEN _value
          ELSE min(_value) OVER (PARTITION BY _branch, _set) END AS _first
        FROM {resolution.refusals} WHERE {condition}"""
    query = f"""
        SELECT _branch, _first, count(*), min(_against), max(_held) AS held
        FROM causes GROUP BY _branch, _first
        ORDER BY held DESC, _branch, _first LIMIT {MOST_EXAMPLES}"""
    largest = resolution.engine.rows(with_steps({"causes": causes}, query))
    if not largest:
        return []
    numbered = ((i, branch, first) for i, (branch, first, *_) in enumerate(largest))
    steps = {
        "causes": causes,
        "groups": f"""
            SELECT _example, _own_key
            FROM {values(numbered, "_example", "_branch", "_first")}
            JOIN causes USING (_branch, _first)
            JOIN {carried_values(resolution, rows)} USING (_branch, _value)""",
        "apart": f"SELECT DISTINCT _example, _key FROM groups JOIN {rows} USING (_own_key)",
    }
    members = with_steps(steps, f"SELECT * FROM apart JOIN {rows} USING (_key)")
    examples = [_example(resolution.vertex, *row[1:]) for row in largest]
    return with_records(resolution, examples, members)


def _example(vertex: Vertex, value: str, values: int, against: int, held: int) -> Exhibit:
    chain = f"with {counted(values - 1, 'more value')} in a chain, " if values > 1 else ""
    remark = f"would go against decision {held}"
    if against >= 0:
        trusted = vertex.branches[against]
        remark = f"would put {held:,} values of {trusted.id} in one vertex; limit {trusted.limit:,}"
    return Exhibit(readable_key(vertex, value), chain + remark)
