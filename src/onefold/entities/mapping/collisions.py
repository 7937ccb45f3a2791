"""Find different keys that hash to one id. Ids are hashed without boundaries between the parts."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from onefold.engine import Engine
from onefold.engine.sql import literal, paths
from onefold.entities.mapping.mapper import KEY_SEPARATOR
from onefold.entities.mapping.plan import EntityPlan, QueryPlan
from onefold.entities.summary import EXAMPLES, Summary


def may_collide(queries: Iterable[QueryPlan]) -> set[EntityPlan]:
    """The entities that have several keys, or whose ids another's keys could spell."""
    seeds = {e: e.seed for query in queries for e in query.entities if e.seed is not None}
    return {
        entity
        for entity, seed in seeds.items()
        for other, other_seed in seeds.items()
        if (seed.startswith(other_seed) or other_seed.startswith(seed))
        and (seed != other_seed or len(other.keys) > 1)
    }


def report_collisions(engine: Engine, keys: Path, summary: Summary) -> None:
    """One entity's keys must agree part by part; those of two entities, in any order."""
    columns = "{entity: 'VARCHAR', seed: 'VARCHAR', keys: 'VARCHAR[]', ids: 'VARCHAR[]'}"
    separator = literal(KEY_SEPARATOR)
    found = engine.rows(f"""
        WITH keyed AS (
            SELECT entity, seed, unnest(ids) AS id, unnest(keys) AS key
            FROM read_json({paths([keys])}, columns = {columns}, format = 'newline_delimited',
                hive_partitioning = false)),
        suspects AS (
            SELECT id FROM (SELECT DISTINCT id, seed, key FROM keyed)
            GROUP BY id HAVING count(*) > 1),
        by_entity AS (
            SELECT id, seed, min(key) AS low, max(key) AS high
            FROM keyed SEMI JOIN suspects USING (id) GROUP BY id, entity, seed)
        SELECT count(*) OVER (), min(low), max(high) FROM by_entity GROUP BY id
        HAVING bool_or(low <> high) OR count(DISTINCT (seed,
            list_sort(list_filter(string_split(low, {separator}), lambda part: part <> '')))) > 1
        ORDER BY 2, 3 LIMIT {EXAMPLES}""")
    if found:
        pairs = (f"({low}) and ({high})".replace(KEY_SEPARATOR, ", ") for _, low, high in found)
        summary.note("id", "different keys share {}", *pairs, count=found[0][0])
