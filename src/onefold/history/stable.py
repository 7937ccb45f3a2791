"""Let each vertex keep the id that it was first given.

The relation `ids` has the `_id` of a vertex's `_key`, and the commit at which that id was `_born`.
A vertex that it leaves out has the id that its key makes, and is as old as any: so a first load
writes nothing.
"""

from __future__ import annotations

from onefold.engine.sql import literal, union_all, with_steps
from onefold.history.retired import todays_heirs
from onefold.resolve import Resolution, keys
from onefold.store import Commit
from onefold.store.seals import seal

_NO_IDS = "(SELECT '' AS _key, '' AS _id, CAST(0 AS BIGINT) AS _born WHERE FALSE)"


def stable_ids(
    earlier: Resolution, later: Resolution, pairs: str, retired: str, commit: Commit
) -> str:
    """The `ids` of the later vertices among some `heirs`, given the `retired` rows."""
    engine, ledger = later.engine, earlier.relations.get("ids", _NO_IDS)
    offers = engine.table("offers", _offers(earlier, later, pairs, ledger))
    kept = engine.table("kept_ids", _inherited(later, offers))
    waiting = f"""
        SELECT DISTINCT new_key AS _key FROM {pairs} ANTI JOIN {kept} ON _key = new_key
        WHERE new_key IS NOT NULL"""
    waiting = engine.table("waiting", with_steps({}, waiting))
    found = [f"SELECT * FROM {kept} WHERE _born IS NOT NULL"]
    if engine.count(waiting):
        of_type = f"SELECT * FROM all_retired WHERE type = {literal(later.vertex.name)}"
        retired = with_steps({"all_retired": retired}, of_type)
        in_use = f"SELECT _id FROM {ledger}\nUNION ALL\nSELECT old_id FROM {offers}"
        returned = _returned(later, waiting, offers, retired, in_use, commit)
        found.append(f"SELECT * FROM {returned}")
        newcomers = f"SELECT * FROM {waiting} ANTI JOIN {returned} USING (_key)"
        taken = f"{in_use}\nUNION ALL\nSELECT _id FROM {returned}"
        found.append(_new(later, newcomers, retired, taken, commit))
    return union_all(found)


def _offers(earlier: Resolution, later: Resolution, pairs: str, ledger: str) -> str:
    """Each earlier vertex's `old_id` with each heir. `born` is NULL if `ids` need not list it."""
    made = keys.id_of(earlier.vertex, "old_key")
    is_unchanged = "old_key = new_key" if earlier.vertex.mode == later.vertex.mode else "FALSE"
    query = f"""
        SELECT old_key, new_key, records, coalesce(_id, {made}) AS old_id,
          CASE WHEN _born IS NULL AND {is_unchanged} THEN NULL ELSE coalesce(_born, 0) END AS born,
          count(*) OVER (PARTITION BY old_key) AS heirs
        FROM {pairs} LEFT JOIN {ledger} ON _key = old_key WHERE old_key IS NOT NULL"""
    return with_steps({}, query)


def _made_from(later: Resolution, among: str) -> str:
    """Each `_key` among some, with the `made` id of each value that its vertex carries."""
    some = later.of_vertices(later.engine.table("among", among))
    query = f"SELECT DISTINCT _key, {keys.id_of(later.vertex, '_value')} AS made FROM identifiers"
    return with_steps({"identifiers": some.identifiers(with_found=False)}, query)


def _inherited(later: Resolution, offers: str) -> str:
    """Each id goes to one heir, and an heir of several keeps the oldest.

    In a split, an heir by a record comes first; then the one with the key that the id was made
    from, the one with its last key, and the largest.
    """
    parted = f"SELECT new_key AS _key FROM {offers} WHERE heirs > 1"
    ranked = [f"SELECT new_key, old_id, born FROM {offers} WHERE heirs = 1 AND new_key IS NOT NULL"]
    steps = {}
    if later.engine.rows(f"{parted} LIMIT 1"):
        steps["makers"] = _made_from(later, parted)
        steps["ranked"] = f"""
            SELECT new_key, old_id, born, row_number() OVER (PARTITION BY old_key ORDER BY
              records = 0, made IS NULL, new_key <> old_key, records DESC, new_key) AS place
            FROM {offers} LEFT JOIN makers ON _key = new_key AND made = old_id WHERE heirs > 1"""
        ranked.append("SELECT new_key, old_id, born FROM ranked WHERE place = 1")
    steps["offered"] = union_all(ranked)
    steps["by_age"] = """
        SELECT *, row_number() OVER (PARTITION BY new_key ORDER BY coalesce(born, 0), old_id) AS age
        FROM offered"""
    query = "SELECT new_key AS _key, old_id AS _id, born AS _born FROM by_age WHERE age = 1"
    return with_steps(steps, query)


