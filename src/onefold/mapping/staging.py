"""A batch of sources in the engine: a table for each level, with a column for each field."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, all_of, case
from onefold.engine.values import NO_VALUE, Kind, Value
from onefold.mapping.compiler import Compiler, has_value
from onefold.mapping.conversions import as_json
from onefold.mapping.fields import (
    Column,
    Contents,
    Field,
    Item,
    Level,
    Member,
    Screened,
    innermost,
    with_inputs,
)
from onefold.mapping.plan import ROOT, Plan
from onefold.mapping.row_faults import rounding_faults
from onefold.mapping.row_rules import RowValues
from onefold.mapping.slots import Guard
from onefold.mapping.user_functions import UserFunctions
from onefold.sources import Reader, Scan, load
from onefold.sources.json_records import members


@dataclass
class Staged:
    """One level's rows: `_file`, `_row` within the batch, a position for each list, and fields."""

    number: int
    relation: str = ""
    fault: str = NO_TEXT
    """Why a call failed on the row."""
    probes: dict[Field, str] = field(default_factory=dict)
    """For fields that no header vouches for, whether the row has them."""
    width: int = 1
    """More than any position within one row."""


class Stage:
    def __init__(self, batch: Sequence[Reader], functions: UserFunctions) -> None:
        self.batch = batch
        self.engine = batch[0].engine
        self.functions = functions
        self.levels: dict[Level, Staged] = {}
        self.values: dict[Field, Value] = {}
        self.in_header: set[Field] = set()
        self.respelt: set[str] = set()
        self.all_rows = ""
        """The root level's rows, with those that are deleted or filtered."""
        self.row = RowValues()

    def load(self, plan: Plan) -> None:
        """Stage the levels of a plan that are not staged yet."""
        for level in plan.levels:
            if level not in self.levels:
                self.levels[level] = Staged(len(self.levels))
                self._load_items(plan, level) if level.parent else self._load_root(plan)

    def position(self, level: Level) -> str:
        return f"_position{self.levels[level].number}" if level.parent else "0"

    def path(self, level: Level) -> list[str]:
        """The columns that tell a level's rows apart."""
        return ["_file", "_row", *map(self.position, level.lineage[1:])]

    def is_trimmed(self, field: Field) -> bool:
        field = field.value if isinstance(field, Screened) else field
        return self.batch[0].trims and field in self.in_header

    def holds(self, guards: Iterable[Guard]) -> str:
        return all_of(has_value(self.values[guard.field], guard.values) for guard in guards)

    def joined(self, levels: Iterable[Level], fields: Iterable[Field]) -> str:
        """Each combination of rows that share their lists' items, with the fields at hand."""
        read = {field.level for field in fields if self.values[field].text != NO_TEXT}
        leaves = innermost(list(levels))
        ancestors = [level for level in self.levels if level in read]
        first, *others = dict.fromkeys([*leaves, *ancestors])
        relation, known = f"{self.levels[first].relation} AS level_a", set(self.path(first))
        for place, level in enumerate(others):
            shared = ", ".join(column for column in self.path(level) if column in known)
            relation += f"\nJOIN {self.levels[level].relation} AS level_{place} USING ({shared})"
            known.update(self.path(level))
        return relation

    def _load_root(self, plan: Plan) -> None:
        reader, staged = self.batch[0], self.levels[ROOT]
        names = plan.columns(ROOT)
        if reader.has_header and Contents(ROOT) in plan.fields:
            names = list(dict.fromkeys([*names, *reader.header]))

        def query(scan: Scan) -> str:
            record = None if reader.has_header else "_record"
            if reader.has_header:
                self.in_header = {Column(ROOT, name) for name in scan.values}
            compiler = Compiler(scan.layers, scan.values, record, reader, self.functions)
            return self._query(plan, ROOT, compiler, {"_file": "_file"})

        table = load(self.batch, names, query)
        staged.relation = self.all_rows = f"(SELECT rowid AS _row, * FROM {table})"
        if self.row.out != NO_VALUE:
            staged.relation = f"{self.all_rows[:-1]} WHERE {self.row.out.text} IS NULL)"

    def _load_items(self, plan: Plan, level: Level) -> None:
        assert level.parent and level.under
        staged, parent, holder = (
            self.levels[level],
            self.levels[level.parent],
            self.values[level.under],
        )
        lone = f"coalesce({as_json(holder)}, 'null')"
        is_list = f"{holder.is_a(Kind.LIST)} AND {holder.text} IS NOT NULL"
        items = case([(is_list, f"json_items({holder.text})")], f"[{lone}]")
        carried = self.path(level.parent)
        rows = self.engine.items(parent.relation, carried, items)
        if isinstance(level.under, Contents) and Item(level) not in plan.fields:
            rows = f"SELECT * FROM ({rows}) WHERE starts_with(_item, '{{')"
        elif not level.spreads:
            rows = f"SELECT * FROM ({rows}) WHERE _item <> 'null'"
        position = "_index"
        if parent.width > 1:
            order = f"{self.position(level.parent)}, _index"
            position = f"row_number() OVER (PARTITION BY _row ORDER BY {order}) - 1"
        layers, reader = Layers(rows), self.batch[0]
        columns = members(layers, "_item", plan.columns(level), reader)
        compiler = Compiler(layers, columns, "_item", reader, self.functions)
        path = {name: name for name in carried} | {self.position(level): position}
        staged.relation = self.engine.table("items", self._query(plan, level, compiler, path))
        (last,) = self.engine.row(f"SELECT max({self.position(level)}) FROM {staged.relation}")
        staged.width = (last or 0) + 1

    def _query(self, plan: Plan, level: Level, compiler: Compiler, path: dict[str, str]) -> str:
        staged, columns = self.levels[level], dict(path)
        names: dict[str, str] = {}

        def kept(sql: str) -> str:
            if sql != NO_TEXT and sql not in names:
                names[sql] = f"l{staged.number}_{compiler.layers.let(sql)}"
                columns[names[sql]] = compiler.layers.let(sql)
            return names.get(sql, sql)

        fields = [field for field in plan.fields if field.level == level]
        outputs = [field for field in (*plan.outputs, *plan.withheld) if field.level == level]
        own = [field for field in fields if isinstance(field, Column | Member | Item)]
        ruled = plan.row_rules.fields.values() if level == ROOT else ()
        for each in with_inputs([*outputs, *own, *ruled]):
            compiler.add(each)

        def kept_value(value: Value) -> Value:
            kind = kept(value.kind) if isinstance(value.kind, str) else value.kind
            return Value(kept(value.text), kind)

        for output in outputs:
            self.values[output] = kept_value(compiler.values[output])
        if level == ROOT:
            row = plan.row_rules.compile(compiler.layers, compiler.values)
            self.row = RowValues(
                *map(kept_value, (row.key, row.sequence, row.out)), kept(row.fault)
            )
        staged.probes = {}
        for each in fields:
            is_vouched = isinstance(each, Column) and compiler.record is None
            if isinstance(each, Column | Member | Item) and not is_vouched:
                text = compiler.values[each].text
                staged.probes[each] = (
                    f"{names[text]} IS NOT NULL" if text in names else kept(f"{text} IS NOT NULL")
                )
        for argument, key in plan.key_arguments.items():
            if argument.level == level:
                compiler.failures += rounding_faults(compiler.values[argument], key)
        staged.fault = kept(case(compiler.failures, NO_TEXT))
        return compiler.layers.query(columns)
