"""From each entity's vertex to the ids that change."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from onefold.engine import Engine
from onefold.engine.sql import column
from onefold.linking.entity_keys import id_of

if TYPE_CHECKING:
    import pyarrow as pa


def count_unstored(ids: str, records: str) -> str:
    """A query that counts the entities for which the graph has no record."""
    return f"""
        WITH records AS ({records})
        SELECT count(*) FROM {ids} AS ids ANTI JOIN records ON ids.key = records.{column("id")}"""


def find_joined(engine: Engine, ids: str, records: str, resolved: str) -> str:
    """A table of the entities that join others or take a resolver's id, with the id that `stays`.

    That is a canonical id of the resolver if there is one, else the first id of the input.
    """
    return engine.table(
        "joined",
        f"""
        WITH records AS ({records}),
        crosswalk AS (SELECT {column("id")} AS key, min(_key) AS vertex FROM records GROUP BY ALL),
        members AS (
            SELECT position, ids.id, vertex, canonical
            FROM {ids} AS ids
            JOIN crosswalk USING (key)
            LEFT JOIN {resolved} AS resolved ON resolved.id = ids.id),
        vertices AS (
            SELECT vertex, coalesce(max(canonical), arg_min(id, position)) AS stays
            FROM members GROUP BY vertex
            HAVING count(*) > 1 OR max(canonical) <> min(id))
        SELECT position, id, stays FROM members JOIN vertices USING (vertex)""",
    )


def changes_by_line(ids: str, references: str, joined: str, resolved: str) -> str:
    """For each entity in order, a JSON object of the new id for each old one that it holds.

    A reference may also name an id that was merged away before, by `referents` or by a resolver.
    """
    return f"""
        WITH former_ids AS (
            SELECT unnest(referents) AS former, id AS owner FROM {ids}
            UNION ALL
            SELECT id, entity FROM {resolved} WHERE entity IS NOT NULL),
        absent_ids AS (
            SELECT former AS old, min(coalesce(stays, owner)) AS new
            FROM former_ids
            ANTI JOIN {ids} AS ids ON ids.id = former
            LEFT JOIN {joined} AS joined ON joined.id = owner
            GROUP BY former HAVING min(coalesce(stays, owner)) = max(coalesce(stays, owner))),
        moves AS (
            SELECT id AS old, stays AS new FROM {joined} WHERE id <> stays
            UNION ALL
            SELECT old, new FROM absent_ids WHERE old <> new),
        pairs AS (
            SELECT position, id AS old, stays AS new FROM {joined}
            UNION ALL
            SELECT position, old, new FROM {references} JOIN moves ON old = target),
        objects AS (
            SELECT position, string_agg(concat(to_json(old), ':', to_json(new)), ',') AS members
            FROM pairs GROUP BY position)
        SELECT concat('{{', members, '}}')
        FROM {ids} LEFT JOIN objects USING (position) ORDER BY position"""


def unjudged_joins(joined: str, resolved: str) -> str:
    """The joins that the resolver does not know yet, each as the id that stays and another."""
    return f"""
        SELECT stays, joined.id FROM {joined} AS joined
        LEFT JOIN {resolved} AS one ON one.id = stays
        LEFT JOIN {resolved} AS other ON other.id = joined.id
        WHERE stays <> joined.id AND NOT coalesce(one.cluster = other.cluster, FALSE)
        ORDER BY position"""


def unjudged_aparts(decided: pa.Table, judged: pa.Table | None) -> list[tuple[str, str]]:
    """The pairs of ids that a store's decisions keep apart, but for those of the resolver."""
    return sorted(_aparts(decided) - (_aparts(judged) if judged else set()))


def _aparts(decisions: pa.Table) -> set[tuple[str, str]]:
    rows = decisions.select(["verdict", "left", "right"]).to_pylist()
    pairs = (
        (_id_of(row["left"]), _id_of(row["right"])) for row in rows if row["verdict"] == "apart"
    )
    return {pair for pair in pairs if all(pair)}


def _id_of(side: str | None) -> str:
    """A side names an entity by its id, or as a record by its primary key, which is the same."""
    named = json.loads(side or "{}")
    return id_of(named.get("id") or named.get("key") or "")
