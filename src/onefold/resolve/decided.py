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
from onefold.resolve.records import Records

SIDES = ("left", "right")
MAY_TAKE_OUT = "verdict = 'apart' AND left_kind <> 'identifier'"


def anchored(records: Records, decisions: str) -> str:
    """A table of the records that each anchor fits: `number`, `side`, `_seq` and `_own_key`.

    `is_own` is false for a record that carries an identifier and is keyed by another.
    """
    engine = records.engine
    anchors = union_all(
        f"SELECT number, '{side}' AS side, {side}_kind AS kind, {side}_fields AS fields,"
        f" {side}_values AS texts\nFROM {decisions} WHERE {side}_values IS NOT NULL"
        for side in SIDES
    )
    forms = engine.rows(
        with_steps({"anchors": anchors}, "SELECT DISTINCT kind, fields FROM anchors")
    )
    queries = []
    for kind, fields in sorted(forms):
        alike = f"SELECT * FROM anchors WHERE kind = {literal(kind)} AND fields = {literal(fields)}"
        queries += _fitting(
            records, with_steps({"anchors": anchors}, alike), kind, json.loads(fields)
        )
    nothing = (
        "SELECT CAST(0 AS BIGINT) AS number, '' AS side, CAST(0 AS BIGINT) AS _seq,"
        " '' AS _own_key, TRUE AS is_own WHERE FALSE"
    )
    return engine.table("anchored", union_all(queries or [nothing]))


def _fitting(records: Records, anchors: str, kind: str, fields: Sequence[str]) -> list[str]:
    """The records that anchors of one form fit, as a query or, if none can, as none."""
    vertex = records.vertex
    given = {field: f"json_extract_string(texts, '$[{i}]')" for i, field in enumerate(fields)}
    keyed = with_steps({"keyed": records.keyed()}, "SELECT * FROM keyed WHERE _branch IS NOT NULL")
    steps = {"alike": anchors, "candidates": keyed}
    found = "SELECT number, side, _seq, _own_key"
    if kind == "key":
        steps["primary_keys"] = records.fragments.primary_keys()
        query = f"""
            {found}, TRUE AS is_own
            FROM candidates JOIN primary_keys USING (_origin, _row)
            JOIN alike ON _resource = {given["resource"]} AND _record_key = {given["key"]}"""
        return [with_steps(steps, query)]

    known = [field for field in fields if field in vertex.fields]
    if not known or (kind == "identifier" and len(known) < len(fields)):
        return []
    layers = Layers(anchors)
    texts = {field: keys.key_text(layers, layers.let(given[field], field), ()) for field in known}
    spellings = [b.fields for b in vertex.branches] or [vertex.primary_fields]
    numbers = [i for i, spelt in enumerate(spellings) if set(spelt) == set(fields)]
    if kind == "identifier" and numbers:
        number = numbers[0]
        value = keys.sole_key(vertex, texts)[1] if not vertex.branches else None
        value = value or keys.branch_key(vertex, vertex.branches[number], texts)
        steps["alike"] = layers.query({"number": "number", "side": "side", "_value": value})
        identifier = (number, records.identifiers()[number])
        steps["carried"] = records.carried("candidates", ["_seq", "_own_key"], [identifier])
        query = f"{found}, _own_key = _value AS is_own FROM carried JOIN alike USING (_value)"
        return [with_steps(steps, query)]

    cells = {column(field, "anchor"): text for field, text in texts.items()}
    steps["alike"] = layers.query({"number": "number", "side": "side"} | cells)
    is_same = all_of(
        f"coalesce({keys.unpadded(column(f))}, '') = coalesce({column(f, 'anchor')}, '')"
        for f in known
    )
    is_own = "TRUE" if kind == "content" else "FALSE"
    return [
        with_steps(steps, f"{found}, {is_own} AS is_own FROM candidates JOIN alike ON {is_same}")
    ]


def taken_out(records: Records, decisions: str, fits: str) -> tuple[Records, str, str]:
    """The records once `apart` has taken some out, their `anchored`, and what was taken out.

    One that falls to its next identifier may meet there another that it is apart from.
    """
    engine, undecided, rounds = records.engine, records, []
    if not engine.count(f"{decisions} WHERE {MAY_TAKE_OUT}"):
        return records, fits, "SELECT CAST(0 AS BIGINT) AS number, '' AS _value WHERE FALSE"
    while True:
        table = engine.table("takeouts", _takeouts(records, decisions, fits))
        rounds.append(f"SELECT * FROM {table}")
        if not engine.count(table):
            return records, fits, union_all(rounds)
        records = with_takeouts(undecided, decisions, f"({union_all(rounds)})")
        fits = anchored(records, decisions)


def _takeouts(records: Records, decisions: str, fits: str) -> str:
    """Each decision's `number` with each `_value` that no longer counts for its left record.

    That is for an `apart` whose sides are in one group: the values that both of them carry.
    """
    steps = {
        "about_records": f"SELECT number FROM {decisions} WHERE {MAY_TAKE_OUT}",
        "lefts": f"""
            SELECT number, _seq, _own_key FROM {fits}
            WHERE side = 'left' AND number IN (SELECT number FROM about_records)""",
        "all_rights": f"SELECT number, _seq, _own_key FROM {fits} WHERE side = 'right'",
        "rights": "SELECT * FROM all_rights ANTI JOIN lefts USING (number, _seq)",
        "together": "SELECT DISTINCT number FROM lefts JOIN rights USING (number, _own_key)",
        "keyed": records.keyed(),
        "concerned": f"SELECT * FROM keyed WHERE _seq IN (SELECT _seq FROM {fits})",
        "carried": records.carried("concerned", ["_seq"], enumerate(records.identifiers())),
        "left_carried": "SELECT number, _value FROM lefts JOIN carried USING (_seq)",
        "right_carried": "SELECT number, _value FROM rights JOIN carried USING (_seq)",
    }
    query = """
        SELECT DISTINCT number, _value
        FROM left_carried JOIN right_carried USING (number, _value) JOIN together USING (number)"""
    return with_steps(steps, query)


def with_takeouts(records: Records, decisions: str, values: str) -> Records:
    """The records, without the `values` that were `taken_out` of some of them."""
    concerned = f"(SELECT * FROM {decisions} WHERE number IN (SELECT number FROM {values}))"
    query = f"""
        SELECT _seq, list(_value) AS _unshared, min(left(sha256(left_values), 12)) AS _mark
        FROM {anchored(records, concerned)} JOIN {values} USING (number)
        JOIN {decisions} USING (number)
        WHERE side = 'left' GROUP BY _seq"""
    table = records.engine.table("taken_out", with_steps({}, query))
    return Records(records.fragments, records.vertex, table)


def held_nodes(engine: Engine, fits: str, decisions: str, nodes: str) -> str:
    """A table of each `node` that a `side` of a decision holds, with its `number` and `verdict`.

    An identifier holds the group that it keys or, if it keys none, the only one that carries it.
    """
    steps = {
        "groups": f"""
            SELECT number, side, node, bool_or(is_own) AS is_own
            FROM {fits} JOIN {nodes} USING (_seq) GROUP BY number, side, node""",
        "counted": "SELECT *, count(*) OVER (PARTITION BY number, side) AS rivals FROM groups",
    }
    query = f"""
        SELECT number, verdict, side, node FROM counted JOIN {decisions} USING (number)
        WHERE is_own OR rivals = 1"""
    return engine.table("decided", with_steps(steps, query))
