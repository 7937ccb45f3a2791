"""What a decision holds on to, so that it outlasts reloads, reordered files and rekeys.

People see a *side*, which is a JSON object, and the store keeps it as an anchor:

- an identifier: `{"email": "ann@example.org"}`
- a record by its primary key: `{"_key": {"resource": "crm", "key": "C-17"}}`
- a record by all that it says: `{"_content": {"name": "Ann", "email": ""}}`
"""

from __future__ import annotations

from collections.abc import Mapping

from onefold.engine.sql import case, column, literal, with_steps
from onefold.explain.selecting import Hit, Selector
from onefold.resolve import Resolution, decided, keys, rules_of

ACCEPTED_BY = "onefold match"
"""Who decided, where proposals were accepted by their score."""
_RECORD_KINDS = ("key", "content")


def anchor_of(side: str) -> dict[str, str]:
    """SQL for the `kind`, `fields` and `values` of a side; the last two are NULL if it is none."""
    kinds = [(f"json_exists({side}, '$._{kind}')", literal(kind)) for kind in _RECORD_KINDS]
    inner = ", ".join(f"json_extract({side}, '$._{kind}')" for kind in _RECORD_KINDS)
    texts = f"TRY_CAST(coalesce({inner}, CAST({side} AS JSON)) AS MAP(VARCHAR, VARCHAR))"
    entries = f"list_sort(map_entries({texts}))"
    is_valid = f"json_valid({side})"

    def listed(part: str) -> str:
        items = f"list_transform({entries}, lambda entry: coalesce(entry.{part}, ''))"
        return case([(is_valid, f"nullif(CAST(to_json({items}) AS VARCHAR), '[]')")])

    kind = case([(is_valid, case(kinds, "'identifier'"))])
    return {"kind": kind, "fields": listed("key"), "values": listed("value")}


def side_from(prefix: str) -> str:
    """SQL for the side that the columns of an anchor spell; by its digest while it is sealed."""
    fields, values = (
        f"""from_json({prefix}_{name}, '["VARCHAR"]')""" for name in ("fields", "values")
    )
    texts = f"to_json(map({fields}, {values}))"
    sides = [
        (f"{prefix}_values IS NULL", f"json_object('_asleep', {prefix}_seal)"),
        (f"{prefix}_kind = 'identifier'", texts),
    ]
    return f"CAST({case(sides, f'''json_object('_' || {prefix}_kind, {texts})''')} AS VARCHAR)"


def side_of(hit: Hit, selector: Selector, whole_vertex: bool) -> str:
    """What a user named: the record, the identifier, or else the vertex by its key."""
    resolution = hit.resolution
    named = f"_key = {literal(hit.key)} AND _seq = {hit.seq}"
    is_id = isinstance(selector, str) and not hit.is_by_row
    if whole_vertex or is_id:
        # Of equally trusted keys the named one is held, as the others may be parted from it.
        own_key = literal(str(selector) if is_id else hit.own_key)
        either = f"_key = {literal(hit.key)} AND _own_key IN (_key, {own_key})"
        query = _of_members(resolution, _group(resolution), either)
        query += "\nORDER BY _branch, _own_key = _key, _seq LIMIT 1"
    elif isinstance(selector, str):
        query = _of_members(resolution, _record(resolution), named)
    else:
        query = _of_members(resolution, _identifier(resolution, selector), named)
    found = resolution.engine.rows(query)
    return str(found[0][0]) if found else side_of(hit, selector, whole_vertex=True)


def vertex_sides(resolution: Resolution) -> str:
    """Each vertex's `_key` and `side`."""
    steps = {"sides": _of_members(resolution, _group(resolution), "_own_key = _key")}
    return with_steps(steps, "SELECT _key, arg_min(side, _seq) AS side FROM sides GROUP BY _key")


