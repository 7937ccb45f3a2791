"""Questions about the primary keys of rows, stored or just mapped."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from onefold.engine import Engine
from onefold.engine.sql import column, literal, literals, parquet, union_all, with_steps
from onefold.store import Draft, Part
from onefold.store.seals import stored_row_key


def keys_of(draft: Draft, parts: Iterable[Part], origins: Collection[int]) -> list[str]:
    """Queries that together give the `_origin` and `row_key` of some origins' rows."""
    queries = []
    for part in parts:
        source, held = part.shape.source, [origin for origin in part.origins if origin in origins]
        if source.use == "row" and held:
            key = stored_row_key(draft, draft.commit.erased, literal(source.type), column("key"))
            queries.append(
                f"SELECT _origin, {key} AS row_key FROM {parquet([draft.path(part.file)])}"
                f" WHERE _origin IN ({literals(held)})"
            )
    return queries


def count_unseen(engine: Engine, keys: Sequence[str], seen: Sequence[str]) -> int:
    """How many of the `keys` are not among the `seen`."""
    if not keys or not seen:
        return engine.count(f"({union_all(keys)})") if keys else 0
    steps = {
        "arriving": union_all(keys),
        "stored": union_all(seen),
        "known": "SELECT DISTINCT row_key FROM stored JOIN arriving USING (row_key)",
    }
    unseen = """
        SELECT count(*)
        FROM arriving LEFT JOIN known ON known.row_key = arriving.row_key
        WHERE known.row_key IS NULL
    """
    return int(engine.row(with_steps(steps, unseen))[0])


def overruled(
    engine: Engine, keys: Sequence[str], rivals: Sequence[str], order: Sequence[int]
) -> list[tuple[int, int, int]]:
    """Each origin that shares `keys` with later `rivals`, the last of those, and how many keys."""
    places = engine.constants("places", [(o, at) for at, o in enumerate(order)], "_origin", "place")
    steps = {
        "arriving": f"SELECT row_key, place FROM ({union_all(keys)}) JOIN {places} USING (_origin)",
        "loaded": f"SELECT row_key, place FROM ({union_all(rivals)}) JOIN {places} USING (_origin)",
    }
    losers = """
        SELECT arriving.place, max(loaded.place), count(DISTINCT arriving.row_key)
        FROM arriving JOIN loaded ON loaded.row_key = arriving.row_key
        WHERE loaded.place > arriving.place
        GROUP BY arriving.place
    """
    found = sorted(engine.rows(with_steps(steps, losers)))
    return [(order[loser], order[winner], count) for loser, winner, count in found]
