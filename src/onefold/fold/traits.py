"""Count the traits of each property's values, from which its type and its order follow.

A trait is a value's kind, and for a long number `kind/whole digits/scale/fits`. Counts add up, so
an increment can tell from its own rows whether a column's type has changed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from onefold.engine import Engine
from onefold.engine.sql import case, column, with_steps
from onefold.engine.values import Kind, Value
from onefold.manifest import Edge, Vertex
from onefold.resolve import ordering
from onefold.store import Part

Traits = dict[str, dict[str, dict[str, int]]]
"""By property: the counts of its `values`, of its lists' `items`, and of its `forms`."""

EXACT_DIGITS = 15
"""A double holds any whole number of this length."""


def open_fields(owner: Vertex | Edge, parts: Iterable[Part]) -> list[str]:
    """The properties whose type follows their values. A declared type applies but to a key."""
    keys = owner.key_fields if isinstance(owner, Vertex) else ()
    with_kinds = {name for part in parts for name in part.shape.with_kinds}
    return [
        name
        for name, prop in owner.fields.items()
        if name in with_kinds and prop.type != "STRING" and (name in keys or not prop.type)
    ]


def ordered_fields(owner: Vertex | Edge) -> list[str]:
    """The properties without a type that a `keep` rule compares."""
    fields, compared = owner.fields, []
    for name, prop in fields.items():
        if prop.keep and prop.keep.latest:
            compared.append(prop.keep.latest)
        elif prop.keep and prop.keep.rule in ("min", "max"):
            compared.append(name)
    return [name for name in dict.fromkeys(compared) if not fields[name].type]


def survey(engine: Engine, rows: str, owner: Vertex | Edge, names: Collection[str]) -> Traits:
    """The traits in a query's rows, of the open fields with these `names` and the ordered ones."""
    traits: Traits = {}
    values = [Value(column(name), column(name, "k")) for name in names]
    for name, value, (kinds, count, digits) in zip(
        names, values, _outlines(engine, rows, values), strict=True
    ):
        if not count:
            continue
        is_uniform = kinds.bit_count() == 1 and kinds != Kind.DECIMAL and digits <= EXACT_DIGITS
        counts = {str(kinds): count} if is_uniform else _counted(engine, rows, _trait(value))
        traits[name] = {"values": counts}
        is_key = isinstance(owner, Vertex) and name in owner.key_fields  # whose items are text
        if kinds & Kind.LIST and not is_key:
            traits[name]["items"] = _item_traits(engine, rows, value)
    for name in ordered_fields(owner):
        traits.setdefault(name, {})["forms"] = ordering.forms(engine, rows, column(name))
    return traits


def _outlines(engine: Engine, rows: str, values: list[Value]) -> list[tuple[int, int, int]]:
    """For each column, in one pass: all its kinds, its count, and its longest whole number."""
    if not values:
        return []
    measures = ",\n  ".join(
        f"bit_or(CASE WHEN {v.text} IS NOT NULL THEN {v.kind} END), count({v.text}),"
        f" max(CASE WHEN {v.is_a(Kind.INT)} THEN strlen({v.text}) END)"
        for v in values
    )
    query = with_steps({"surveyed": rows}, f"SELECT {measures}\nFROM surveyed")
    found = [number or 0 for number in engine.row(query)]
    return list(zip(found[::3], found[1::3], found[2::3], strict=True))


def _trait(value: Value) -> str:
    text, dot = value.text, f"strpos({value.text}, '.')"
    whole = case([(f"{dot} > 0", f"{dot} - 1")], f"strlen({text})")
    scale = case([(f"{dot} > 0", f"strlen({text}) - {dot}")], "0")
    fits = case(
        [
            (f"contains({text}, 'n')", "'nothing'"),  # nan or inf
            (f"TRY_CAST({text} AS BIGINT) IS NULL", "'decimal'"),
        ],
        "'bigint'",
    )
    is_long = f"{value.is_a(Kind.INT)} AND strlen({text}) > {EXACT_DIGITS}"
    measured = f"concat({value.kind}, '/', {whole}, '/', {scale}, '/', {fits})"
    return case(
        [(f"{text} IS NULL", "NULL"), (f"{value.is_a(Kind.DECIMAL)} OR {is_long}", measured)],
        f"CAST({value.kind} AS VARCHAR)",
    )


def _item_traits(engine: Engine, rows: str, value: Value) -> dict[str, int]:
    is_list = f"{value.text} IS NOT NULL AND {value.is_a(Kind.LIST)}"
    steps = {
        "surveyed": rows,
        "lists": f"SELECT _seq, {value.text} FROM surveyed WHERE {is_list}",
        "spread": engine.items("lists", ["_seq"], f"json_items({value.text})"),
    }
    items = "SELECT json_text(_item) AS text, json_kind(_item) AS kind FROM spread"
    trait = f"coalesce({_trait(Value('text', 'kind'))}, 'empty')"
    return _counted(engine, with_steps(steps, items), trait)


def _counted(engine: Engine, rows: str, trait: str) -> dict[str, int]:
    steps = {"measured": rows, "traits": f"SELECT {trait} AS trait FROM measured"}
    query = "SELECT trait, count(*) FROM traits WHERE trait IS NOT NULL GROUP BY trait ORDER BY 1"
    return dict(engine.rows(with_steps(steps, query)))
