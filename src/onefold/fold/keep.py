"""Which value survives: each `keep` rule as an aggregate over a vertex's or an edge's fragments."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from onefold.engine.layers import Layers
from onefold.engine.sql import case, column, literal, select
from onefold.fold.types import Typed
from onefold.manifest import Property


def folded(
    rows: str,
    group: Mapping[str, str],
    fields: Mapping[str, Property],
    values: Mapping[str, Typed],
    default: str,
    extra: Mapping[str, str],
) -> str:
    """A query with one row for each group.

    `group` and `extra` give columns by name: what to group by, and further aggregates. Ties go
    the way of the `default` rule, `first` or `last`.
    """
    layers = Layers(rows, prefix="y")
    columns = {name: layers.let(sql) for name, sql in group.items()}
    keys = list(columns.values())
    named = {name: layers.let(value.sql, name) for name, value in values.items()}
    for name, prop in fields.items():
        if prop.gathers and column(name) not in group:
            columns[column(name)] = _gathered(named[name], values[name], layers, keys)
        elif column(name) not in group:
            columns[column(name)] = _winner(prop, named, default, layers, keys)
    rows = layers.query({"*": "*"})
    return f"SELECT {select(columns | dict(extra))}\nFROM ({rows})\nGROUP BY {', '.join(keys)}"


def kept_types(
    fields: Mapping[str, Property], values: Mapping[str, Typed], grouped: Collection[str] = ()
) -> dict[str, str]:
    """The type of each property once it is folded."""
    return {
        name: value.type
        + "[]" * (fields[name].gathers and not value.is_list and name not in grouped)
        for name, value in values.items()
    }


def _winner(
    prop: Property, named: Mapping[str, str], default: str, layers: Layers, keys: Sequence[str]
) -> str:
    value, keep = named[prop.name], prop.keep
    rule = (keep and keep.rule) or default
    if rule in ("min", "max"):
        return f"{rule}({value})"
    merits = []
    if rule == "longest":
        merits = [f"length({column(prop.name)})"]
    elif rule == "most_frequent":
        merits = [layers.let(f"count(*) OVER (PARTITION BY {', '.join([*keys, value])})")]
    elif keep and keep.latest:
        merits = [f"{named[keep.latest]} IS NOT NULL", named[keep.latest]]
    elif keep and keep.prefer:
        places = enumerate(reversed(keep.prefer), 1)
        merits = [case(reversed([(f"_resource = {literal(r)}", str(i)) for i, r in places]), "0")]
    order = "-_seq" if (rule if rule in ("first", "last") else default) == "first" else "_seq"
    return f"best({value}, {f'''row({', '.join([*merits, order])})''' if merits else order})"


def _gathered(value: str, typed: Typed, layers: Layers, keys: Sequence[str]) -> str:
    """The distinct values, in the order of their first appearance."""
    first = layers.let(f"min(_seq) OVER (PARTITION BY {', '.join([*keys, value])})")
    is_new = f"{value} IS NOT NULL AND _seq = {first}"
    entries = f"list(struct_pack(seq := _seq, value := {value})) FILTER (WHERE {is_new})"
    ordered = f"list_transform(list_sort({entries}), lambda entry: entry.value)"
    return f"first_of_each(flatten({ordered}))" if typed.is_list else ordered
