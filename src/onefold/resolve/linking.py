"""Join the groups whose records share a value of one linking branch.

Groups that are joined form a `cluster`, which goes by one of their nodes. A shared value is a star
around its `hub`, never a clique.
"""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from onefold.engine import Engine
from onefold.engine.sql import any_of, union_all, with_steps
from onefold.manifest import Branch
from onefold.resolve.components import combined, components
from onefold.resolve.limits import JoinTest, Limit
from onefold.resolve.nodes import value_column


class Linked(msgspec.Struct, frozen=True):
    clusters: str | None
    """A table of each joined `node` and its `cluster`; None while nothing is joined."""
    refusals: str | None = None
    """A table of each `value` that links nothing, with the `groups` that share it, `against` and
    `amount` as the test gave them, and its `refused_set`, which is NULL if it fails alone."""


def link_branch(
    engine: Engine, nodes: str, branches: Sequence[Branch], clusters: str | None, apart: str | None
) -> Linked:
    """Follow the last of `branches`, within the limits of those before it."""
    number, trusted = len(branches) - 1, branches[:-1]
    members = _members(engine, nodes, number, clusters)
    carried = {"carried": _carried(members, number)}
    shared = """
        SELECT value, min(cluster) AS hub FROM carried
        GROUP BY value HAVING min(cluster) < max(cluster)"""
    shared = engine.table("shared", with_steps(carried, shared))
    if not engine.count(shared):
        return Linked(clusters)
    stars = f"SELECT value, hub, cluster FROM carried JOIN {shared} USING (value)"
    stars = with_steps(carried, stars)
    sets = _connected(engine, stars)
    apart = apart and _apart_clusters(engine, apart, clusters)

    # What a whole set may do, each of its values may; so most need no test of their own.
    doubtful = engine.table("doubtful", _doubtful_sets(members, sets, trusted, apart))
    allowed, refusals = [_passing(sets, doubtful)], None
    if engine.count(doubtful):
        hubs = f"SELECT node FROM {sets} WHERE component IN (SELECT proposal FROM {doubtful})"
        query = f"SELECT DISTINCT * FROM all_stars WHERE hub IN ({hubs})"
        stars = engine.table("stars", with_steps({"all_stars": stars}, query))
        test = JoinTest(engine, _limits(engine, members, stars, trusted), apart)
        passing, refusals = _tested(stars, test)
        allowed += passing
    return Linked(engine.table("clusters", combined(clusters, union_all(allowed))), refusals)


def _tested(stars: str, test: JoinTest) -> tuple[list[str], str]:
    """Queries for each `node` that may join and its `cluster`, and the table of refusals."""
    engine = test.engine
    contested = test.failures(f"SELECT value AS proposal, cluster FROM {stars}")
    free = f"SELECT * FROM {stars} WHERE value NOT IN (SELECT proposal FROM {contested})"
    sets, refused = _tested_sets(free, test)
    allowed, refusals = [_passing(sets, refused)], [_contested_values(stars, contested)]
    if engine.count(refused):
        in_refused = engine.table("in_refused", _stars_in(free, sets, refused))
        safe = _safe_stars(in_refused, test.limits)
        allowed.append(_passing(*_tested_sets(safe, test)))
        refusals.append(_refused_values(in_refused, safe, allowed[-1]))
    return allowed, engine.table("refusals", union_all(refusals))


def _members(engine: Engine, nodes: str, number: int, clusters: str | None) -> str:
    """A relation of each record's `cluster` and values."""
    values = ", ".join(map(value_column, range(number + 1)))
    if not clusters:
        return f"(SELECT node AS cluster, {values} FROM {nodes})"
    query = f"SELECT coalesce(cluster, node) AS cluster, {values}"
    return engine.table("members", f"{query}\nFROM {nodes} LEFT JOIN {clusters} USING (node)")


def _carried(members: str, number: int) -> str:
    """Each `cluster` with each `value` of a branch that its records carry, repeats included."""
    value = value_column(number)
    return f"SELECT cluster, {value} AS value FROM {members} WHERE {value} IS NOT NULL"


def _connected(engine: Engine, stars: str) -> str:
    """A table of each `node` in some stars, and the `component` that they connect it to."""
    edges = with_steps({"stars": stars}, "SELECT hub AS a, cluster AS b FROM stars")
    return components(engine, edges)


