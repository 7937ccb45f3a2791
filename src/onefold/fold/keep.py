"""Which value survives: each `keep` rule as an aggregate over a vertex's or an edge's fragments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from onefold.engine.layers import Layers
from onefold.engine.sql import case, column, literal, select, with_steps
from onefold.fold.types import Typing
from onefold.manifest import Property
from onefold.resolve import ordering
from onefold.store import Tier


class Folded(msgspec.Struct, frozen=True):
    """A file of vertices or edges, and what became of their records."""

    rows: Tier
    counts: dict[str, Any]
    ambiguous: str | None = None
    """An example of a lookup that was skipped."""


def folded(
    rows: str,
    group: Mapping[str, str],
    fields: Mapping[str, Property],
    typing: Typing,
    default: str,
    extra: Mapping[str, str],
) -> str:
    """A query with one row for each group.

    `group` and `extra` give columns by name: what to group by, and further aggregates. Ties go
    the way of the `default` rule, `first` or `last`.
    """
    contest = _Contest(rows, group, typing, default)
    columns = dict(contest.group)
    for name, prop in fields.items():
        if column(name) not in group:
            columns[column(name)] = contest.survivor(prop)
    return contest.query(columns | dict(extra))


def winning_records(rows: str, fields: Mapping[str, Property], typing: Typing) -> str:
    """For each vertex's `_key`, the `_seq` of the record that each property has its value from."""
    contest = _Contest(rows, {"_key": "_key"}, typing, "last")
    winners = {column(name): contest.winner(prop) for name, prop in fields.items()}
    return contest.query(contest.group | winners)


class _Contest:
    """The aggregates that choose among the values of a group."""

    def __init__(self, rows: str, group: Mapping[str, str], typing: Typing, default: str) -> None:
        self.layers = Layers(rows, prefix="typed")
        self.group = {name: self.layers.let(sql, name) for name, sql in group.items()}
        self.values = {name: self.layers.let(v.sql, name) for name, v in typing.values.items()}
        self.typing = typing
        self.default = default

    def query(self, columns: Mapping[str, str]) -> str:
        grouped = (
            f"SELECT {select(columns)}\nFROM claims\nGROUP BY {', '.join(self.group.values())}"
        )
        return with_steps({"claims": self.layers.query({"*": "*"})}, grouped)

    def survivor(self, prop: Property) -> str:
        value, rule = self.values[prop.name], self._rule(prop)
        if prop.gathers:
            return self._gathered(prop)
        if rule in ("min", "max") and prop.name not in self.typing.readings:
            return f"{rule}({value})"
        return f"best({value}, {self._merit(prop)})"

    def winner(self, prop: Property) -> str:
        record = case([(f"{self.values[prop.name]} IS NOT NULL", "_seq")])
        return f"best({record}, {self._merit(prop)})"

    def _rule(self, prop: Property) -> str:
        return (prop.keep and prop.keep.rule) or self.default

    def _merit(self, prop: Property) -> str:
        """What the winning fragment has the most of."""
        rule = self._rule(prop)
        tie_break = rule if rule in ("first", "last") else self.default
        order = "-_seq" if tie_break == "first" else "_seq"
        merits = self._merits(prop, rule)
        return f"row({', '.join([*merits, order])})" if merits else order

    def _merits(self, prop: Property, rule: str) -> list[str]:
        name, keep, value = prop.name, prop.keep, self.values[prop.name]
        if rule == "longest":
            return [f"length({column(name)})"]
        if rule == "most_frequent":
            return [self.layers.let(f"count(*) {self._among([value])}", f"{name} count")]
        if rule in ("min", "max") and name not in self.typing.readings:
            extreme = self.layers.let(f"{rule}({value}) {self._among([])}", f"{name} {rule}")
            return [f"{value} = {extreme}"]
        if rule in ("min", "max"):
            return self._in_order(name, "-" if rule == "min" else "")
        if keep and keep.latest:
            return self._in_order(keep.latest)
        if keep and keep.prefer:
            places = enumerate(keep.prefer)
            ranks = [(f"_resource = {literal(r)}", str(len(keep.prefer) - i)) for i, r in places]
            return [case(ranks, "0")]
        return []

    def _in_order(self, name: str, sign: str = "") -> list[str]:
        """Merits that rise with a field's value; a fragment without one comes last."""
        merits = ordering.merits(self.values[name], self.typing.readings.get(name, "text"))
        merits = [self.layers.let(merit, f"{name} order") for merit in merits]
        return [f"{merits[0]} IS NOT NULL", *(sign + merit for merit in merits)]

    def _gathered(self, prop: Property) -> str:
        """The distinct values, in the order of their first appearance."""
        value = self.values[prop.name]
        first = self.layers.let(f"min(_seq) {self._among([value])}", f"{prop.name} first")
        is_new = f"{value} IS NOT NULL AND _seq = {first}"
        entries = f"list(struct_pack(seq := _seq, value := {value})) FILTER (WHERE {is_new})"
        ordered = f"list_transform(list_sort({entries}), lambda entry: entry.value)"
        if self.typing.values[prop.name].is_list:
            return f"first_of_each(flatten({ordered}))"
        return ordered

    def _among(self, alike: Sequence[str]) -> str:
        return f"OVER (PARTITION BY {', '.join([*self.group.values(), *alike])})"
