"""Where each vertex of one commit goes in the next."""

from __future__ import annotations

from collections.abc import Collection

from onefold.engine.sql import literals
from onefold.identity.keys import id_of
from onefold.identity.records import Records

FATES = ("keep", "move", "split", "fuse", "drop")


def moves(old: Records, new: Records, same_rows: Collection[int]) -> str:
    """A table of each `old_id` and `old_key`, with its `new_id`, `new_key` and `fate`.

    Records of the origins in `same_rows` are followed by their place; those of a changed file by
    the key that they would have now. A vertex whose records are all gone has no row.
    """
    place = "_origin, _row, _at // _width AS _step, _at % _width AS _position"
    stays = f"_origin IN ({literals([-1, *same_rows])})"
    before = f"SELECT _seq, {place}, _key AS old_key FROM ({old.written()}) WHERE _key IS NOT NULL"
    after = f"SELECT {place}, _own_key, _key AS new_key FROM ({new.written()})"
    pairs = (
        f"SELECT old_key, new_key FROM ({before}) AS earlier LEFT JOIN ({after}) AS later"
        f" USING (_origin, _row, _step, _position) WHERE {stays}"
    )
    if changed := [part for part in old.parts() if not set(part.origins) <= set(same_rows)]:
        rekeyed = Records(old.fragments, new.vertex, old.on_ambiguous).keyed(changed)
        pairs += (
            f" UNION ALL SELECT old_key, new_key FROM ({before}) AS earlier"
            f" JOIN (SELECT _seq, _own_key FROM ({rekeyed}) WHERE NOT {stays}) USING (_seq)"
            f" JOIN (SELECT DISTINCT _own_key, new_key FROM ({after})) USING (_own_key)"
        )
    counted = (
        f"SELECT *, {id_of(old.vertex, 'old_key')} AS old_id,"
        f" {id_of(new.vertex, 'new_key')} AS new_id,"
        " count(new_key) OVER (PARTITION BY old_key) AS heirs,"
        " count(*) OVER (PARTITION BY new_key) AS parents"
        f" FROM (SELECT DISTINCT * FROM ({pairs}))"
    )
    fate = (
        "CASE WHEN heirs = 0 THEN 'drop' WHEN heirs > 1 THEN 'split' WHEN parents > 1 THEN 'fuse'"
        " WHEN old_id <> new_id THEN 'move' ELSE 'keep' END"
    )
    return new.engine.table(
        "moves",
        f"SELECT old_id, old_key, new_id, new_key, heirs, {fate} AS fate FROM ({counted})"
        " WHERE heirs = 0 OR new_key IS NOT NULL",
    )


def moved_ids(table: str) -> str:
    """The rows of `moves` that another system must hear of."""
    return f"SELECT old_id, new_id FROM {table} WHERE heirs <> 1 OR old_id <> new_id"