def _doubtful_sets(members: str, sets: str, trusted: Sequence[Branch], apart: str | None) -> str:
    """Each set, as a `proposal`, that is over a limit or holds a side of an `apart`."""
    excesses = []
    for number, branch in enumerate(trusted):
        value = value_column(number)
        if branch.limit == 1:  # this takes a third of the time of counting
            excesses.append(f"min({value}) < max({value})")
        else:
            excesses.append(f"count(DISTINCT {value}) > {branch.limit}")
    query = f"""
        SELECT component AS proposal FROM {sets} JOIN {members} ON cluster = node
        GROUP BY component HAVING {any_of(excesses)}"""
    if apart:
        query += f"\nUNION ALL\nSELECT component FROM {sets} JOIN {apart} ON cluster = node"
    return with_steps({}, query)


def _limits(engine: Engine, members: str, stars: str, trusted: Sequence[Branch]) -> list[Limit]:
    """What the clusters in stars hold of each more trusted branch."""
    limits = []
    for number, branch in enumerate(trusted):
        involved = f"SELECT DISTINCT * FROM carried WHERE cluster IN (SELECT cluster FROM {stars})"
        query = with_steps({"carried": _carried(members, number)}, involved)
        limits.append(Limit(number, branch.limit, engine.table("trusted_values", query)))
    return limits


def _apart_clusters(engine: Engine, apart: str, clusters: str | None) -> str:
    """The sides of the decisions against joins, as the clusters that their nodes are in by now."""
    if not clusters:
        return f"(SELECT number, side, node AS cluster FROM {apart})"
    query = f"""
        SELECT DISTINCT number, side, coalesce(cluster, node) AS cluster
        FROM {apart} LEFT JOIN {clusters} USING (node)"""
    return engine.table("apart", with_steps({}, query))


def _tested_sets(stars: str, test: JoinTest) -> tuple[str, str]:
    """The sets that stars connect, and the table of those that fail the test."""
    sets = _connected(test.engine, stars)
    return sets, test.failures(f"SELECT component AS proposal, node AS cluster FROM {sets}")


def _passing(sets: str, refused: str) -> str:
    """Each `node` of a set that passed, and its new `cluster`."""
    query = f"SELECT node, component AS cluster FROM {sets}"
    return f"{query}\nWHERE component NOT IN (SELECT proposal FROM {refused})"


def _contested_values(stars: str, contested: str) -> str:
    """The refusals of values that fail the test alone."""
    query = f"""
        SELECT value, CASE WHEN FALSE THEN value END AS refused_set, against, amount,
          count(*) AS groups
        FROM {stars} JOIN {contested} ON proposal = value
        GROUP BY value, against, amount"""
    return with_steps({}, query)


def _stars_in(stars: str, sets: str, refused: str) -> str:
    """The stars of the refused sets, each with its set and the cause."""
    query = f"""
        SELECT value, hub, cluster, proposal AS refused_set, against, amount
        FROM stars JOIN {sets} ON node = hub JOIN {refused} ON proposal = component"""
    return with_steps({"stars": stars}, query)


def _safe_stars(stars: str, limits: Sequence[Limit]) -> str:
    """Leave out each value that two clusters with a more trusted key carry."""
    if not limits:
        return f"SELECT * FROM {stars}"
    steps = {
        "trusted": union_all(f"SELECT cluster FROM {limit.values}" for limit in limits),
        "bridges": f"""
            SELECT value FROM {stars} WHERE cluster IN (SELECT cluster FROM trusted)
            GROUP BY value HAVING count(*) > 1""",
    }
    return with_steps(
        steps, f"SELECT * FROM {stars} WHERE value NOT IN (SELECT value FROM bridges)"
    )


def _refused_values(stars: str, safe: str, saved: str) -> str:
    """The refusals of the values in refused sets, but for the safe ones that link after all."""
    steps = {
        "safe": safe,
        "saved": saved,
        "linking": "SELECT value FROM safe WHERE hub IN (SELECT node FROM saved)",
    }
    query = f"""
        SELECT value, refused_set, against, amount, count(*) AS groups
        FROM {stars} WHERE value NOT IN (SELECT value FROM linking)
        GROUP BY value, refused_set, against, amount"""
    return with_steps(steps, query)
