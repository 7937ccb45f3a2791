"""The keyed digests that forgotten records are known by.

The file of erasures has each `seal` with its `type` and, for those of `spellings`, their `fields`.
In place of a seal, some rows have one of the `ways` in which those fields were spelt at an erasure.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from itertools import product

from onefold.engine.sql import column, literal
from onefold.mapping.fields import digest
from onefold.resolve import Records, keys
from onefold.store.seals import sealed


def _of_type(records: Records, kind: str, *texts: str) -> str:
    return sealed(records.fragments.commit, kind, literal(records.vertex.name), *texts)


def of_content(records: Records) -> str:
    """Of all that a record says. An empty field does not count."""
    said = (
        f"{literal(f'{name}=')} || nullif({keys.unpadded(column(name))}, '')"
        for name in sorted(records.vertex.fields)
    )
    return _of_type(records, "content", f"concat_ws(chr(31), {', '.join(said)})")


def of_identifier(records: Records) -> str:
    """Of a `_value`, as a key spells it."""
    return _of_type(records, "identifier", "_value")


def of_primary_key(records: Records) -> str:
    return _of_type(records, "record", "_resource", "_record_key")


LOOSE = r"regexp_replace(lower(_value), '[^\pL\pN,]', '', 'g')"
"""What is left of a `_value` by most ways to tidy it. Commas part the fields of a key."""


def _recipes(records: Records, fields: Sequence[str]) -> list[tuple[int, str, str]]:
    commit, rows = records.fragments.commit, []
    for origin in commit.origins:
        if filled := commit.recipes.get(origin.mapping, {}).get(records.vertex.name):
            rows.append((origin.id, origin.resource, " ".join(filled.get(f, "") for f in fields)))
    return rows


def recipes(records: Records, fields: Sequence[str]) -> str:
    """A table of each `_origin` with its `_resource`, and the `recipe` that fills some fields."""
    rows = [(-1, "", ""), *_recipes(records, fields)]
    return records.engine.constants("recipes", rows, "_origin", "_resource", "recipe")


def ways(records: Records, fields: Sequence[str]) -> set[str]:
    """How some fields are spelt: for each resource, its recipe and the key that they make."""
    vertex, texts = records.vertex, {field: column(field) for field in fields}
    made = [keys.branch_key(vertex, b, texts) for b in vertex.branches if b.fields == tuple(fields)]
    if not vertex.branches and vertex.primary_fields == tuple(fields):
        made = [keys.sole_key(vertex, texts)[1]]
    key = digest(made) if made else ""
    return {json.dumps([key, *way]) for _, *way in _recipes(records, fields)}


def changes_since(earlier: Collection[str], today: Collection[str]) -> tuple[bool, bool]:
    """Whether the `exact` and the `loose` digests can know a record that no other digest does.

    They cannot while the fields make the same key, and each resource has the same recipe.
    """
    was, now = ([json.loads(way) for way in each] for each in (earlier, today))
    if not was:
        return True, True
    pairs = list(product(was, now))
    is_other_key = any(not new[0] or old[0] != new[0] for old, new in pairs)
    is_other_recipe = any(old[1] == new[1] and old[2] != new[2] for old, new in pairs)
    return is_other_key, is_other_recipe


def spellings(records: Records, fields: Sequence[str]) -> dict[str, str]:
    """Three digests of a `_value` of some fields, with a `_resource` and its `recipe`.

    `exact` outlasts a rekey. `loose` outlasts a new recipe, and must count only after one:
    `unchanged` is known for as long as the resource fills the fields as it did.
    """
    named = literal(",".join(fields))
    loose = _of_type(records, "loose", named, LOOSE, "_resource")
    return {
        "exact": _of_type(records, "exact", named, "_value"),
        "loose": f"CASE WHEN {LOOSE} <> '' THEN {loose} END",
        "unchanged": _of_type(records, "unchanged", named, LOOSE, "_resource", "recipe"),
    }
