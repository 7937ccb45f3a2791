"""From a record's fields to its key, and from a key to its id.

A key is the text that an id is made from: the id itself for a natural key, else the JSON that is
hashed. Records are grouped by key, so each digest is computed once.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from onefold.engine.layers import Layers
from onefold.engine.sql import all_of, any_of, case, column, literal
from onefold.manifest import Branch, Vertex
from onefold.mapping.placeholders import unless_placeholder

Texts = Mapping[str, str]
"""SQL for the key text of each field."""


def key_text(layers: Layers, raw: str, placeholders: Sequence[str]) -> str:
    """Trimmed and in NFC; NULL if that leaves nothing or a placeholder."""
    composed = layers.let(f"nfc({layers.let(f'strip_marks({raw})')})")
    return layers.let(unless_placeholder(composed, placeholders))


def unpadded(raw: str) -> str:
    """Text in NFC, without white space or invisible marks at its ends."""
    return f"nfc(strip_marks({raw}))"


def is_complete(fields: Sequence[str], texts: Texts) -> str:
    return all_of(f"{texts[field]} IS NOT NULL" for field in fields)


def natural_key(fields: Sequence[str], texts: Texts) -> str:
    """One field's text, or a JSON array of several; NULL if any is empty."""
    if len(fields) == 1:
        return texts[fields[0]]
    return "'[' || " + " || ',' || ".join(f"json_quote({texts[f]})" for f in fields) + " || ']'"


def _hashed_key(fields: Sequence[str], texts: Texts, branch: str | None = None) -> str:
    """What `json.dumps(values, sort_keys=True)` gives."""
    values = {field: f"json_ascii({texts[field]})" for field in fields}
    pieces, constant = [], "{"
    for name in sorted({*fields, *(["_branch"] if branch else [])}):
        constant += f"{json.dumps(name)}: "
        if name in values:
            pieces += [literal(constant), values[name]]
            constant = ", "
        else:
            constant += f"{json.dumps(branch)}, "
    return f"concat({', '.join(pieces)}, {literal(constant.removesuffix(', ') + '}')})"


def branch_key(vertex: Vertex, branch: Branch, texts: Texts) -> str:
    """The key that a branch gives a record that completes it."""
    is_named = vertex.identity_funnel and vertex.identity_funnel.include_branch_id
    return _hashed_key(branch.fields, texts, branch.id if is_named else None)


def sole_key(vertex: Vertex, texts: Texts) -> tuple[str, str]:
    """Without a funnel: the condition that a record has a key, and that key."""
    fields = vertex.primary_fields
    if vertex.mode == "natural":
        return is_complete(fields, texts), natural_key(fields, texts)
    return any_of(is_complete([field], texts) for field in fields), _hashed_key(fields, texts)


def lone_key(vertex: Vertex, key: str, mark: str) -> str:
    """The key of a record that a decision took out of its group, and that has no other."""
    if vertex.mode == "natural":
        return f"concat({key}, '#', {mark})"
    return f"""concat('{{"_alone": "', {mark}, '"}}')"""


def id_of(vertex: Vertex, key: str) -> str:
    """The id that a key makes. A vertex with `stable_ids` may have kept an earlier one."""
    return key if vertex.mode == "natural" else f"sha256({key})"


def spelt(fields: Sequence[str]) -> str:
    """SQL for a record's values as `field=value`."""
    pairs = (f"{literal(f'{field}=')} || {column(field)}" for field in fields)
    return f"nullif(concat_ws(' ', {', '.join(pairs)}), '')"


def spelt_key(vertex: Vertex) -> str:
    branches = ((f"_branch = {i}", spelt(b.fields)) for i, b in enumerate(vertex.branches))
    return case(branches, spelt(vertex.primary_fields))


def readable_values(fields: Sequence[str], key: str) -> str:
    """A `natural_key` as `field=value`."""
    # Anything after the array is the mark of a `lone_key`.
    values = json.JSONDecoder().raw_decode(key)[0] if len(fields) > 1 else [key]
    return " ".join(f"{field}={value}" for field, value in zip(fields, values, strict=True))


def readable_key(vertex: Vertex, key: str) -> str:
    """A key as `field=value`, the way that `explain` takes it."""
    if vertex.mode == "natural":
        return readable_values(vertex.primary_fields, key)
    values = json.loads(key)
    pairs = (f"{field}={values[field]}" for field in vertex.primary_fields if field in values)
    return " ".join(pairs) or "a decision that took it out"
