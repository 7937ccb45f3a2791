"""A decision's anchor is readable only while the store holds a record that says the same."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from onefold.engine import Engine
from onefold.engine.sql import column, literal, parquet, select, union_all, with_steps
from onefold.erasure.versions import versions
from onefold.resolve import Fragments, Records, decided, keys, rules_of
from onefold.store import Commit, Draft, tiers
from onefold.store.seals import seal, stored_row_key


def put_to_sleep(fragments: Fragments, draft: Draft) -> Commit:
    """The fragments' commit, with only a digest of each anchor that has lost its records."""
    commit = fragments.commit
    if not commit.decisions:
        return commit
    fitting = ["SELECT 0 AS number, '' AS side WHERE FALSE"]
    for name, vertex in fragments.manifest.vertices.items():
        if decisions := rules_of(fragments, name, draft.path).decisions:
            fits = decided.anchored(Records(fragments, vertex), decisions)
            fitting.append(f"SELECT number, side FROM {fits}")
    columns = {}
    for side in decided.SIDES:
        fits = f"number IN (SELECT number FROM fitting WHERE side = '{side}')"
        # As a record would spell it, since that is what must wake it.
        texts = f"list_transform({_texts(side)}, lambda text: {keys.unpadded('text')})"
        digest = _seal(commit, side, f"CAST(to_json({texts}) AS VARCHAR)")
        columns[f"{side}_values"] = f"CASE WHEN {fits} THEN {side}_values END"
        columns[f"{side}_seal"] = (
            f"CASE WHEN {fits} OR {side}_values IS NULL THEN {side}_seal ELSE {digest} END"
        )
    asleep = _rewritten(fragments.engine, draft, commit, columns, {"fitting": union_all(fitting)})
    # A superseded row fits nothing now, but counts again if the later one is dropped.
    return woken(fragments, draft, asleep)


def woken(fragments: Fragments, draft: Draft, commit: Commit) -> Commit:
    """A commit with the values of the sleeping anchors that some fragments spell."""
    if not commit.decisions:
        return commit
    engine, decisions = fragments.engine, parquet([draft.path(commit.decisions)])
    sleeping = union_all(
        f"SELECT type, {side}_kind AS kind, {side}_fields AS fields, {side}_seal AS seal"
        f" FROM {decisions} WHERE {side}_values IS NULL"
        for side in decided.SIDES
    )
    queries = []
    for type, kind, fields in engine.rows(f"SELECT DISTINCT type, kind, fields FROM ({sleeping})"):
        vertex, names = fragments.manifest.vertices.get(type), json.loads(fields)
        if vertex and set(names) <= ({"key", "resource"} if kind == "key" else {*vertex.fields}):
            digest = seal(commit, f"concat({literal(kind)}, {literal(fields)}, texts)")
            query = f"SELECT {digest} AS seal, texts FROM spelt"
            spelt = _spelt(Records(fragments, vertex), kind, names)
            queries.append(with_steps({"spelt": spelt}, query))
    if not queries:
        return commit
    steps = {"offered": union_all(queries), "sleeping": sleeping}
    query = "SELECT DISTINCT * FROM offered WHERE seal IN (SELECT seal FROM sleeping)"
    found = engine.table("woken", with_steps(steps, query))
    if not engine.count(found):
        return commit
    columns = {
        f"{side}_values": f"coalesce({side}_values,"
        f" (SELECT texts FROM {found} WHERE seal = {side}_seal))"
        for side in decided.SIDES
    }
    return _rewritten(engine, draft, commit, columns, {})


def with_stored_row_keys(engine: Engine, draft: Draft, commit: Commit) -> Commit:
    """An anchor on another vertex of a forgotten row follows its primary key into the digest."""
    if not commit.decisions:
        return commit
    columns = {}
    for side in decided.SIDES:
        key, resource = f"{_texts(side)}[1]", f"{_texts(side)}[2]"
        stored = stored_row_key(draft, commit.erased, resource, key)
        texts = f"CAST(to_json([{stored}, {resource}]) AS VARCHAR)"
        is_hidden = f"{side}_kind = 'key' AND {stored} <> {key}"
        for name, new in (("values", texts), ("seal", _seal(commit, side, texts))):
            columns[f"{side}_{name}"] = f"CASE WHEN {is_hidden} THEN {new} ELSE {side}_{name} END"
    return _rewritten(engine, draft, commit, columns, {})


def _spelt(records: Records, kind: str, fields: Sequence[str]) -> str:
    """A query for the `texts` that an anchor of one form would have on each record."""
    rows = f"SELECT * FROM {versions(records, records.parts())}"
    cells = {field: column(field) for field in fields}
    if kind == "key":
        rows += f" JOIN ({records.fragments.primary_keys()}) USING (_origin, _row)"
        cells = {"key": "_record_key", "resource": "_resource"}
    for field in fields:
        if kind == "identifier" and field in records.listed:
            items = f"unnest(list_append({column(field, 'items')}, NULL))"
            rows = f"SELECT * REPLACE ({items} AS {column(field)}) FROM ({rows})"
    texts = ", ".join(f"coalesce({keys.unpadded(cells[field])}, '')" for field in fields)
    return with_steps(
        {"said": rows}, f"SELECT CAST(to_json([{texts}]) AS VARCHAR) AS texts FROM said"
    )


def _texts(side: str) -> str:
    return f"""from_json({side}_values, '["VARCHAR"]')"""


def _seal(commit: Commit, side: str, texts: str) -> str:
    return seal(commit, f"concat({side}_kind, {side}_fields, {texts})")


def _rewritten(
    engine: Engine,
    draft: Draft,
    commit: Commit,
    columns: Mapping[str, str],
    steps: Mapping[str, str],
) -> Commit:
    assert commit.decisions
    stored = parquet([draft.path(commit.decisions)])
    query = f"SELECT * REPLACE ({select(columns)}) FROM {stored} ORDER BY number"
    return replace(commit, decisions=tiers.written(engine, draft, with_steps(steps, query)).file)
