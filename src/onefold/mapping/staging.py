"""A batch of sources in the engine: a table for each level, with a column for each field."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import msgspec

from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, any_of, case, with_steps
from onefold.engine.values import NO_VALUE, Kind, Value, first_value
from onefold.manifest import Call
from onefold.mapping.compiler import Compiler, has_value
from onefold.mapping.conversions import as_json
from onefold.mapping.fields import (
    Contents,
    Item,
    KeyOf,
    Level,
    MappedField,
    Member,
    Screened,
    SourceField,
    innermost,
    with_inputs,
)
from onefold.mapping.filtering import passes
from onefold.mapping.key_calls import renamed_columns, renamed_members
from onefold.mapping.plan import ROOT, Plan
from onefold.mapping.row_faults import rounding_faults
from onefold.mapping.row_rules import RowValues
from onefold.mapping.scope import applied
from onefold.mapping.slots import Guard, Slot
from onefold.mapping.user_functions import UserFunctions
from onefold.sources import Reader, Scan, load, members


class Staged(msgspec.Struct):
    """One level's rows: `_file`, `_row` within the batch, a position for each list, and fields."""

    name: str
    """Starts the name of each of its columns, so that levels can be joined."""
    relation: str = ""
    fault: str = NO_TEXT
    """Why a call failed on the row."""
    probes: dict[MappedField, str] = msgspec.field(default_factory=dict)
    """For fields that no header vouches for, whether the row has them."""
    width: int = 1
    """More than any position within one row."""
    expects_lists: bool = False
    unexpected_list: str | None = None
    """Whether a row has a list that its query did not provide for."""


