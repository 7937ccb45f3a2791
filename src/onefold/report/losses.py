"""The records that reached no vertex and made no edge, by their commonest causes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from onefold.engine.sql import NO_TEXT, select, with_steps
from onefold.explain.tracing import edge_trace, record_trace
from onefold.manifest import Edge
from onefold.report.examples import (
    MOST_EXAMPLES,
    Exhibit,
    ShownRecord,
    Values,
    record_values,
    shown_id,
    values_of,
)
from onefold.resolve import Fragments, Resolution

_MOST_RECORDS = 5  # they are all alike


@dataclass(frozen=True)
class Losses:
    by_resource: dict[str, int] = field(default_factory=dict)
    examples: list[Exhibit] = field(default_factory=list)


def lost_records(resolution: Resolution) -> Losses:
    trace = with_steps(
        {"all_records": record_trace(resolution)},
        "SELECT * FROM all_records WHERE note <> 'linked'",
    )
    return _losses(resolution.records.fragments, trace, {}, partial(record_values, resolution))


def lost_edges(edge: Edge, resolutions: Mapping[str, Resolution]) -> Losses:
    source, target = resolutions[edge.source], resolutions[edge.target]
    trace = with_steps(
        {"all_edges": edge_trace(edge, resolutions)},
        "SELECT * FROM all_edges WHERE note IS NOT NULL",
    )
    facts = {
        "From": shown_id(source.vertex, "source"),
        "Relation": NO_TEXT if edge.relation else "relation",
        "To": shown_id(target.vertex, "target"),
    }
    fragments = source.records.fragments
    read = partial(values_of, fragments, fragments.of_edge(edge), edge.fields)
    return _losses(fragments, trace, facts, read)


def _losses(
    fragments: Fragments, trace: str, facts: Mapping[str, str], read: Callable[[str], Values]
) -> Losses:
    """A trace's `note` reads `fate: cause`."""
    engine = fragments.engine
    named = {f"fact{i}": f"min({sql})" for i, sql in enumerate(facts.values())}
    columns = {name: name for name in ("_seq", "origin", "row", "note")}
    # An edge whose other end matches several vertices has a row for each.
    query = f"SELECT {select(columns | named)} FROM trace GROUP BY ALL"
    lost = engine.table("lost", with_steps({"trace": trace}, query))
    by_resource = engine.rows(
        f"SELECT _resource, count(*) FROM {lost} JOIN {fragments.numbering} ON _name = origin"
        " GROUP BY _resource"
    )
    steps = {
        "causes": f"""
            SELECT note, split_part(note, ':', 1) AS fate, count(*) AS total
            FROM {lost} GROUP BY note""",
        "commonest": f"""
            SELECT note, total FROM causes QUALIFY
              row_number() OVER (PARTITION BY fate ORDER BY total DESC, note) <= {MOST_EXAMPLES}""",
    }
    query = f"""
        SELECT * FROM {lost} JOIN commonest USING (note)
        QUALIFY row_number() OVER (PARTITION BY note ORDER BY _seq) <= {_MOST_RECORDS}"""
    picked = engine.table("picked", with_steps(steps, query))
    values = read(picked)
    examples: dict[str, Exhibit] = {}
    for total, seq, origin, row, note, *found in engine.rows(
        f"SELECT total, {', '.join(columns | named)} FROM {picked} ORDER BY total DESC, note, _seq"
    ):
        fate, _, cause = note.partition(": ")
        record = ShownRecord(origin, row, dict(zip(facts, found, strict=True)), values[seq])
        examples.setdefault(note, Exhibit(cause, fate, total)).records.append(record)
    engine.drop(lost, picked)
    return Losses(dict(by_resource), list(examples.values()))
