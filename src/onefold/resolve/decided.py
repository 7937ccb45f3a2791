"""What people's decisions hold on to among today's records, and what follows from them.

A relation of decisions has `number`, `verdict`, and for the `left` and the `right` an *anchor*:
`left_kind`, and `left_fields` and `left_values` as JSON arrays of text. The kinds are:

- `identifier`: the values of a branch's fields, or of a key's;
- `key`: a record by its `resource` and its primary `key`;
- `content`: a record by all its fields, with "" for the empty ones.

An anchor with NULL values, or one that fits no record, sleeps.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import all_of, column, literal, union_all, with_steps
from onefold.resolve import keys
from onefold.resolve.nodes import nodes, value_column, value_of
from onefold.resolve.records import Records

SIDES = ("left", "right")
MAY_TAKE_OUT = "verdict = 'apart'"
_FOUND = "number, side, _seq, _own_key"


def anchored(
    records: Records, decisions: str, known_nodes: str | None = None, sides: Sequence[str] = SIDES
) -> str:
    """A table of the records that each anchor fits: `number`, `side`, `_seq` and `_own_key`.

    `is_own` is false for a record that carries an identifier and is keyed by another.
    `known_nodes` is a table of all the records' `nodes`, if there is one already.
    """
    engine, vertex = records.engine, records.vertex
    anchors = union_all(
        f"SELECT number, '{side}' AS side, {side}_kind AS kind, {side}_fields AS fields,"
        f" {side}_values AS texts\nFROM {decisions} WHERE {side}_values IS NOT NULL"
        for side in sides
    )
    steps = {"anchors": anchors}
    identifiers = [set(branch.fields) for branch in vertex.branches] or [set(vertex.primary_fields)]
    forms = engine.rows(with_steps(steps, "SELECT DISTINCT kind, fields FROM anchors"))
    queries = []
    for kind, spelt in sorted(forms):
        fields = json.loads(spelt)
        alike = f"SELECT * FROM anchors WHERE kind = {literal(kind)} AND fields = {literal(spelt)}"
        alike = with_steps(steps, alike)
        given = {field: f"json_extract_string(texts, '$[{i}]')" for i, field in enumerate(fields)}
        known = {field: text for field, text in given.items() if field in vertex.fields}
        if kind == "key":
            queries.append(_by_primary_key(records, alike, given))
        elif kind == "identifier" and set(fields) in identifiers:
            known_nodes = known_nodes or engine.table("nodes", nodes(records))
            number = identifiers.index(set(fields))
            queries.append(_by_identifier(records, alike, given, known_nodes, number))
        elif known and (kind == "content" or known == given):
            queries.append(_by_fields(records, alike, known, is_own=kind == "content"))
    nothing = (
        "SELECT CAST(0 AS BIGINT) AS number, '' AS side, CAST(0 AS BIGINT) AS _seq,"
        " '' AS _own_key, TRUE AS is_own WHERE FALSE"
    )
    return engine.table("anchored", union_all(queries or [nothing]))


def _by_primary_key(records: Records, anchors: str, given: keys.Texts) -> str:
    steps = {
        "alike": anchors,
        "keyed": records.keyed(),
        "primary_keys": records.fragments.primary_keys(),
    }
    query = f"""
        SELECT {_FOUND}, TRUE AS is_own
        FROM keyed JOIN primary_keys USING (_origin, _row)
        JOIN alike ON _resource = {given["resource"]} AND _record_key = {given["key"]}
        WHERE _branch IS NOT NULL"""
    return with_steps(steps, query)


def _by_identifier(
    records: Records, anchors: str, given: keys.Texts, nodes: str, number: int
) -> str:
    layers = Layers(anchors)
    value = value_of(records, number, _key_texts(layers, given))
    steps = {"alike": layers.query({"number": "number", "side": "side", "value": value})}
    query = f"""
        SELECT {_FOUND}, node = value AS is_own
        FROM {nodes} JOIN alike ON value = {value_column(number)}"""
    return with_steps(steps, query)


def _by_fields(records: Records, anchors: str, given: keys.Texts, is_own: bool) -> str:
    """For a record's content, and for fields that were an identifier before a rekey."""
    layers = Layers(anchors)
    cells = {column(field, "anchor"): text for field, text in _key_texts(layers, given).items()}
    steps = {
        "alike": layers.query({"number": "number", "side": "side"} | cells),
        "keyed": records.keyed(),
    }
    is_same = all_of(
        f"coalesce({keys.unpadded(column(f))}, '') = coalesce({column(f, 'anchor')}, '')"
        for f in given
    )
    query = f"""
        SELECT {_FOUND}, {"TRUE" if is_own else "FALSE"} AS is_own
        FROM keyed JOIN alike ON {is_same} WHERE _branch IS NOT NULL"""
    return with_steps(steps, query)


