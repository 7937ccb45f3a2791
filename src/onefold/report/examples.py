"""The records behind a few examples, and the identifiers that join them.

All the examples of one list are fetched together, so their number adds no query.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from onefold.engine.sql import case, column, select, union_all, with_steps
from onefold.manifest import Vertex
from onefold.resolve import Fragments, Resolution, keys
from onefold.store import Part

MOST_EXAMPLES = 5
MOST_RECORDS = 10
MOST_IDENTIFIERS = 4  # of each role

Values = dict[int, dict[str, str]]
"""The text of each filled field, by `_seq`."""


@dataclass(frozen=True)
class ShownRecord:
    origin: str
    row: int
    facts: dict[str, str | None]
    """What the fold made of it, by heading."""
    values: dict[str, str]
    roles: dict[str, str] = field(default_factory=dict)
    """The role of each field that is part of a listed identifier."""


@dataclass(frozen=True)
class SharedValue:
    role: str
    """`key`, `link`, `find` or `refused`."""
    value: str
    records: int


@dataclass
class Exhibit:
    title: str
    remark: str = ""
    record_count: int = 0
    records: list[ShownRecord] = field(default_factory=list)
    identifier_count: int = 0
    identifiers: list[SharedValue] = field(default_factory=list)


@dataclass(frozen=True)
class _Identity:
    """A way for records to meet: SQL for a record's values, and for the role of a shared one."""

    fields: Sequence[str]
    values: str
    role: str
    readable: Callable[[str], str]


def shown_id(vertex: Vertex, id: str) -> str:
    """SQL for an id, with a digest cut to a prefix that `explain` takes."""
    return id if vertex.mode == "natural" else f"left({id}, 12)"


def values_of(
    fragments: Fragments, parts: Sequence[Part], fields: Iterable[str], picked: str
) -> Values:
    """The filled fields, as they were stored, of the few fragments whose `_seq` is in `picked`."""
    fields = list(fields)
    query = f"""
        SELECT {", ".join(["_seq", *map(column, fields)])}
        FROM stored SEMI JOIN {picked} USING (_seq)"""
    found = fragments.engine.rows(with_steps({"stored": fragments.select(parts, fields)}, query))
    return {
        seq: {name: text for name, text in zip(fields, texts, strict=True) if text is not None}
        for seq, *texts in found
    }


def record_values(resolution: Resolution, picked: str) -> Values:
    """`values_of` a type's records, with the key fields first."""
    fields = dict.fromkeys([*resolution.vertex.key_fields, *resolution.vertex.fields])
    return values_of(
        resolution.records.fragments, resolution.records.parts("write", "find"), fields, picked
    )


def with_records(resolution: Resolution, examples: list[Exhibit], members: str) -> list[Exhibit]:
    """Fill examples from `members`: statements with their `_id` and an `_example`'s index."""
    if not examples:
        return examples
    engine, vertex = resolution.engine, resolution.vertex
    identities = list(_identities(resolution))
    carried = {f"_carried_{i}": each.values for i, each in enumerate(identities)}
    query = with_steps({"chosen": members}, f"SELECT *, {select(carried)} FROM chosen")
    members = engine.table("members", query)

    roles: dict[tuple[int, str], dict[int, str]] = defaultdict(dict)
    for number, which, value, role, count, total in engine.rows(_shared(identities, members)):
        examples[number].identifiers.append(
            SharedValue(role, identities[which].readable(value), count)
        )
        examples[number].identifier_count = total
        roles[which, value][number] = role

    picked = engine.table("picked", _varied(members, list(carried)))
    values = record_values(resolution, picked)
    names = [branch.id for branch in vertex.branches] or [""]
    query = f"""
        SELECT _example, _total, _seq, _name, _row, _branch, {shown_id(vertex, "_id")},
          {", ".join(carried)}
        FROM {picked} ORDER BY min(_seq) OVER (PARTITION BY _example, _key), _key, _seq"""
    for number, total, seq, origin, row, branch, id, *held in engine.rows(query):
        marked = {
            name: role
            for which, its_values in enumerate(held)
            for value in its_values or ()
            if (role := roles[which, value].get(number))
            for name in identities[which].fields
        }
        facts = {"Vertex": id, "Branch": "find" if branch is None else names[branch]}
        examples[number].records.append(ShownRecord(origin, row, facts, values[seq], marked))
        examples[number].record_count = total
    engine.drop(members, picked)
    return examples


def _identities(resolution: Resolution) -> Iterator[_Identity]:
    vertex = resolution.vertex
    texts = {name: column(name) for name in vertex.key_fields}
    readable = partial(keys.readable_key, vertex)
    if not vertex.branches:
        yield _Identity(vertex.primary_fields, "[_own_key]", "'key'", readable)
    for number, branch in enumerate(vertex.branches):
        carried = resolution.records.identifiers()[number]
        roles = []
        if branch.link and (number or carried.values):
            refused = f"SELECT _value FROM {resolution.refusals} WHERE _branch = {number}"
            roles.append((f"shared._value IN ({refused})", "'refused'"))
            roles.append(("count(DISTINCT _own_key) > 1", "'link'"))
        roles.append((f"count_if(_branch = {number} AND _own_key = _value) > 1", "'key'"))
        values = case([("_own_key IS NOT NULL", carried.values or f"[{carried.value}]")])
        yield _Identity(branch.fields, values, case(roles), readable)
    for end in resolution.finders:
        is_used = f"bool_or(_seq IN (SELECT _seq FROM {resolution.matches(end, None)}))"
        value, role = keys.natural_key(end.match, texts), case([(is_used, "'find'")])
        yield _Identity(end.match, f"[{value}]", role, partial(keys.readable_values, end.match))


def _shared(identities: Sequence[_Identity], members: str) -> str:
    """The values that several of an example's records carry to some effect, commonest first."""
    steps, found = {}, []
    for i, identity in enumerate(identities):
        steps[f"carried_{i}"] = f"SELECT *, unnest(_carried_{i}) AS _value FROM {members}"
        found.append(
            f"SELECT _example, {i} AS which, _value, {identity.role} AS role, count(*) AS carriers"
            f"\nFROM carried_{i} AS shared WHERE _value IS NOT NULL"
            "\nGROUP BY _example, _value HAVING count(*) > 1"
        )
    order = "ORDER BY carriers DESC, which, _value"
    query = f"""
        SELECT *, count(*) OVER (PARTITION BY _example) FROM repeated WHERE role IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY _example, role {order}) <= {MOST_IDENTIFIERS}
        {order}"""
    return with_steps(steps | {"repeated": union_all(found)}, query)


def _varied(members: str, carried: Sequence[str]) -> str:
    """A few records of each example: from all its vertices in turn, and repeats last."""
    alike = ", ".join(["_example", "_key", "_resource", *carried])
    steps = {
        "repeats": f"""
            SELECT *, count(*) OVER (PARTITION BY _example) AS _total,
              row_number() OVER (PARTITION BY {alike} ORDER BY _seq) AS _repeat
            FROM {members}""",
        "turns": f"""
            SELECT *,
              row_number() OVER (PARTITION BY _example, _key ORDER BY _repeat, _seq) AS _turn
            FROM repeats WHERE _repeat <= {MOST_RECORDS}""",
    }
    place = "row_number() OVER (PARTITION BY _example ORDER BY _turn, _seq, _key)"
    return with_steps(steps, f"SELECT * FROM turns QUALIFY {place} <= {MOST_RECORDS}")
