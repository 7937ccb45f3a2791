"""The records behind a few examples, and the identifiers that join them.

All the examples of one list are fetched together, so their number adds no query.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from onefold.engine.sql import case, column, union_all
from onefold.manifest import Vertex
from onefold.resolve import Fragments, Resolution, keys
from onefold.store import Part

MOST_EXAMPLES = 5
MOST_RECORDS = 10
MOST_IDENTIFIERS = 4  # of each role

Values = dict[int, dict[str, str]]
"""The text of each filled field, by `_seq`."""


@dataclass(frozen=True)
class Record:
    origin: str
    row: int
    facts: dict[str, str | None]
    """What the fold made of it, by heading."""
    values: dict[str, str]
    roles: dict[str, str] = field(default_factory=dict)
    """The role of each field that is part of a listed identifier."""


@dataclass(frozen=True)
class Identifier:
    role: str
    """`key`, `link`, `find` or `refused`."""
    value: str
    records: int


@dataclass
class Example:
    title: str
    remark: str = ""
    record_count: int = 0
    records: list[Record] = field(default_factory=list)
    identifier_count: int = 0
    identifiers: list[Identifier] = field(default_factory=list)


@dataclass(frozen=True)
class _Identity:
    """A way for records to meet: SQL for a record's value, and for the role of a shared one."""

    fields: Sequence[str]
    value: str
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
    found = fragments.engine.rows(
        f"SELECT {', '.join(['_seq', *map(column, fields)])}"
        f" FROM ({fragments.select(parts, fields)}) WHERE _seq IN (SELECT _seq FROM {picked})"
    )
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


def with_records(resolution: Resolution, examples: list[Example], members: str) -> list[Example]:
    """Fill examples from `members`: statements with their `_id` and an `_example`'s index."""
    if not examples:
        return examples
    engine, vertex = resolution.engine, resolution.vertex
    identities = list(_identities(resolution))
    carried = [f"_value{i}" for i in range(len(identities))]
    computed = (f"{each.value} AS {name}" for each, name in zip(identities, carried, strict=True))
    members = engine.table("members", f"SELECT *, {', '.join(computed)} FROM ({members})")

    roles: dict[tuple[int, str], dict[int, str]] = defaultdict(dict)
    for number, which, value, role, count, total in engine.rows(_shared(identities, members)):
        examples[number].identifiers.append(
            Identifier(role, identities[which].readable(value), count)
        )
        examples[number].identifier_count = total
        roles[which, value][number] = role

    picked = engine.table("picked", _varied(members, carried))
    values = record_values(resolution, picked)
    names = [branch.id for branch in vertex.branches] or [""]
    for number, total, seq, origin, row, branch, id, *held in engine.rows(
        "SELECT _example, _total, _seq, _name, _row, _branch,"
        f" {shown_id(vertex, '_id')}, {', '.join(carried)} FROM {picked}"
        " ORDER BY min(_seq) OVER (PARTITION BY _example, _key), _key, _seq"
    ):
        marked = {
            name: role
            for which, value in enumerate(held)
            if (role := roles[which, value].get(number))
            for name in identities[which].fields
        }
        facts = {"Vertex": id, "Branch": "find" if branch is None else names[branch]}
        examples[number].records.append(Record(origin, row, facts, values[seq], marked))
        examples[number].record_count = total
    engine.drop(members, picked)
    return examples


def _identities(resolution: Resolution) -> Iterator[_Identity]:
    vertex = resolution.vertex
    texts = {name: column(name) for name in vertex.key_fields}
    readable = partial(keys.readable_key, vertex)
    if not vertex.branches:
        yield _Identity(vertex.primary_fields, "_own_key", "'key'", readable)
    for number, branch in enumerate(vertex.branches):
        carried = resolution.records.identifiers()[number]
        carries = f"_own_key IS NOT NULL AND {carried.has_value}"
        roles = []
        if branch.link and number:
            refused = f"SELECT _value FROM {resolution.refusals} WHERE _branch = {number}"
            roles.append((f"shared._value IN ({refused})", "'refused'"))
            roles.append(("count(DISTINCT _own_key) > 1", "'link'"))
        roles.append((f"count_if(_branch = {number}) > 1", "'key'"))
        value = case([(carries, carried.key)])
        yield _Identity(branch.fields, value, case(roles), readable)
    for end in resolution.finders:
        is_used = f"bool_or(_seq IN (SELECT _seq FROM {resolution.matches(end, None)}))"
        value, role = keys.natural_key(end.match, texts), case([(is_used, "'find'")])
        yield _Identity(end.match, value, role, partial(keys.readable_values, end.match))


def _shared(identities: Sequence[_Identity], members: str) -> str:
    """The values that several of an example's records carry to some effect, commonest first."""
    found = union_all(
        f"SELECT _example, {i} AS which, _value, {identity.role} AS role, count(*) AS carriers"
        f" FROM (SELECT *, _value{i} AS _value FROM {members}) AS shared"
        " WHERE _value IS NOT NULL GROUP BY _example, _value HAVING count(*) > 1"
        for i, identity in enumerate(identities)
    )
    order = "ORDER BY carriers DESC, which, _value"
    return (
        f"SELECT *, count(*) OVER (PARTITION BY _example) FROM ({found}) WHERE role IS NOT NULL"
        f" QUALIFY row_number() OVER (PARTITION BY _example, role {order}) <= {MOST_IDENTIFIERS}"
        f" {order}"
    )


def _varied(members: str, carried: Sequence[str]) -> str:
    """A few records of each example: from all its vertices in turn, and repeats last."""
    repeats = (
        "SELECT *, count(*) OVER (PARTITION BY _example) AS _total, row_number() OVER"
        f" (PARTITION BY _example, _key, _resource, {', '.join(carried)} ORDER BY _seq) AS _repeat"
        f" FROM {members}"
    )
    turns = (
        "SELECT *, row_number() OVER (PARTITION BY _example, _key ORDER BY _repeat, _seq) AS _turn"
        f" FROM ({repeats}) WHERE _repeat <= {MOST_RECORDS}"
    )
    return (
        f"SELECT * FROM ({turns}) QUALIFY row_number()"
        f" OVER (PARTITION BY _example ORDER BY _turn, _seq, _key) <= {MOST_RECORDS}"
    )
