"""What `same` and `apart` do to the clusters that links make.

`same` comes after all links. Before them, its two sides would count against a limit together, and
push out records that each had linked alone.
"""

from __future__ import annotations

from dataclasses import dataclass

from onefold.engine import Engine
from onefold.engine.sql import with_steps
from onefold.resolve import decided
from onefold.resolve.components import combined, components
from onefold.resolve.nodes import value_column


@dataclass(frozen=True)
class Verdicts:
    """Tables of each decision's `number`, `one` node and the `other`; None if there are none."""

    engine: Engine
    same: str | None = None
    apart: str | None = None

    @classmethod
    def among(cls, engine: Engine, fits: str, decisions: str, nodes: str) -> Verdicts:
        held = decided.held_nodes(engine, fits, decisions, nodes)
        pairs = f"""
            SELECT number, here.verdict, here.node AS one, there.node AS other
            FROM {held} AS here JOIN {held} AS there USING (number)
            WHERE here.side = 'left' AND there.side = 'right' AND here.node <> there.node"""
        pairs = engine.table("verdicts", with_steps({}, pairs))
        tables = {
            verdict: f"(SELECT number, one, other FROM {pairs} WHERE verdict = '{verdict}')"
            for (verdict,) in engine.rows(f"SELECT DISTINCT verdict FROM {pairs}")
        }
        return cls(engine, **tables)

    def sides_apart(self) -> str | None:
        """Each `apart`'s `number` with each `node` of a `side`, or the `same` as one of those."""
        if not self.apart:
            return None
        sides = f"""
            SELECT number, 'left' AS side, one AS node FROM {self.apart}
            UNION SELECT number, 'right', other FROM {self.apart}"""
        if self.same:
            clusters, _ = self.joined(self.same, None)
            sides = f"""
                SELECT number, side, coalesce(fellow.node, named.node) AS node
                FROM ({sides}) AS named
                LEFT JOIN {clusters} AS own ON own.node = named.node
                LEFT JOIN {clusters} AS fellow ON fellow.cluster = own.cluster"""
        return self.engine.table("sides_apart", with_steps({}, sides))

    def joined(self, pairs: str, clusters: str | None) -> tuple[str, str]:
        """The clusters as some pairs join them, and a query for the numbers of those overruled.

        Where a chain of pairs leads from one side of an `apart` to the other, none of it joins.
        """
        engine = self.engine
        steps = {"pairs": _between_clusters(pairs, clusters)}
        sets = components(engine, with_steps(steps, "SELECT one AS a, other AS b FROM pairs"))
        steps["broken"] = f"SELECT component FROM {sets} WHERE FALSE"
        if self.apart:
            steps = {"apart": _between_clusters(self.apart, clusters)} | steps
            steps["broken"] = f"""
                SELECT here.component FROM apart
                JOIN {sets} AS here ON here.node = one
                JOIN {sets} AS there ON there.node = other AND there.component = here.component"""
        is_broken = "component IN (SELECT component FROM broken)"
        allowed = f"SELECT node, component AS cluster FROM {sets} WHERE NOT {is_broken}"
        overruled = f"SELECT DISTINCT number FROM pairs JOIN {sets} ON node = one WHERE {is_broken}"
        return (
            engine.table("clusters", combined(clusters, with_steps(steps, allowed))),
            with_steps(steps, overruled),
        )

    def settled(
        self, nodes: str, branch: int, refusals: str, linked: str | None, clusters: str
    ) -> tuple[str, str]:
        """The clusters and a branch's refusals, once `same` has joined those who shared a value.

        That value is refused no longer. If it keys a group that is joined to nothing, the group
        follows it: having no more trusted value, it can neither break a limit nor bridge two
        vertices. `linked` are the clusters before any `same`.
        """
        engine = self.engine
        sharing = f"""
            SELECT DISTINCT value, node, against >= 0 AND refused_set IS NULL AS is_over_limit
            FROM {nodes} JOIN {refusals} ON value = {value_column(branch)}"""
        before = linked or f"(SELECT * FROM {clusters} WHERE FALSE)"
        steps = {
            "sharing": sharing,
            "placed": f"""
                SELECT value, node, coalesce(before.cluster, node) AS was,
                  coalesce(after.cluster, node) AS now,
                  node = value AND after.cluster IS NULL AND is_over_limit AS is_waiting
                FROM sharing
                LEFT JOIN {before} AS before USING (node)
                LEFT JOIN {clusters} AS after USING (node)""",
        }
        # A value that is refused to a waiting group alone was not settled by any `same`.
        was, now = (f"CASE WHEN NOT is_waiting THEN {name} END" for name in ("was", "now"))
        query = f"""
            SELECT value, min({now}) AS cluster, bool_or(is_waiting) AS has_waiting
            FROM placed GROUP BY value HAVING min({was}) < max({was}) AND min({now}) = max({now})"""
        settled = engine.table("settled", with_steps(steps, query))
        if not engine.count(settled):
            return clusters, refusals
        waiting = f"SELECT value AS number, value AS one, cluster AS other FROM {settled}"
        clusters, overruled = self.joined(f"({waiting} WHERE has_waiting)", clusters)
        lifted = f"SELECT value FROM {settled} WHERE value NOT IN (SELECT number FROM overruled)"
        steps = {"overruled": overruled, "lifted": lifted}
        query = f"SELECT * FROM {refusals} ANTI JOIN lifted USING (value)"
        return clusters, engine.table("refusals", with_steps(steps, query))


def _between_clusters(pairs: str, clusters: str | None) -> str:
    """Pairs of nodes as those of the clusters that they are in."""
    if not clusters:
        return f"SELECT * FROM {pairs}"
    return f"""
        SELECT number, coalesce(here.cluster, one) AS one, coalesce(there.cluster, other) AS other
        FROM {pairs} AS decided
        LEFT JOIN {clusters} AS here ON here.node = decided.one
        LEFT JOIN {clusters} AS there ON there.node = decided.other"""
