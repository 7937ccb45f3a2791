"""The queries that turn staged rows into fragments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import msgspec

from onefold.engine.sql import (
    NO_TEXT,
    case,
    column,
    literal,
    literals,
    select,
    union_all,
)
from onefold.engine.values import NO_VALUE, Kind, Value, first_value
from onefold.mapping.conversions import valid_json
from onefold.mapping.fields import MappedField, innermost
from onefold.mapping.pairs import Pair, Relation
from onefold.mapping.plan import Plan
from onefold.mapping.slots import Slot
from onefold.mapping.staging import Stage
from onefold.store import End, Shape


class _Rows(msgspec.Struct, frozen=True):
    """The fragments of one slot or pair."""

    own: dict[str, str]
    values: dict[str, Value]
    relation: str
    conditions: list[str]


class FragmentQueries:
    """`origins` gives each file of the batch its origin, and the rows of the files before it."""

    def __init__(
        self, stage: Stage, plan: Plan, origins: Mapping[int, int], bad_rows: str | None
    ) -> None:
        self.stage = stage
        self.plan = plan
        self.place = {"_origin": str(next(iter(origins))), "_row": "_row + 1"}
        self.placed = ""
        if len(origins) > 1:
            rows = [(file, *entry) for file, entry in enumerate(origins.items())]
            listed = stage.engine.constants("origins", rows, "_file", "_origin", "_before")
            self.place = {"_origin": "CAST(_origin AS INTEGER)", "_row": "_row - _before + 1"}
            self.placed = f" JOIN {listed} USING (_file)"
        self.is_sound = [f"_row NOT IN (SELECT _row FROM {bad_rows})"] if bad_rows else []
        widths = [stage.levels[slot.level].width for slot in plan.slots]
        self.width = max([1, *widths, *(self._pair_position(pair)[1] for pair in plan.pairs)])
        self._pair_numbers: dict[Pair, int] = {}
        counts: dict[object, int] = defaultdict(int)
        for pair in plan.pairs:
            self._pair_numbers[pair] = counts[pair.edge.key]
            counts[pair.edge.key] += 1
        steps = max([1, *counts.values(), *(slot.number + 1 for slot in plan.slots)])
        self.stride = steps * self.width

    def __iter__(self) -> Iterator[tuple[Shape, str]]:
        groups: dict[Shape, list[_Rows]] = defaultdict(list)
        for slot in self.plan.slots:
            groups[Shape(_end(slot, slot.match if slot.use == "find" else ()))].append(
                self._vertex(slot)
            )
        for pair in self.plan.pairs:
            ends = _end(pair.source, pair.source_match), _end(pair.target, pair.target_match)
            groups[Shape(*ends, pair.edge.relation, pair.on_ambiguous)].append(self._edge(pair))
        if self.plan.resource.primary_key:
            groups[Shape(End(self.plan.resource.name, "row"))].append(self._keyed_rows())
        for shape, members in groups.items():
            filled = [
                (n, v) for rows in members for n, v in rows.values.items() if v.text != NO_TEXT
            ]
            fields = tuple(dict.fromkeys(name for name, _ in filled))
            with_kinds = tuple(dict.fromkeys(n for n, value in filled if value.kind != Kind.TEXT))
            query = union_all(self._select(rows, fields, with_kinds) for rows in members)
            unclean = {name for name, value in filled if value.text not in self.stage.plain}
            plain = tuple(name for name in fields if name not in unclean)
            yield replace(shape, fields=fields, with_kinds=with_kinds, plain=plain), query

    def _select(self, rows: _Rows, fields: tuple[str, ...], with_kinds: tuple[str, ...]) -> str:
        columns = self.place | rows.own
        for name in fields:
            value = rows.values.get(name, NO_VALUE)
            columns[column(name)] = valid_json(value)
            if name in with_kinds:
                columns[column(name, "k")] = f"CAST({value.kind_sql} AS SMALLINT)"
        query = f"SELECT\n  {select(columns)}\nFROM {rows.relation}{self.placed}"
        conditions = "\n  AND ".join([*rows.conditions, *self.is_sound])
        return f"{query}\nWHERE {conditions}" if conditions else query

    def _at(self, number: int, position: str) -> str:
        place = f"{number * self.width} + {position}" if number else position
        return f"CAST({place} AS BIGINT)"

    def _slot_at(self, slot: Slot) -> str:
        return self._at(slot.number, self.stage.position(slot.level))

    def _pair_position(self, pair: Pair) -> tuple[str, int]:
        """Where an edge stands among its row's, and a number above any such place."""
        stage = self.stage
        ends = [pair.source.level, pair.target.level, *(g.field.level for g in pair.own_guards)]
        places = {level: stage.position(level) for level in innermost(ends)}
        for field in (field for found in pair.fields.values() for field in found):
            if stage.is_filled(field) and not any(field.level in end.lineage for end in ends):
                # A weight from another list, which may be empty.
                places[field.level] = f"coalesce({stage.position(field.level)}, 0)"
        position, width = "0", 1
        for level, place in places.items():
            across = stage.levels[level].width
            position = place if width == 1 else f"({position}) * {across} + {place}"
            width *= across
        return position, width

    def _keyed_rows(self) -> _Rows:
        row = self.stage.row
        return _Rows(
            {"_at": self._at(0, "0")},
            {"key": row.key, "sequence": row.sequence, "out": row.out},
            self.stage.all_rows,
            [f"{row.key.text} IS NOT NULL"],
        )

    def _vertex(self, slot: Slot) -> _Rows:
        read = [*slot.stored.values(), *(guard.field for guard in slot.guards)]
        return _Rows(
            {"_at": self._slot_at(slot)},
            {name: self.stage.values[field] for name, field in slot.stored.items()},
            self.stage.joined([slot.level], read),
            self.stage.holds(slot.guards) + self.stage.passes(slot),
        )

    def _edge(self, pair: Pair) -> _Rows:
        stage, guards, fields = self.stage, pair.guards, pair.fields
        read = [*(f for found in fields.values() for f in found), *(g.field for g in guards)]
        read += [*pair.source.filtered_by, *pair.target.filtered_by]
        conditions = stage.holds(guards) + stage.passes(pair.source) + stage.passes(pair.target)
        relation = literal(pair.edge.relation)
        if pair.relation:
            read += pair.relation.candidates
            relation = _relation(pair.relation, stage.values)
            conditions.append(_belongs(relation, pair.edge.relation, pair.relation.declared))
        own = {
            "_at": self._at(self._pair_numbers[pair], self._pair_position(pair)[0]),
            "_source_at": self._slot_at(pair.source),
            "_target_at": self._slot_at(pair.target),
            "_relation": relation,
        }
        chosen = {
            name: first_value(stage.values[f] for f in found) for name, found in fields.items()
        }
        joined = stage.joined([pair.source.level, pair.target.level], read)
        return _Rows(own, chosen, joined, conditions)


def _end(slot: Slot, match: tuple[str, ...]) -> End:
    return End(slot.vertex.name, slot.use, match)


def _relation(relation: Relation, staged: Mapping[MappedField, Value]) -> str:
    named = first_value(staged[field] for field in relation.candidates).text
    mapped = [(f"{named} = {literal(old)}", literal(new)) for old, new in relation.mapping.items()]
    unmapped = NO_TEXT if relation.mapped_only else named
    return case([(f"{named} IS NULL", literal(relation.default)), *mapped], unmapped)


def _belongs(relation: str, own: str | None, declared: tuple[str, ...]) -> str:
    """An edge without a relation takes the rows that no other declared edge does."""
    if own:
        return f"{relation} = {literal(own)}"
    return f"{relation} NOT IN ({literals(('', *declared))})"
