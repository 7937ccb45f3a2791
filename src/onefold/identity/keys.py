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


def key_text(
    layers: Layers, raw: str, placeholders: Sequence[str], is_trimmed: bool = False
) -> str:
    """Trimmed and in NFC; NULL if that leaves nothing or a placeholder."""
    text = layers.let(f"nfc({raw})" if is_trimmed else f"nfc(strip({raw}))")
    return layers.let(unless_placeholder(text, placeholders))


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


def branch_number(vertex: Vertex, texts: Texts) -> str:
    """The place of the first complete branch, or 0 where there is no funnel; NULL if dropped."""
    fields = vertex.primary_fields
    conditions = [is_complete(branch.required, texts) for branch in vertex.branches]
    if vertex.mode == "hashed":
        conditions = [any_of(is_complete([field], texts) for field in fields)]
    return case((c, str(i)) for i, c in enumerate(conditions or [is_complete(fields, texts)]))


def record_key(vertex: Vertex, texts: Texts, number: str) -> str:
    if vertex.mode == "natural":
        return natural_key(vertex.primary_fields, texts)
    keys = [branch_key(vertex, branch, texts) for branch in vertex.branches]
    keys = keys or [_hashed_key(vertex.primary_fields, texts)]
    return case((f"{number} = {i}", key) for i, key in enumerate(keys))


def id_of(vertex: Vertex, key: str) -> str:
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
    values = json.loads(key) if len(fields) > 1 else [key]
    return " ".join(f"{field}={value}" for field, value in zip(fields, values, strict=True))


def readable_key(vertex: Vertex, key: str) -> str:
    """A key as `field=value`, the way that `explain` takes it."""
    if vertex.mode == "natural":
        return readable_values(vertex.primary_fields, key)
    values = json.loads(key)
    return " ".join(f"{f}={values[f]}" for f in vertex.primary_fields if f in values)
