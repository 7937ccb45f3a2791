"""What a resolver's judgements say about the entities at hand."""

from __future__ import annotations

from collections.abc import Sequence

from onefold.engine import Engine
from onefold.engine.sql import literal
from onefold.entities import unsigned
from onefold.errors import Fault, SourceError
from onefold.linking.manifest import TYPE
from onefold.linking.resolver_files import PairJudgement
from onefold.resolve import components

NO_CLUSTERS = "SELECT '' AS id, 0 AS cluster, '' AS entity, '' AS canonical WHERE FALSE"
_FAULTS_NAMED = 20


class Clusters:
    """The ids that positive judgements connect, also by way of ids that no entity has."""

    def __init__(self, engine: Engine, judgements: Sequence[PairJudgement], ids: str) -> None:
        import pyarrow as pa

        columns = {
            "target": [unsigned(one.target) for one in judgements],
            "source": [unsigned(one.source) for one in judgements],
            "judgement": [one.judgement for one in judgements],
        }
        listed = pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()})
        self._engine, self._ids = engine, ids
        self._judged = engine.table("judged", f"FROM {engine.register('judgements', listed)}")
        self.members = engine.table("clusters", self._find_members())
        """Each judged `id`, with its `cluster`, that one's first `entity`, and its `canonical` id.

        nomenklatura names a cluster by a Wikidata id, else by one of its own.
        """

    def _find_members(self) -> str:
        nodes = self._engine.table(
            "nodes",
            f"""
            WITH named AS (SELECT DISTINCT unnest([target, source]) AS id FROM {self._judged})
            SELECT id, row_number() OVER () AS node FROM named""",
        )
        edges = f"""
            SELECT one.node AS a, other.node AS b FROM {self._judged}
            JOIN {nodes} AS one ON one.id = target JOIN {nodes} AS other ON other.id = source
            WHERE judgement = 'positive'"""
        return f"""
            WITH members AS (
                SELECT id, coalesce(component, node) AS cluster, position
                FROM {nodes}
                LEFT JOIN {components(self._engine, edges)} USING (node)
                LEFT JOIN {self._ids} USING (id)),
            clusters AS (
                SELECT cluster, arg_min(id, position) AS entity,
                    max(id) FILTER (regexp_full_match(id, 'Q[0-9]+|NK-.+')) AS canonical
                FROM members GROUP BY cluster)
            SELECT id, cluster, entity, canonical FROM members JOIN clusters USING (cluster)"""

    def _negatives(self) -> str:
        return f"""
            SELECT target, source, one.entity AS left_id, other.entity AS right_id
            FROM {self._judged}
            JOIN {self.members} AS one ON one.id = target
            JOIN {self.members} AS other ON other.id = source
            WHERE judgement = 'negative' AND one.entity IS NOT NULL AND other.entity IS NOT NULL"""

    def refuse_contradictions(self) -> None:
        found = self._engine.rows(f"""
            SELECT target, source FROM ({self._negatives()}) WHERE left_id = right_id
            ORDER BY ALL LIMIT {_FAULTS_NAMED}""")
        if found:
            problem = "the resolver keeps {!r} apart from {!r}, and also connects them"
            raise SourceError([Fault(problem.format(*pair)) for pair in found])

    def decisions(self) -> str:
        """The judgements as the rows of decisions about entities."""
        return f"""
            WITH negatives AS ({self._negatives()}),
            pairs AS (
                SELECT 'same' AS verdict, entity AS left_id, id AS right_id
                FROM {self.members} WHERE id <> entity
                UNION
                SELECT 'apart', left_id, right_id FROM negatives)
            SELECT verdict, {literal(TYPE)} AS type, 'resolver file' AS who,
                CAST(json_object('id', one.key) AS VARCHAR) AS "left",
                CAST(json_object('id', other.key) AS VARCHAR) AS "right"
            FROM pairs
            JOIN {self._ids} AS one ON one.id = left_id
            JOIN {self._ids} AS other ON other.id = right_id
            ORDER BY ALL"""