def decided_vertices(resolution: Resolution) -> str:
    """Each decision that is awake: `number`, `verdict`, `left_id` and `right_id`.

    `left_seq` and `right_seq` are a record of each side. One that `is_accepted` was not looked at.
    """
    fragments = resolution.records.fragments
    decisions = rules_of(fragments, resolution.vertex.name, fragments.path).decisions
    if decisions is None:
        return (
            "SELECT 0 AS number, '' AS verdict, '' AS left_id, '' AS right_id, 0 AS left_seq,"
            " 0 AS right_seq, FALSE AS is_accepted WHERE FALSE"
        )
    fits = decided.anchored(resolution.records, decisions)
    held = resolution.held_groups(fits, decisions)
    steps = {
        "members": resolution.members(),
        "groups": f"""
            SELECT _own_key AS node, _key, min(_seq) AS _seq FROM members
            WHERE _own_key IN (SELECT node FROM {held}) GROUP BY _own_key, _key""",
        "sides": resolution.with_ids(f"SELECT * FROM {held} JOIN groups USING (node)"),
    }
    query = f"""
        SELECT one.number, one.verdict, one._id AS left_id, other._id AS right_id,
          min(one._seq) AS left_seq, min(other._seq) AS right_seq,
          bool_or(who = {literal(ACCEPTED_BY)}) AS is_accepted
        FROM sides AS one JOIN sides AS other USING (number) JOIN {decisions} USING (number)
        WHERE one.side = 'left' AND other.side = 'right' GROUP BY ALL"""
    return with_steps(steps, query)


def _of_members(resolution: Resolution, side: str, condition: str) -> str:
    steps = {
        "members": resolution.members(),
        "primary_keys": resolution.records.fragments.primary_keys(),
    }
    query = f"""
        SELECT CAST({side} AS VARCHAR) AS side, _key, _seq
        FROM members LEFT JOIN primary_keys USING (_origin, _row) WHERE {condition}"""
    return with_steps(steps, query)


def _object(cells: Mapping[str, str]) -> str:
    pairs = (f"{literal(name)}, coalesce({cell}, '')" for name, cell in cells.items())
    return f"json_object({', '.join(pairs)})"


def _record(resolution: Resolution) -> str:
    """A primary key names a record only where no row gives several of this type."""
    content = _object({name: keys.unpadded(column(name)) for name in resolution.vertex.fields})
    by_key = _object({"resource": "_resource", "key": "_record_key"})
    is_named = f"_record_key IS NOT NULL AND _resource IN ({_plain_resources(resolution)})"
    return case(
        [(is_named, f"json_object('_key', {by_key})")], f"json_object('_content', {content})"
    )


def _plain_resources(resolution: Resolution) -> str:
    from onefold.mapping.plan import plan_resource

    manifest, names = resolution.records.fragments.manifest, [literal(None)]
    for name, resource in manifest.resources.items():
        slots = plan_resource(manifest, resource).slots if resource.primary_key else ()
        own = [s for s in slots if s.vertex.name == resolution.vertex.name and s.use == "write"]
        if len(own) == 1 and own[0].level.parent is None:
            names.append(literal(name))
    return ", ".join(names)


def _group(resolution: Resolution) -> str:
    """A record's key or, if a decision gave it that, the record."""
    if not resolution.records.taken_out:
        return _key(resolution)
    return case([("_unshared IS NOT NULL", _record(resolution))], _key(resolution))


def _key(resolution: Resolution) -> str:
    vertex = resolution.vertex
    if vertex.mode == "natural":
        return _object({field: column(field) for field in vertex.primary_fields})
    return """json_merge_patch(_own_key, '{"_branch": null}')"""


def _identifier(resolution: Resolution, values: Mapping[str, object]) -> str:
    """The branch that has just these fields, as the record spells it; else the record's key."""
    if any(set(branch.fields) == values.keys() for branch in resolution.vertex.branches):
        listed = resolution.records.listed
        return _object(
            {f: literal(str(v)) if f in listed else column(f) for f, v in values.items()}
        )
    return _key(resolution)
