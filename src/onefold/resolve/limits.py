"""The test that a join must pass: the limits of more trusted branches, and `apart` decisions."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from onefold.engine import Engine
from onefold.engine.sql import union_all, with_steps

BY_DECISION = -1
"""Stands for a branch in a refusal whose cause is a decision."""


class Limit(msgspec.Struct, frozen=True):
    """How many values of one branch a joined vertex may hold."""

    branch: int
    most: int
    values: str
    """A table of each `cluster` with each distinct `value` that it has."""


class JoinTest(msgspec.Struct, frozen=True):
    engine: Engine
    limits: Sequence[Limit]
    apart: str | None
    """A table of each decision's `number`, with each `cluster` of each `side`."""

    def failures(self, proposals: str) -> str:
        """A table of the proposals that fail, for a query of each `proposal` with each `cluster`.

        `against` is the first branch that forbids the join, of which `amount` values would meet.
        For a decision those are `BY_DECISION` and its number.
        """
        findings = [self._over(limit, proposals) for limit in self.limits]
        if self.apart:
            findings.append(self._decided_apart(proposals))
        nothing = with_steps(
            {"proposals": proposals},
            "SELECT proposal, 0 AS against, CAST(0 AS BIGINT) AS amount FROM proposals WHERE FALSE",
        )
        first = """
            SELECT proposal, min(against) AS against, arg_min(amount, against) AS amount
            FROM findings GROUP BY proposal"""
        steps = {"findings": union_all(findings or [nothing])}
        return self.engine.table("failures", with_steps(steps, first))

    def _over(self, limit: Limit, proposals: str) -> str:
        """A vertex may hold as many values as the limit, or as its largest part already does.

        Only a proposal whose parts have too many together is counted exactly, and its largest part
        is probed, not listed, so that one large cluster in many proposals stays cheap.
        """
        allowance = f"greatest(max(size), {limit.most})"
        steps = {
            "proposals": proposals,
            "sizes": f"SELECT cluster, count(*) AS size FROM {limit.values} GROUP BY cluster",
        }
        doubtful = f"""
            SELECT proposal, arg_max(cluster, size) AS largest, max(size) AS size,
              {allowance} AS allowance
            FROM proposals JOIN sizes USING (cluster)
            GROUP BY proposal HAVING sum(size) > {allowance}"""
        return with_steps(
            {"proposals": proposals},
            f"""
            SELECT proposal, {limit.branch} AS against,
              size + count(DISTINCT others.value) AS amount
            FROM {self.engine.table("doubtful", with_steps(steps, doubtful))}
            JOIN proposals USING (proposal)
            JOIN {limit.values} AS others ON others.cluster = proposals.cluster
            LEFT JOIN {limit.values} AS own ON own.cluster = largest AND own.value = others.value
            WHERE proposals.cluster <> largest AND own.value IS NULL
            GROUP BY proposal, size, allowance
            HAVING size + count(DISTINCT others.value) > allowance""",
        )

    def _decided_apart(self, proposals: str) -> str:
        steps = {
            "proposals": proposals,
            "opposed": f"""
                SELECT proposal, number FROM {self.apart} JOIN proposals USING (cluster)
                GROUP BY proposal, number HAVING min(side) < max(side)""",
        }
        query = f"""
            SELECT proposal, {BY_DECISION} AS against, min(number) AS amount
            FROM opposed GROUP BY proposal"""
        return with_steps(steps, query)
