"""Entities as the records that the manifest reads.

An entity's first record has the first value of each identifier. Each other value, or combination
of values, is a further record with the same id. Such records link far faster than lists.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onefold.engine.sql import all_of, any_of, case, identifier, literal, select, union_all
from onefold.entities.relation import label_of
from onefold.errors import ROUNDED_NUMBER, OnefoldError, listing
from onefold.linking.entity_keys import FURTHER, key_of
from onefold.linking.entity_table import EntityTable
from onefold.linking.manifest import descent, schema_fields
from onefold.linking.rules import NAME_KEY, REFERENTS, number_fields, property_types
from onefold.manifest import Branch
from onefold.resolve import keys

MOST_COMBINATIONS = 10_000
_NAME_KEY = r"regexp_replace(lower(properties['name'][1]), '[^\pL\pN]+', '', 'g')"


def fillable(entities: EntityTable, branches: Sequence[Branch]) -> list[Branch]:
    """The branches that can matter for these entities. The others would only cost time."""
    # Every record has the first schema field, so an id with many values never looks like junk.
    filled = {"id", schema_fields()[0], *entities.used}
    for depth, field in enumerate(schema_fields()):
        if len({descent(one.name)[depth : depth + 1] for one in entities.schemata} - {()}) > 1:
            filled.add(field)
    if "name" in entities.used:
        filled.add(NAME_KEY)
    if entities.engine.count(entities.heirs):
        filled.add(REFERENTS)
    return [branch for branch in branches if filled.issuperset(branch.required)]


def all_records(entities: EntityTable, branches: Sequence[Branch]) -> str:
    """A query for every entity, with its label and its properties."""
    labels = ((f"schema = {literal(one.name)}", label_of(one)) for one in entities.schemata)
    others = {name: f"properties[{literal(name)}]" for name in entities.properties}
    others |= {"schema": "schema", "label": case(labels, "schema")}
    return _records(entities, branches, others, "TRUE")


def linkable_records(entities: EntityTable, branches: Sequence[Branch], judged: str) -> str:
    """A query for the entities that share an identifier's value, or whose `id` is `judged`.

    No other entity can be joined, or forbid a join, so a passing graph need not hold them.
    """
    linking = [branch for branch in branches if branch.link]
    is_judged = f"id IN (SELECT {key_of('id')} FROM {judged})"
    has_identifier = any_of(
        all_of(f"{_as_given(field)} IS NOT NULL" for field in branch.required if _is_list(field))
        for branch in linking
    )
    condition = f"{has_identifier} OR id IN (SELECT id FROM {judged})"
    records = entities.engine.table("records", _records(entities, branches, {}, condition))
    values = union_all(_values(records, branch) for branch in linking)
    return f"""
        WITH carried AS ({values or "SELECT '' AS id, 0 AS value WHERE FALSE"}),
        shared AS (SELECT value FROM carried GROUP BY value HAVING count(*) > 1),
        sharing AS (SELECT id FROM carried SEMI JOIN shared USING (value))
        FROM {records} WHERE id IN (SELECT id FROM sharing) OR {is_judged}"""


def _values(records: str, branch: Branch) -> str:
    """Each `id` with a hash of each `value` of a branch that it has."""
    fields = list(map(identifier, branch.required))
    value = f"hash({literal(branch.id)}, {', '.join(map(keys.unpadded, fields))})"
    is_complete = all_of(f"{field} IS NOT NULL" for field in fields)
    return f"SELECT id, {value} AS value FROM {records} WHERE {is_complete}"


def _records(
    entities: EntityTable, branches: Sequence[Branch], others: Mapping[str, str], condition: str
) -> str:
    fields = {field: _field(entities, field) for branch in branches for field in branch.fields}
    columns = {identifier(name): sql for name, sql in {**others, **fields}.items()}
    table = entities.engine.table(
        "lists",
        f"""
        WITH chosen AS (
            FROM {entities.rows} LEFT JOIN {entities.heirs} USING (id) WHERE {condition})
        SELECT {select(columns)} FROM chosen""",
    )
    lists = [[f for f in branch.fields if _is_list(f)] for branch in branches]
    _refuse_long_lists(entities, table, [fields for fields in lists if fields])
    firsts = {identifier(f): f"{identifier(f)}[1]" for f in fields if _is_list(f)}
    first = f"SELECT id AS record, {select({name: name for name in columns} | firsts)} FROM {table}"
    shared = [field for field in fields if not _is_list(field)]
    further = (_further(table, shared, own, n) for n, own in enumerate(lists) if own)
    return "\nUNION ALL BY NAME\n".join([first, *further])


def _further(table: str, shared: Sequence[str], own: Sequence[str], branch: int) -> str:
    """A record for each combination of a branch's values, but for the first."""
    cells = {identifier(field): identifier(field) for field in shared}
    step = "1"
    for field in map(identifier, own):
        cells[field] = f"{field}[1 + combination // ({step}) % {_size([field])}]"
        step += f" * {_size([field])}"
    count = _size([identifier(field) for field in own])
    return f"""
        SELECT concat(id, '{FURTHER}{branch}.', combination) AS record, {select(cells)}
        FROM (SELECT *, unnest(range(1, {count})) AS combination FROM {table} WHERE {count} > 1)"""


def _size(lists: Sequence[str]) -> str:
    return " * ".join(f"greatest(len({one}), 1)" for one in lists)


def _refuse_long_lists(entities: EntityTable, table: str, lists: Sequence[Sequence[str]]) -> None:
    sizes = (_size([identifier(field) for field in fields]) for fields in lists)
    is_long = any_of(f"{size} > {MOST_COMBINATIONS}" for size in sizes)
    if found := entities.engine.rows(f"SELECT id FROM {table} WHERE {is_long} ORDER BY id"):
        raise OnefoldError(
            f"an entity may have {MOST_COMBINATIONS:,} values of one identifier, and these have "
            f"more: {listing(key for (key,) in found)}; give different things different ids"
        )


def _is_list(field: str) -> bool:
    return field not in ("id", NAME_KEY, *schema_fields())


def _as_given(field: str) -> str:
    return "heirs" if field == REFERENTS else f"properties[{literal(field)}]"


def _field(entities: EntityTable, name: str) -> str:
    """SQL for a field's value or values, in the spelling in which they are compared."""
    if name in schema_fields():
        depth = schema_fields().index(name)
        deep = [one.name for one in entities.schemata if len(descent(one.name)) > depth]
        return case((f"schema = {literal(one)}", literal(descent(one)[depth])) for one in deep)
    if not _is_list(name):
        return "key" if name == "id" else _NAME_KEY
    values, type = _as_given(name), property_types().get(name)
    if type == "country":
        return f"list_transform({values}, lambda x: lower(x))"
    if type == "identifier":
        is_rounded = f"regexp_full_match(x, {literal(ROUNDED_NUMBER)})"
        plain = r"upper(regexp_replace(x, '[\s\pZ.\-]', '', 'g'))"
        values = f"[{plain} FOR x IN {values} IF NOT {is_rounded}]"
        if name in number_fields():  # which rules out `000`, `TBD` and `not known`
            return f"list_filter({values}, lambda x: regexp_matches(x, '[1-9]'))"
    return values
