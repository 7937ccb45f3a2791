"""Refuse a source that lacks what its resource cannot do without."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from onefold.errors import Fault, listing, nearest
from onefold.manifest import Vertex
from onefold.mapping.fields import (
    Applied,
    Constant,
    Item,
    KeyOf,
    MappedField,
    Member,
    SourceField,
    with_inputs,
)
from onefold.mapping.plan import ROOT, Plan
from onefold.mapping.slots import Slot
from onefold.mapping.survey import FileSurvey
from onefold.sources import Reader, folded


def obtainable(plan: Plan, found: Collection[MappedField]) -> set[MappedField]:
    """The fields that can have a value, given the source's own."""
    able: set[MappedField] = set()
    for field in plan.fields:
        if isinstance(field, KeyOf):
            is_able = True
        elif isinstance(field, SourceField | Member | Item):
            is_able = field in found
        elif isinstance(field, Constant):
            is_able = field.text is not None
        elif isinstance(field, Applied) and field.function != "coalesce_fields":
            is_able = able.issuperset(field.arguments)
        else:
            is_able = any(option in able for option in field.alternatives)
        if is_able:
            able.add(field)
    return able


def header_faults(
    plan: Plan, reader: Reader, seen: FileSurvey, able: set[MappedField]
) -> list[Fault]:
    """`able` are the fields that are `obtainable` from the source."""
    by_step: dict[int, list[Slot]] = defaultdict(list)
    for slot in plan.slots:
        is_bare_header = reader.has_header and reader.header and not seen.rows.get(ROOT)
        if seen.mapped(slot.level) or (slot.level == ROOT and is_bare_header):
            by_step[id(slot.written)].append(slot)
    messages = [
        _no_key(slots[0], able, reader)
        for slots in by_step.values()
        if not any(_can_be_keyed(slot, able) for slot in slots)
    ]
    messages += [
        f"no step takes the column {name!r}: {slot.vertex.name!r} has several steps, and one that "
        f"maps its key with 'from' fills nothing by name; add 'keep_fields: [{name}]' to the step "
        "that the column describes, or 'keep_fields: []' to each"
        for field, (slot, name) in plan.withheld.items()
        if field in able
    ]
    ruled = filter(None, [*plan.resource.primary_key, plan.resource.sequence])
    lacking = [name for name in ruled if plan.row_rules.fields[name] not in able]
    if lacking and seen.rows.get(ROOT):
        columns = absent(lacking, reader.header)
        messages.append(f"'primary_key' and 'sequence' need the column {columns}")
    subject = f"resource {plan.resource.name!r}"
    return [Fault(f"{subject}: {message}", reader.source.label) for message in messages]


def absent(names: Iterable[str], header: Collection[str]) -> str:
    """Name missing columns, each with the nearest that is there."""
    hints = [(name, nearest(name, header)) for name in dict.fromkeys(names)]
    text = ", ".join(_with_hint(name, hint) for name, hint in hints)
    return (
        text if all(hint for _, hint in hints) else f"{text}; there are {listing(header) or 'none'}"
    )


def _with_hint(name: str, hint: str | None) -> str:
    if hint and folded(hint) == folded(name):  # JSON has it, but not in the record itself
        return (
            f"{name!r} (it stands only at another depth; 'descend' to it, or set the connector's "
            "'records' to the key of the list of records)"
        )
    return f"{name!r} (nearest: {hint!r})" if hint else repr(name)


def _keys(vertex: Vertex) -> list[tuple[str, ...]]:
    """Each set of fields that is enough to key or find a vertex."""
    return [*vertex.primary_keys, *(identity.fields for identity in vertex.secondary_identities)]


def _can_be_keyed(slot: Slot, able: set[MappedField]) -> bool:
    has_key = any(all(slot.fields.get(name) in able for name in key) for key in _keys(slot.vertex))
    return has_key and all(guard.field in able for guard in slot.guards)


def _no_key(slot: Slot, able: set[MappedField], reader: Reader) -> str:
    keys = [name for key in _keys(slot.vertex) for name in key if slot.fields.get(name) not in able]
    fields = [*(guard.field for guard in slot.guards), *filter(None, map(slot.fields.get, keys))]
    behind = with_inputs(field for field in fields if field not in able)
    columns = [
        field.name for field in behind if isinstance(field, SourceField) and field not in able
    ]
    subject = f"nothing gives {slot.vertex.name!r} a key"
    if not columns:
        return (
            f"{subject}; name {listing(dict.fromkeys(keys))} in its step's 'from' or 'keep_fields'"
        )
    return f"{subject}: there is no column {absent(columns, reader.header)}"