def _key_texts(layers: Layers, given: keys.Texts) -> dict[str, str]:
    return {f: keys.key_text(layers, layers.let(text, f), ()) for f, text in given.items()}


def takeouts(records: Records, decisions: str, fits: str) -> str | None:
    """A table of each `number` with each `_value` that no longer counts for its left record.

    That is for an `apart` whose sides are in one group: the values that both of them carry.
    None if there is no such decision.
    """
    steps = {
        "sides": f"""
            SELECT number, side, _seq, _own_key, is_own, left_kind, left_fields, right_fields,
              bool_or(is_own) OVER (PARTITION BY number, side) AS keys_a_group,
              min(side) OVER (PARTITION BY number, _seq) AS first_side
            FROM {fits} JOIN {decisions} USING (number) WHERE {MAY_TAKE_OUT}""",
        "lefts": "SELECT * FROM sides WHERE side = 'left'",
        "rights": "SELECT * FROM sides WHERE first_side = 'right'",
        # A record must leave the group that the other side holds. Two values of one branch must
        # not meet under a third key; nor others, once they key no group of their own.
        "meeting": """
            SELECT number, _own_key FROM sides
            WHERE side = first_side AND CASE
              WHEN left_kind <> 'identifier' THEN is_own OR NOT keys_a_group
              WHEN left_fields = right_fields THEN NOT is_own
              ELSE NOT keys_a_group END
            GROUP BY number, _own_key HAVING min(side) < max(side)""",
    }
    together = "SELECT DISTINCT number FROM meeting"
    together = records.engine.table("together", with_steps(steps, together))
    if not records.engine.count(together):
        return None
    steps |= {
        "keyed": records.keyed(),
        "concerned": f"SELECT * FROM keyed WHERE _seq IN (SELECT _seq FROM {fits})",
        "carried": records.carried("concerned", ["_seq"], enumerate(records.identifiers())),
        "left_carried": "SELECT number, _value FROM lefts JOIN carried USING (_seq)",
        "right_carried": "SELECT number, _value FROM rights JOIN carried USING (_seq)",
    }
    query = f"""
        SELECT DISTINCT number, _value
        FROM left_carried JOIN right_carried USING (number, _value)
        JOIN {together} USING (number)"""
    table = records.engine.table("takeouts", with_steps(steps, query))
    return table if records.engine.count(table) else None


def with_takeouts(records: Records, decisions: str, values: str) -> Records:
    """The records, without the `values` of `takeouts`."""
    concerned = f"(SELECT * FROM {decisions} WHERE number IN (SELECT number FROM {values}))"
    query = f"""
        SELECT _seq, list(_value) AS _unshared, min(left(sha256(left_values), 12)) AS _mark
        FROM {anchored(records, concerned, sides=["left"])}
        JOIN {values} USING (number) JOIN {decisions} USING (number)
        GROUP BY _seq"""
    table = records.engine.table("taken_out", with_steps({}, query))
    return Records(records.fragments, records.vertex, table)


def has_scattered_side(engine: Engine, fits: str) -> bool:
    """Whether some identifier keys no group, and is carried by several."""
    query = f"""
        SELECT 1 FROM {fits} GROUP BY number, side
        HAVING NOT bool_or(is_own) AND min(_own_key) < max(_own_key) LIMIT 1"""
    return bool(engine.rows(query))


def held_nodes(
    engine: Engine, fits: str, decisions: str, nodes: str, clusters: str | None = None
) -> str:
    """A table of each `node` that a `side` of a decision holds, with its `number` and `verdict`.

    An identifier holds the group that it keys or, if it keys none, the only one that carries it.
    For `same` that may be several, if they are in one of the `clusters`.
    """
    steps = {
        "groups": f"""
            SELECT number, side, node, bool_or(is_own) AS is_own
            FROM {fits} JOIN {nodes} USING (_seq) GROUP BY number, side, node""",
        "placed": "SELECT *, node AS home FROM groups",
        "counted": """
            SELECT *, count(*) OVER rivals = 1 AS is_alone,
              min(home) OVER rivals = max(home) OVER rivals AS is_one_vertex,
              bool_or(is_own) OVER rivals AS keys_a_group
            FROM placed WINDOW rivals AS (PARTITION BY number, side)""",
    }
    if clusters:
        steps["placed"] = f"""
            SELECT groups.*, coalesce(cluster, node) AS home
            FROM groups LEFT JOIN {clusters} AS clusters USING (node)"""
    query = f"""
        SELECT number, verdict, side, node FROM counted JOIN {decisions} USING (number)
        WHERE is_own OR is_alone OR (verdict = 'same' AND is_one_vertex AND NOT keys_a_group)"""
    return engine.table("decided", with_steps(steps, query))