def _returned(
    later: Resolution, waiting: str, offers: str, retired: str, in_use: str, commit: Commit
) -> str:
    """A table of the `ids` that come back to vertices that inherited none.

    A part of a split gets back an id that had been joined into the whole. Any vertex gets back an
    id that was last given to its key, and that has no living heir.
    """
    engine, vertex = later.engine, later.vertex
    own_id = keys.id_of(vertex, "_key")
    parts = f"SELECT _key FROM {waiting} WHERE _key IN (SELECT new_key FROM {offers})"
    steps, marks = {"retired": retired}, f"SELECT _key, {own_id} AS made FROM {waiting}"
    if engine.rows(f"{parts} LIMIT 1"):
        steps["makers"] = _made_from(later, parts)
        marks += "\nUNION\nSELECT _key, made FROM makers"
    steps["marks"] = marks
    steps["sealed"] = f"SELECT *, {seal(commit, 'made')} AS mark FROM marks"
    steps["claims"] = union_all(
        f"""
        SELECT type, _key, old_seal, commit, born, mark = key_seal AND made = {own_id} AS is_own,
          coalesce(old_id, CASE WHEN mark = old_seal THEN made END) AS _id
        FROM sealed JOIN retired ON mark = {name} WHERE born IS NOT NULL"""
        for name in ("old_seal", "key_seal")
    )
    free = f"SELECT * FROM claims WHERE _id IS NOT NULL AND _id NOT IN ({in_use})"
    claims = engine.table("claims", with_steps(steps, free))
    if not engine.count(claims):
        return engine.table("returned", f"SELECT * FROM {_NO_IDS}")

    starts = f"""
        SELECT type, old_seal AS start, old_seal AS seal, min(_id) AS id, max(commit) - 1 AS since
        FROM {claims} GROUP BY type, old_seal"""
    last_heirs = todays_heirs(engine, retired, with_steps({}, starts))
    steps = {
        "retired": retired,
        "ended": f"""
            SELECT start, seal FROM {last_heirs} JOIN retired ON old_seal = seal
            WHERE commit > since AND coalesce(id, '') NOT IN ({in_use})""",
        "outlived": f"SELECT start FROM {last_heirs} ANTI JOIN ended USING (start, seal)",
        "from_the_whole": f"""
            SELECT claims._key, _id, claims.born FROM {claims} AS claims
            JOIN {last_heirs} ON start = old_seal
            JOIN {offers} ON old_id = id AND new_key = claims._key""",
        "woken": f"""
            SELECT _key, _id, born FROM {claims}
            WHERE is_own AND old_seal NOT IN (SELECT start FROM outlived)""",
        "granted": "SELECT * FROM from_the_whole UNION SELECT * FROM woken",
        "ranked": """
            SELECT *, row_number() OVER (PARTITION BY _id ORDER BY _key) AS claimant
            FROM granted""",
        "by_age": """
            SELECT *, row_number() OVER (PARTITION BY _key ORDER BY born, _id) AS age
            FROM ranked WHERE claimant = 1""",
    }
    query = "SELECT _key, _id, born AS _born FROM by_age WHERE age = 1"
    return engine.table("returned", with_steps(steps, query))


def _new(later: Resolution, newcomers: str, retired: str, taken: str, commit: Commit) -> str:
    """The id that a key makes or, if that was ever issued, one made of the key and the commit."""
    vertex = later.vertex
    steps = {
        "newcomers": newcomers,
        "retired": retired,
        "made": f"SELECT _key, {keys.id_of(vertex, '_key')} AS made FROM newcomers",
    }
    other = keys.id_of(vertex, f"concat(_key, '~{commit.number}')")
    query = f"""
        SELECT _key,
          CASE WHEN made IN ({taken}) OR {seal(commit, "made")} IN (SELECT old_seal FROM retired)
            THEN {other} ELSE made END AS _id,
          CAST({commit.number} AS BIGINT) AS _born
        FROM made"""
    return with_steps(steps, query)
