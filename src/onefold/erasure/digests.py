"""The keyed digests that forgotten records are known by.

The file of erasures has each `seal` and, for those of `spellings`, their `type` and `fields`.
"""

from __future__ import annotations

from collections.abc import Sequence

from onefold.engine.sql import column, literal, with_steps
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


LOOSE = r"nullif(regexp_replace(lower(_value), '[^\pL\pN,]', '', 'g'), '')"
"""What is left of a `_value` by most ways to tidy it. Commas part the fields of a key."""


def recipes(records: Records, fields: Sequence[str]) -> str:
    """A table of each `_origin` with its `_resource`, and the `recipe` that fills some fields."""
    commit, rows = records.fragments.commit, [(-1, "", "")]
    for origin in commit.origins:
        if ways := commit.recipes.get(origin.mapping, {}).get(records.vertex.name):
            rows.append((origin.id, origin.resource, " ".join(ways.get(f, "") for f in fields)))
    return records.engine.constants("recipes", rows, "_origin", "_resource", "recipe")


def spellings(records: Records, fields: Sequence[str], rows: str) -> str:
    """Rows with a `_value` of some fields, a `_resource` and its `recipe`, with three digests.

    `exact` outlasts a rekey. `loose` outlasts a new recipe, and must count only after one:
    `unchanged` is known for as long as the resource fills the fields as it did.
    """
    named = literal(",".join(fields))
    query = f"""
        SELECT *, {_of_type(records, "exact", named, "_value")} AS exact,
          CASE WHEN {LOOSE} IS NOT NULL
            THEN {_of_type(records, "loose", named, LOOSE, "_resource")} END AS loose,
          {_of_type(records, "unchanged", named, LOOSE, "_resource", "recipe")} AS unchanged
        FROM spelt"""
    return with_steps({"spelt": rows}, query)
