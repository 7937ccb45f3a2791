"""Connected components, by contraction."""

from __future__ import annotations

from onefold.engine import Engine


def components(engine: Engine, edges: str) -> str:
    """A table of each `node` of the edges (`a`, `b`) and its `component`, a node of it.

    In each round every node points to the least of itself and its neighbours, in a random order,
    and pointers are followed a few steps. That leaves a fraction of the nodes whatever the graph's
    shape, so rounds grow with the logarithm of a chain's length and the work is linear.
    """
    remaining = engine.table("edges", f"SELECT a, b FROM ({edges}) WHERE a <> b")
    rounds: list[str] = []
    while not rounds or engine.count(remaining):
        both_ways = f"SELECT a, b FROM {remaining} UNION ALL SELECT b, a FROM {remaining}"
        salt = len(rounds)
        least = engine.table(
            "least",
            f"SELECT a AS node, CASE WHEN min(shuffled(b, {salt})) < shuffled(a, {salt})"
            f" THEN arg_min(b, shuffled(b, {salt})) ELSE a END AS component"
            f" FROM ({both_ways}) GROUP BY a",
        )
        leaders = engine.table("leaders", _followed(least, least))
        contracted = engine.table(
            "edges",
            "SELECT DISTINCT least(x.component, y.component) AS a,"
            f" greatest(x.component, y.component) AS b FROM {remaining}"
            f" JOIN {leaders} x ON x.node = a JOIN {leaders} y ON y.node = b"
            " WHERE x.component <> y.component",
        )
        engine.drop(least, remaining)
        rounds.append(leaders)
        remaining = contracted
    result = rounds.pop()
    for earlier in reversed(rounds):
        later, result = result, engine.table("components", _followed(earlier, result))
        engine.drop(earlier, later)
    engine.drop(remaining)
    return result


def _followed(first: str, then: str) -> str:
    return (
        "SELECT x.node, coalesce(y.component, x.component) AS component"
        f" FROM {first} x LEFT JOIN {then} y ON y.node = x.component"
    )
