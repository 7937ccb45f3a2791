"""Records as nodes and values of a fixed size, so that linking never joins on text.

A value stands as 128 bits of its digest, salted anew in each process so that no input can be made
to collide. A group's `node` is the value that keys it.
"""

from __future__ import annotations

import os
from collections.abc import Sequence

from onefold.engine.sql import case, column, select, union_all, with_steps
from onefold.resolve import keys
from onefold.resolve.records import Records

_SALT = os.urandom(5).hex()


def value_column(branch: int) -> str:
    return f"value_{branch}"


def nodes(records: Records, branches: int | None = None) -> str:
    """Each record's `_seq`, `node`, `_branch` and `_own_key`, and its first `branches`' values.

    Each item of a list has a row of its own, with no `_branch`.
    """
    identifiers = records.identifiers()[:branches]
    values = {
        value_column(i): _no_value()
        if each.values
        else case([(each.has_value, _own_value(records, i))])
        for i, each in enumerate(identifiers)
    }
    own = {name: name for name in ("_seq", "_branch", "_own_key")}
    known = [(f"_branch = {i}", value_column(i)) for i in range(len(identifiers))]
    node = _digest("_own_key")
    steps = {
        "keyed": records.keyed(),
        "digested": f"SELECT {select(own | values)}\nFROM keyed WHERE _branch IS NOT NULL",
    }
    queries = [f"SELECT coalesce({case(known)}, {node}) AS node, *\nFROM digested"]
    for number, each in enumerate(identifiers):
        if each.values:
            steps[f"items_{number}"] = records.carried("keyed", list(own), [(number, each)])
            item = dict.fromkeys(values, _no_value()) | {value_column(number): _digest("_value")}
            columns = {"node": node} | own | {"_branch": "CAST(NULL AS INTEGER)"} | item
            queries.append(f"SELECT {select(columns)}\nFROM items_{number}")
    return with_steps(steps, union_all(queries))


def spelt_values(records: Records, branches: Sequence[int], picked: str) -> str:
    """Each `value` of the records whose `_seq` is `picked`, with its `_branch` and `_value`."""
    identifiers, queries = records.identifiers(), []
    steps = {
        "keyed": records.keyed(),
        "picked_records": f"SELECT * FROM keyed WHERE _seq IN (SELECT _seq FROM {picked})",
    }
    for number in branches:
        each, name = identifiers[number], f"carried_{number}"
        fields = [column(field) for field in records.vertex.branches[number].fields]
        steps[name] = records.carried("picked_records", fields, [(number, each)])
        value = _digest("_value") if _goes_by_text(records) else _own_value(records, number)
        queries.append(
            f"SELECT DISTINCT {value} AS value, _identifier AS _branch, _value FROM {name}"
        )
    return with_steps(steps, union_all(queries))


def _goes_by_text(records: Records) -> bool:
    """Whether to digest values as keys spell them. The bare fields take half the time."""
    return bool(records.listed or records.taken_out or not records.vertex.branches)


def _own_value(records: Records, number: int) -> str:
    """Over the columns of `keyed`."""
    return value_of(records, number, {field: column(field) for field in records.vertex.key_fields})


def value_of(records: Records, number: int, texts: keys.Texts) -> str:
    """The value that single texts make of an identifier's fields."""
    vertex = records.vertex
    if not vertex.identity_funnel:
        return _digest(keys.sole_key(vertex, texts)[1])
    if _goes_by_text(records):
        return _digest(keys.branch_key(vertex, vertex.branches[number], texts))
    fields = sorted(vertex.branches[number].fields)
    if not vertex.identity_funnel.include_branch_id:  # then the same fields make the same key
        number = [sorted(branch.fields) for branch in vertex.branches].index(fields)
    *others, last = (texts[field] for field in fields)
    measured = (f"strlen({text}), ':', {text}, ':'" for text in others)
    return _digest(f"'{number}:'", *measured, last)


def _digest(*pieces: str) -> str:
    return f"fingerprint(concat('{_SALT}', {', '.join(pieces)}))"


def _no_value() -> str:
    return "fingerprint(CAST(NULL AS VARCHAR))"
