"""What `same` and `apart` do to the clusters that links make.

`same` joins whole clusters. Before all links, its two sides would count against a limit together,
and push out records that each had linked alone.
"""

from __future__ import annotations

import msgspec

from onefold.engine import Engine
from onefold.engine.sql import union_all, with_steps
from onefold.resolve import decided
from onefold.resolve.components import combined, components


class Joined(msgspec.Struct, frozen=True):
    clusters: str
    overruled: str
    """A query for the `number` of each `same` that an `apart` stands against."""
    changed: str
    """A relation with a `node` of each cluster that is not as links made it."""
    loose: str | None
    """A table of each `node` whose links were undone, to be tested with the joined vertex."""


class Verdicts(msgspec.Struct, frozen=True):
    """Tables of each decision's `number`, `one` node and the `other`; None if there are none."""

    engine: Engine
    same: str | None = None
    apart: str | None = None

    @classmethod
    def among(
        cls, engine: Engine, fits: str, decisions: str, nodes: str, clusters: str | None = None
    ) -> Verdicts:
        held = decided.held_nodes(engine, fits, decisions, nodes, clusters)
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
            clusters, _ = self._chains(None)
            sides = f"""
                SELECT number, side, coalesce(fellow.node, named.node) AS node
                FROM ({sides}) AS named
                LEFT JOIN {clusters} AS own ON own.node = named.node
                LEFT JOIN {clusters} AS fellow ON fellow.cluster = own.cluster"""
        return self.engine.table("sides_apart", with_steps({}, sides))

    def joined(self, nodes: str, linked: str | None) -> Joined:
        """The `linked` clusters as `same` joins them."""
        loose = linked and self._outranking(nodes, linked)
        if loose:
            query = f"""
                SELECT node, coalesce(loose.node, cluster) AS cluster
                FROM {linked} LEFT JOIN {loose} AS loose USING (node)"""
            linked = self.engine.table("clusters", with_steps({}, query))
        allowed, overruled = self._chains(linked)
        clusters = self.engine.table("clusters", combined(linked, f"SELECT * FROM {allowed}"))
        changed = union_all(f"SELECT node FROM {each}" for each in (allowed, loose) if each)
        return Joined(clusters, overruled, f"({changed})", loose)

    def _chains(self, clusters: str | None) -> tuple[str, str]:
        """A table of the clusters that `same` joins, and a query for the numbers overruled.

        Where a chain leads from one side of an `apart` to the other, none of it joins.
        """
        engine = self.engine
        steps = {"pairs": _between_clusters(self.same, clusters)}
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
        return engine.table("chains", with_steps(steps, allowed)), with_steps(steps, overruled)

    def _outranking(self, nodes: str, linked: str) -> str | None:
        """A table of each `node` of the clusters that `same` must not take whole, if there are any.

        A side was its vertex's most trusted key, so nobody decided about a better one that has
        linked to it since. That matters where another side of the chain has a better one too.
        """
        engine = self.engine
        sides = f"SELECT one FROM {self.same} UNION ALL SELECT other FROM {self.same}"
        weak = f"""
            SELECT DISTINCT node, cluster, _branch AS own FROM {nodes} JOIN {linked} USING (node)
            WHERE _branch > 0 AND node IN ({sides})"""
        weak = engine.table("weak_sides", with_steps({}, weak))
        if not engine.count(weak):
            return None
        chains = components(engine, f"SELECT one AS a, other AS b FROM {self.same}")
        steps = {
            "sides": f"""
                SELECT node, component, coalesce(cluster, node) AS home
                FROM {chains} LEFT JOIN {linked} USING (node)""",
            "placed": f"""
                SELECT coalesce(cluster, node) AS home, _branch
                FROM {nodes} LEFT JOIN {linked} USING (node)""",
            "ranked": """
                SELECT component, home, min(_branch) AS best
                FROM sides JOIN placed USING (home) GROUP BY component, home""",
            "outranking": f"""
                SELECT cluster FROM {weak} JOIN sides USING (node) JOIN ranked USING (component)
                WHERE best < own GROUP BY node, cluster
                HAVING bool_or(ranked.home = cluster) AND count(*) > 1""",
        }
        query = f"SELECT node FROM {linked} WHERE cluster IN (SELECT cluster FROM outranking)"
        loose = engine.table("loose", with_steps(steps, query))
        return loose if engine.count(loose) else None


def _between_clusters(pairs: str | None, clusters: str | None) -> str:
    """Pairs of nodes as those of the clusters that they are in."""
    if not clusters:
        return f"SELECT * FROM {pairs}"
    return f"""
        SELECT number, coalesce(here.cluster, one) AS one, coalesce(there.cluster, other) AS other
        FROM {pairs} AS decided
        LEFT JOIN {clusters} AS here ON here.node = decided.one
        LEFT JOIN {clusters} AS there ON there.node = decided.other"""
