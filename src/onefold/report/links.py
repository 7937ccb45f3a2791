"""The joins that linking refused, and those that it would make if a branch allowed it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from onefold.engine.sql import values
from onefold.errors import counted
from onefold.explain.refusals import carried_values
from onefold.report.examples import MOST_EXAMPLES, Example, with_records
from onefold.resolve import Resolution, Rules, resolve, rules_of
from onefold.resolve.keys import readable_key
from onefold.store import trial


@dataclass(frozen=True)
class Prospect:
    """What `link: true` on one more branch would do to a type."""

    branch: str
    vertices: int
    joined: int
    """How many of today's vertices would meet another."""
    into: int
    """How many vertices those would make."""
    split: int
    """How many of today's vertices would part, since a less trusted link is then refused."""
    contested: int
    refused_sets: int
    joins: list[Example]
    refusals: list[Example]


def refused_joins(resolution: Resolution, rows: str, condition: str = "TRUE") -> list[Example]:
    """The largest contested values and refused sets, with the vertices that they would join."""
    if not resolution.refusals:
        return []
    engine, vertex = resolution.engine, resolution.vertex
    causes = (
        "(SELECT *, CASE WHEN _set IS NULL THEN _value"
        " ELSE min(_value) OVER (PARTITION BY _branch, _set) END AS _first"
        f" FROM {resolution.refusals} WHERE {condition})"
    )
    largest = engine.rows(
        "SELECT _branch, _first, count(*), min(_against), max(_held)"
        f" FROM {causes} GROUP BY _branch, _first ORDER BY 5 DESC, 1, 2 LIMIT {MOST_EXAMPLES}"
    )
    if not largest:
        return []
    examples = []
    for _, value, count, against, held in largest:
        trusted = vertex.branches[against]
        chain = f"with {counted(count - 1, 'more value')} in a chain, " if count > 1 else ""
        remark = f"would put {held:,} values of {trusted.id} in one vertex; limit {trusted.limit:,}"
        if against < 0:
            remark = f"would go against decision {held}"
        examples.append(Example(readable_key(vertex, value), chain + remark))
    chosen = values(
        ((i, *row[:2]) for i, row in enumerate(largest)), "_example", "_branch", "_first"
    )
    groups = (
        f"SELECT _example, _own_key FROM {chosen} JOIN {causes} USING (_branch, _first)"
        f" JOIN {carried_values(resolution, rows)} USING (_branch, _value)"
    )
    apart = f"SELECT DISTINCT _example, _key FROM ({groups}) JOIN {rows} USING (_own_key)"
    return with_records(resolution, examples, f"SELECT * FROM ({apart}) JOIN {rows} USING (_key)")


def prospects(resolution: Resolution, rows: str) -> list[Prospect]:
    """One for each branch that does not link. The first needs none: its values are the keys."""
    branches = enumerate(resolution.vertex.branches)
    return [_prospect(resolution, rows, number) for number, b in branches if number and not b.link]


def _linking_on(resolution: Resolution, number: int) -> Rules:
    vertex, branches = resolution.vertex, list(resolution.vertex.branches)
    assert vertex.identity_funnel
    branches[number] = branches[number].but(link=True)
    changed = vertex.but(identity_funnel=vertex.identity_funnel.but(branches=tuple(branches)))
    fragments = resolution.records.fragments
    return replace(rules_of(fragments, vertex.name, fragments.path), vertex=changed)


def _prospect(resolution: Resolution, rows: str, number: int) -> Prospect:
    engine, rules = resolution.engine, _linking_on(resolution, number)
    with trial() as draft:
        linked = resolve(resolution.records.fragments, rules, draft.new_file)
        counts = linked.counts
        moved = (
            "(SELECT today.*, coalesce(joins._key, _own_key) AS _new_key"
            f" FROM {rows} AS today LEFT JOIN {linked.relations['joins']} AS joins"
            " USING (_own_key) WHERE _own_key IS NOT NULL)"
        )
        moves = engine.table("moves", f"SELECT DISTINCT _key, _new_key FROM {moved}")
        fused = engine.table(
            "fused",
            f"SELECT _new_key, count(*) AS size FROM {moves} GROUP BY _new_key HAVING size > 1",
        )
        vertices, joined, into, split = engine.row(
            f"SELECT (SELECT count(DISTINCT _new_key) FROM {moves}),"
            f" (SELECT count(DISTINCT _key) FROM {moves} JOIN {fused} USING (_new_key)),"
            f" (SELECT count(*) FROM {fused}),"
            f" (SELECT count(*) FROM (SELECT 1 FROM {moves} GROUP BY _key HAVING count(*) > 1))"
        )
        largest = engine.rows(
            f"SELECT _new_key, size FROM {fused} ORDER BY 2 DESC, 1 LIMIT {MOST_EXAMPLES}"
        )
        engine.drop(moves, fused)
        joins = [
            Example(readable_key(linked.vertex, key), f"would join {size:,} vertices")
            for key, size in largest
        ]
        chosen = values(enumerate(key for key, _ in largest), "_example", "_new_key")
        return Prospect(
            linked.vertex.branches[number].id,
            vertices,
            joined,
            into,
            split,
            counts["contested"],
            counts["refused_sets"],
            with_records(linked, joins, f"SELECT * FROM {chosen} JOIN {moved} USING (_new_key)"),
            refused_joins(linked, rows, f"_branch = {number}"),
        )