class Stage:
    def __init__(self, batch: Sequence[Reader], functions: UserFunctions) -> None:
        self.batch = batch
        self.engine = batch[0].engine
        self.functions = functions
        self.levels: dict[Level, Staged] = {}
        self.values: dict[MappedField, Value] = {}
        self.in_header: set[MappedField] = set()
        self.respelt: set[str] = set()
        self.plain: set[str] = set()
        """The columns of keys in which the survey found only ASCII without padding."""
        self.all_rows = ""
        """The root level's rows, with those that are deleted or filtered."""
        self.row = RowValues()

    def load(self, plan: Plan) -> None:
        """Stage the levels of a plan that are not staged yet."""
        by_depth: dict[int, list[Level]] = defaultdict(list)
        for level in plan.levels:
            if level not in self.levels:
                self.levels[level] = Staged(self._name(plan, level))
                by_depth[len(level.lineage)].append(level)
        for _, levels in sorted(by_depth.items()):
            while levels:
                tables = (
                    self._load_items(plan, levels) if levels[0].parent else self._load_root(plan)
                )
                levels = [level for level, table in tables.items() if self._is_undone(level, table)]

    def position(self, level: Level) -> str:
        return f"_at_{self.levels[level].name}" if level.parent else "0"

    def path(self, level: Level) -> list[str]:
        """The columns that tell a level's rows apart."""
        return ["_file", "_row", *map(self.position, level.lineage[1:])]

    def is_filled(self, field: MappedField) -> bool:
        return self.values[field].text != NO_TEXT

    def is_trimmed(self, field: MappedField) -> bool:
        field = field.value if isinstance(field, Screened) else field
        return self.batch[0].trims and field in self.in_header

    def holds(self, guards: Iterable[Guard]) -> list[str]:
        """A condition for each guard."""
        return [has_value(self.values[guard.field], guard.values) for guard in guards]

    def passes(self, slot: Slot) -> list[str]:
        """A condition for each of a slot's filters."""
        values = {name: self.values[stored] for name, stored in slot.stored.items()}
        return [passes(test, values) for test in slot.filters]

    def joined(self, levels: Iterable[Level], fields: Iterable[MappedField]) -> str:
        """Each combination of rows that share their lists' items, with the fields at hand.

        A field from another list is empty where that list is.
        """
        leaves = innermost(list(levels))
        above = {level for leaf in leaves for level in leaf.lineage}
        read = {field.level for field in fields if self.is_filled(field)}
        first, *others = dict.fromkeys([*leaves, *(each for each in self.levels if each in read)])
        relation, known = self._aliased(first), set(self.path(first))
        for level in others:
            join = "JOIN" if level in above else "LEFT JOIN"
            shared = ", ".join(column for column in self.path(level) if column in known)
            relation += f"\n{join} {self._aliased(level)} USING ({shared})"
            known.update(self.path(level))
        return relation

    def _aliased(self, level: Level) -> str:
        return f"{self.levels[level].relation} AS {self.levels[level].name}_rows"

    def _name(self, plan: Plan, level: Level) -> str:
        keys = (scope.key for scope in plan.scopes if scope.level == level)
        key = next(keys, None) or ("item" if level.parent else "record")
        name = re.sub("[^a-z]", "", key.lower())[:20] or "item"
        is_taken = name == "the" or any(name == staged.name for staged in self.levels.values())
        return f"{name}{len(self.levels)}" if is_taken else name

    def _apply(self, layers: Layers, call: Call, value: Value) -> Value:
        single = applied(ROOT, call, (Item(ROOT),))
        outputs, _ = self.functions.compile(self.engine, layers, single, [value])
        return outputs[0]

    def _is_undone(self, level: Level, table: str) -> bool:
        """JSON seldom has a list where one value is expected, so that is provided for on sight."""
        staged = self.levels[level]
        if staged.unexpected_list and self.engine.count(f"{table} WHERE {staged.unexpected_list}"):
            self.engine.drop(table)
            staged.expects_lists = True
            return True
        return False

    def _load_root(self, plan: Plan) -> dict[Level, str]:
        reader, staged = self.batch[0], self.levels[ROOT]
        # A source with a header may be a stream, which cannot be read again.
        staged.expects_lists |= reader.has_header
        names = plan.columns(ROOT)
        renamed: dict[str, str] = {}
        if reader.has_header and reader.header and (calls := plan.scopes[0].key_calls):
            found = renamed_columns(reader, calls, self._apply)
            renamed = {name: found[name] for name in names if name in found}
        if reader.has_header and Contents(ROOT) in plan.fields:
            names = [*names, *reader.header]

        def query(scan: Scan) -> str:
            values = scan.values
            if reader.has_header:
                values = values | {new: values[old] for new, old in renamed.items()}
                self.in_header = {SourceField(ROOT, name) for name in values}
            record = None if reader.has_header else "_record"
            return self._query(plan, ROOT, scan.layers, values, record, {"_file": "_file"})

        table = load(self.batch, list(dict.fromkeys([*names, *renamed.values()])), query)
        rows = f"SELECT rowid AS _row, * FROM {table}"
        staged.relation = self.all_rows = f"({rows})"
        if self.row.out != NO_VALUE:
            staged.relation = f"({rows} WHERE {self.row.out.text} IS NULL)"
        return {ROOT: table}

    def _load_items(self, plan: Plan, levels: Sequence[Level]) -> dict[Level, str]:
        """Stage some levels whose parents are staged, side by side."""
        engine, queries = self.engine, [self._items_query(plan, level) for level in levels]
        cells = engine.count(self.all_rows) * len(plan.fields) if engine.lanes > 1 else 0
        tables = dict(
            zip(levels, engine.each(partial(engine.table, "items"), queries, cells), strict=True)
        )
        for level, table in tables.items():
            (last,) = engine.row(f"SELECT max({self.position(level)}) FROM {table}")
            self.levels[level].relation, self.levels[level].width = table, (last or 0) + 1
        return tables

    def _items_query(self, plan: Plan, level: Level) -> str:
        assert level.parent
        carried = self.path(level.parent)
        position = "_index"
        if self.levels[level.parent].width > 1:
            order = f"{self.position(level.parent)}, _index"
            position = f"row_number() OVER (PARTITION BY _row ORDER BY {order}) - 1"
        layers = Layers(self._items(plan, level))
        columns = members(layers, "_item", plan.columns(level), self.batch[0])
        path = {name: name for name in carried} | {self.position(level): position}
        return self._query(plan, level, layers, columns, "_item", path)

    def _items(self, plan: Plan, level: Level) -> str:
        """A row for each `_item` of a level, with its `_index` in its list."""
        assert level.parent and level.under
        holder, carried = self.values[level.under], self.path(level.parent)
        lone = f"coalesce({as_json(holder)}, 'null')"
        is_list = f"{holder.is_a(Kind.LIST)} AND {holder.text} IS NOT NULL"
        items = case([(is_list, f"json_items({holder.text})")], f"[{lone}]")
        steps = {"spread": self.engine.items(self.levels[level.parent].relation, carried, items)}
        if KeyOf(level) in plan.fields:
            kept = ", ".join([*carried, "_index"])
            steps["paired"] = f"SELECT {kept}, json_items(_item) AS _pair FROM spread"
            steps["keyed"] = (
                f"SELECT {kept}, json_text(_pair[1]) AS _key, _pair[2] AS _item FROM paired"
            )
        if isinstance(level.under, Contents) and Item(level) not in plan.fields:
            counts = "starts_with(_item, '{')"
        else:
            counts = "TRUE" if level.spreads else "_item <> 'null'"
        return with_steps(steps, f"SELECT * FROM {list(steps)[-1]} WHERE {counts}")

    def _query(
        self,
        plan: Plan,
        level: Level,
        layers: Layers,
        values: dict[str, Value],
        record: str | None,
        path: dict[str, str],
    ) -> str:
        """The query for a level's table, given the source's `values` and the record's JSON."""
        for scope in plan.scopes:
            if record and scope.level == level and scope.key_calls:
                new = renamed_members(layers, record, list(values), scope.key_calls, self._apply)
                values = {name: first_value([new[name], values[name]]) for name in values}
        keeps_keys = KeyOf(Level(level, Contents(level))) in plan.fields
        staged, table = self.levels[level], _Columns(self.levels[level].name, dict(path))
        compiler = Compiler(
            self.engine, self.functions, layers, values, record, keeps_keys, staged.expects_lists
        )

        outputs = [field for field in (*plan.outputs, *plan.withheld) if field.level == level]
        own = [
            f
            for f in plan.fields
            if f.level == level and isinstance(f, SourceField | Member | Item)
        ]
        ruled = plan.row_rules.fields.values() if level == ROOT else ()
        for each in with_inputs([*outputs, *own, *ruled]):
            compiler.add(each)
        for output in outputs:
            self.values[output] = table.value(compiler.values[output], plan.label(output))
        if level == ROOT:
            row = plan.row_rules.compile(layers, compiler.values)
            self.row = RowValues(
                table.value(row.key, "primary key"),
                table.value(row.sequence, "sequence"),
                table.value(row.out, "left out"),
                table.keep(row.fault, "unfit"),
            )
        staged.probes = {}
        for each in own:
            if record or not isinstance(each, SourceField):
                is_there = compiler.is_there.get(each)
                staged.probes[each] = table.probe(compiler.values[each], is_there, plan.label(each))
        for argument, key in plan.key_arguments.items():
            if argument.level == level:
                compiler.failures += rounding_faults(compiler.values[argument], key)
        staged.fault = table.keep(case(compiler.failures, NO_TEXT), "fault")
        lists = list(dict.fromkeys(compiler.unexpected_lists))
        staged.unexpected_list = table.keep(any_of(lists), "has list") if lists else None
        return layers.query(table.columns)


class _Columns(msgspec.Struct):
    """The columns of a level's table. Each expression is kept once."""

    prefix: str
    columns: dict[str, str]
    names: dict[str, str] = msgspec.field(default_factory=dict)

    def keep(self, sql: str, label: str) -> str:
        if sql != NO_TEXT and sql not in self.names:
            name = f"{self.prefix}_{re.sub('[^a-z0-9]+', '_', label.lower())[:30].strip('_')}"
            while name in self.columns:
                name += f"_{len(self.columns)}"
            self.names[sql], self.columns[name] = name, sql
        return self.names.get(sql, sql)

    def value(self, value: Value, label: str) -> Value:
        text = self.keep(value.text, label)
        kind = self.keep(value.kind, f"kind {label}") if isinstance(value.kind, str) else value.kind
        return Value(text, kind)

    def probe(self, value: Value, is_there: str | None, label: str) -> str:
        """Whether a row has a field."""
        if not is_there and value.text in self.names:
            return f"{self.names[value.text]} IS NOT NULL"
        return self.keep(is_there or f"{value.text} IS NOT NULL", f"has {label}")
