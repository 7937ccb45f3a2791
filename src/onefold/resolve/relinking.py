"""Follow the links once more around the vertices that `same` made.

A value that the two sides contested may pass now, and with it the records that were in doubt
between them. This only adds joins, and keeps none that is not to such a vertex.
"""

from __future__ import annotations

from collections.abc import Sequence

from onefold.engine import Engine
from onefold.engine.sql import union_all, with_steps
from onefold.manifest import Branch
from onefold.resolve.linking import link_branch
from onefold.resolve.nodes import value_column
from onefold.resolve.verdicts import Joined


def relinked(
    engine: Engine,
    nodes: str,
    linking: dict[int, Sequence[Branch]],
    apart: str | None,
    joined: Joined,
    refusals: dict[int, str],
) -> tuple[str, dict[int, str]]:
    """The clusters and each branch's refusals. `linking` has the branches up to each that links."""
    if not joined.loose and not refusals:
        return joined.clusters, refusals
    region = engine.table("region", _open_to_links(nodes, joined, refusals))
    query = f"SELECT * FROM {joined.clusters} WHERE node IN (SELECT node FROM {region})"
    clusters = engine.table("clusters", query)
    if not engine.count(f"({_around(joined.changed, clusters)})"):
        return joined.clusters, refusals

    refusals = dict(refusals)
    for number, branches in linking.items():
        if not joined.loose and number not in refusals:
            continue
        again = link_branch(engine, region, branches, clusters, apart)
        near = engine.table("near", _around(joined.changed, again.clusters or clusters))
        clusters = engine.table("clusters", _replaced(clusters, near))
        if first := refusals.get(number, again.refusals):
            carried = (
                f"SELECT {value_column(number)} AS value FROM {region} JOIN {near} USING (node)"
            )
            refusals[number] = engine.table("refusals", _refused(first, again.refusals, carried))
    return engine.table("clusters", _replaced(joined.clusters, clusters)), refusals


def _open_to_links(nodes: str, joined: Joined, refusals: dict[int, str]) -> str:
    """The `nodes` of the clusters that may still share a value."""
    sharing = [
        f"SELECT home FROM placed JOIN {table} ON value = {value_column(number)}"
        for number, table in refusals.items()
    ]
    if joined.loose:
        sharing.append(f"SELECT cluster FROM {joined.clusters} JOIN {joined.loose} USING (node)")
    steps = {
        "placed": f"""
            SELECT coalesce(cluster, node) AS home, nodes.*
            FROM {nodes} AS nodes LEFT JOIN {joined.clusters} USING (node)""",
        "sharing": union_all(sharing),
    }
    return with_steps(steps, "SELECT * FROM placed WHERE home IN (SELECT * FROM sharing)")


def _around(nodes: str, clusters: str) -> str:
    """The clusters that hold any of some nodes."""
    holding = f"SELECT cluster FROM {clusters} WHERE node IN (SELECT node FROM {nodes})"
    return f"SELECT * FROM {clusters} WHERE cluster IN ({holding})"


def _replaced(clusters: str, some: str) -> str:
    others = f"SELECT node, cluster FROM {clusters} ANTI JOIN {some} USING (node)"
    return union_all([f"SELECT node, cluster FROM {some}", others])


def _refused(first: str, again: str | None, carried: str) -> str:
    """The refusals of both rounds, but for the values `carried` that passed in the second.

    A refused set goes by its least value, so that sets of the two rounds are never taken for one.
    """
    steps = {
        "carried": carried,
        "again": f"SELECT * FROM {again}" if again else f"SELECT * FROM {first} WHERE FALSE",
        "lifted": "SELECT value FROM carried ANTI JOIN again USING (value)",
        "both_rounds": f"""
            SELECT *, 1 AS turn FROM {first} ANTI JOIN lifted USING (value)
            UNION ALL
            SELECT *, 2 FROM again ANTI JOIN {first} USING (value)""",
    }
    query = """
        SELECT value, against, amount, groups,
          CASE WHEN refused_set IS NOT NULL
            THEN min(value) OVER (PARTITION BY turn, refused_set) END AS refused_set
        FROM both_rounds"""
    return with_steps(steps, query)
