"""Connected components, by contraction.

In each round every node points to the least of itself and its neighbours, in a random order, and
pointers are followed one more step. That leaves a fraction of the nodes whatever the graph's shape,
so rounds grow with the logarithm of a chain's length and the work is linear.
"""

from __future__ import annotations

from onefold.engine import Engine
from onefold.engine.sql import with_steps


def components(engine: Engine, edges: str) -> str:
    """A table of each `node` of the edges (`a`, `b`) and its `component`, a node of it."""
    remaining = engine.table(
        "edges", with_steps({"all_edges": edges}, "SELECT a, b FROM all_edges WHERE a <> b")
    )
    rounds: list[str] = []
    while not rounds or engine.count(remaining):
        least = engine.table("least", _least_neighbours(remaining, salt=len(rounds)))
        leaders = engine.table("leaders", _followed(least, least))
        contracted = engine.table("edges", _contracted(remaining, leaders))
        engine.drop(least, remaining)
        rounds.append(leaders)
        remaining = contracted
    result = rounds.pop()
    for earlier in reversed(rounds):
        later, result = result, engine.table("components", _followed(earlier, result))
        engine.drop(earlier, later)
    engine.drop(remaining)
    return result


def combined(clusters: str | None, further: str) -> str:
    """Each `node` and its `cluster`, where a query of that form joins earlier clusters further."""
    if not clusters:
        return further
    query = f"""
        SELECT coalesce(earlier.node, further.node) AS node,
          coalesce(further.cluster, earlier.cluster) AS cluster
        FROM {clusters} AS earlier FULL JOIN further ON further.node = earlier.cluster"""
    return with_steps({"further": further}, query)


def _least_neighbours(edges: str, salt: int) -> str:
    """Each node points to the least of itself and its neighbours, in this round's order."""
    return with_steps(
        {"both_ways": f"SELECT a, b FROM {edges}\nUNION ALL\nSELECT b, a FROM {edges}"},
        f"""
        SELECT a AS node,
          CASE WHEN min(shuffled(b, {salt})) < shuffled(a, {salt})
            THEN arg_min(b, shuffled(b, {salt})) ELSE a END AS component
        FROM both_ways GROUP BY a""",
    )


def _followed(first: str, then: str) -> str:
    """Each node points to where its target points."""
    return with_steps(
        {},
        f"""
        SELECT here.node, coalesce(there.component, here.component) AS component
        FROM {first} AS here LEFT JOIN {then} AS there ON there.node = here.component""",
    )


def _contracted(edges: str, leaders: str) -> str:
    """The edges that remain between different leaders."""
    return with_steps(
        {},
        f"""
        SELECT DISTINCT least(one.component, other.component) AS a,
          greatest(one.component, other.component) AS b
        FROM {edges}
        JOIN {leaders} AS one ON one.node = a
        JOIN {leaders} AS other ON other.node = b
        WHERE one.component <> other.component""",
    )
