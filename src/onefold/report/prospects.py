"""What another funnel would do: one more linking branch, or higher limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from onefold.engine.sql import values, with_steps
from onefold.report.examples import MOST_EXAMPLES, Exhibit, with_records
from onefold.report.links import refused_joins
from onefold.resolve import Resolution, resolve, rules_of
from onefold.resolve.keys import readable_key
from onefold.store import Draft, trial

Setting = Literal["link", "limit"]

_SHARE_LET_THROUGH = 0.9
"""Not all, or one junk value would set the limit."""


@dataclass(frozen=True)
class Prospect:
    """What one setting would do to a type, with these `values` on some branches."""

    setting: Setting
    values: dict[str, int]
    vertices: int
    joined: int
    """How many of today's vertices would meet another."""
    into: int
    """How many vertices those would make."""
    split: int
    """How many of today's vertices would part, since a less trusted link is then refused."""
    contested: int
    refused_sets: int
    joins: list[Exhibit]
    refusals: list[Exhibit]


def prospects(today: Resolution, rows: str, counts: Mapping[str, Any]) -> list[Prospect]:
    """One for each branch that does not link, and one for limits that refuse many joins."""
    found = []
    for number, branch in enumerate(today.vertex.branches):
        if number and not branch.link:  # the first branch's values are the keys
            with trial() as draft:
                linked = _resolved(today, draft, "link", {number: True})
                refusals = refused_joins(linked, rows, f"_branch = {number}")
                found.append(_prospect(linked, rows, "link", {number: True}, refusals))
    if counts.get("over_limit", 0) >= max(1, counts.get("joins", 0) / 4):
        with trial() as draft:
            raised, limits = _with_higher_limits(today, draft)
            found.append(_prospect(raised, rows, "limit", limits, refused_joins(raised, rows)))
    return found


def _with_higher_limits(today: Resolution, draft: Draft) -> tuple[Resolution, dict[int, int]]:
    """A refusal names only the first branch against it, so to raise one may bare the next."""
    tried, limits = today, dict[int, int]()
    while True:
        query = f"""
            SELECT _against, quantile_disc(_held, {_SHARE_LET_THROUGH})
            FROM {tried.refusals} WHERE _against >= 0 GROUP BY _against"""
        needed = dict(today.engine.rows(query))
        if needed.keys() <= limits.keys():
            return tried, limits
        limits = needed | limits
        tried = _resolved(today, draft, "limit", limits)


def _resolved(
    today: Resolution, draft: Draft, setting: Setting, by_branch: Mapping[int, int]
) -> Resolution:
    vertex, fragments = today.vertex, today.records.fragments
    assert vertex.identity_funnel
    branches = tuple(
        branch.but(**{setting: by_branch[number]}) if number in by_branch else branch
        for number, branch in enumerate(vertex.branches)
    )
    changed = vertex.but(identity_funnel=vertex.identity_funnel.but(branches=branches))
    rules = replace(rules_of(fragments, vertex.name, fragments.path), vertex=changed)
    return resolve(fragments, rules, draft.new_file)


def _prospect(
    tried: Resolution,
    rows: str,
    setting: Setting,
    by_branch: Mapping[int, int],
    refusals: list[Exhibit],
) -> Prospect:
    engine, vertex = tried.engine, tried.vertex
    moved = f"""
        SELECT today.*, coalesce(joins._key, _own_key) AS _new_key
        FROM {rows} AS today LEFT JOIN {tried.relations["joins"]} AS joins USING (_own_key)
        WHERE _own_key IS NOT NULL"""
    moves = with_steps({"moved": moved}, "SELECT DISTINCT _key, _new_key FROM moved")
    moves = engine.table("moves", moves)
    fused = f"SELECT _new_key, count(*) AS size FROM {moves} GROUP BY _new_key HAVING size > 1"
    fused = engine.table("fused", fused)
    figures = f"""
        SELECT (SELECT count(DISTINCT _new_key) FROM {moves}),
          (SELECT count(DISTINCT _key) FROM {moves} JOIN {fused} USING (_new_key)),
          (SELECT count(*) FROM {fused}),
          (SELECT count(*) FROM parted)"""
    parted = f"SELECT _key FROM {moves} GROUP BY _key HAVING count(*) > 1"
    vertices, joined, into, split = engine.row(with_steps({"parted": parted}, figures))
    largest = engine.rows(
        f"SELECT _new_key, size FROM {fused} ORDER BY size DESC, _new_key LIMIT {MOST_EXAMPLES}"
    )
    engine.drop(moves, fused)
    joins = [Exhibit(readable_key(vertex, key), f"would join {n:,} vertices") for key, n in largest]
    chosen = values(enumerate(key for key, _ in largest), "_example", "_new_key")
    members = with_steps({"moved": moved}, f"SELECT * FROM {chosen} JOIN moved USING (_new_key)")
    return Prospect(
        setting,
        {vertex.branches[number].id: value for number, value in sorted(by_branch.items())},
        vertices,
        joined,
        into,
        split,
        tried.counts["contested"],
        tried.counts["refused_sets"],
        with_records(tried, joins, members),
        refusals,
    )
