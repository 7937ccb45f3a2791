"""Look over a staged batch: what each file has, and which rows are bad."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from onefold.engine.sql import NO_TEXT, case, coalesce, literals, union_all
from onefold.engine.values import NO_VALUE, Kind, Value
from onefold.errors import counted, listing
from onefold.manifest import Property, RouterStep
from onefold.mapping import spellings
from onefold.mapping.fields import Column, Field, Level, Typed
from onefold.mapping.plan import Plan
from onefold.mapping.row_faults import Failure, key_faults, nesting_faults, type_faults
from onefold.mapping.slots import Guard, spreadable
from onefold.mapping.staging import Stage


@dataclass
class FileSurvey:
    rows: dict[Level, int] = field(default_factory=dict)
    found: set[Field] = field(default_factory=set)
    """The source's own fields that it has."""


@dataclass
class Survey:
    files: list[FileSurvey]
    lists: set[Field] = field(default_factory=set)
    has_faults: bool = False


def survey(stage: Stage, plan: Plan) -> Survey:
    """Also tells the stage which fields are empty or of one kind, which makes later SQL simpler."""
    result = Survey([FileSurvey(found=set(stage.in_header)) for _ in stage.batch])
    kinds: dict[Field, int] = defaultdict(int)
    for level, fault in _faults(stage, plan).items():
        staged = stage.levels[level]
        varying = {
            f: v for f, v in stage.values.items() if f.level == level and isinstance(v.kind, str)
        }
        measures = [
            f"count({fault})",
            *(f"bool_or({probe})" for probe in staged.probes.values()),
            *(
                f"bit_or(CASE WHEN {v.text} IS NOT NULL THEN {v.kind} END)"
                for v in varying.values()
            ),
        ]
        query = (
            f"SELECT _file, count(*), {', '.join(measures)} FROM {staged.relation} GROUP BY _file"
        )
        for file, rows, faults, *answers in stage.engine.rows(query):
            reader, seen = stage.batch[file], result.files[file]
            seen.rows[level] = rows
            result.has_faults |= faults > 0
            for probed, has_value in zip(staged.probes, answers, strict=False):
                if has_value or (isinstance(probed, Column) and reader.is_blank(probed.name)):
                    seen.found.add(probed)
            for each, found in zip(varying, answers[len(staged.probes) :], strict=True):
                kinds[each] |= found or 0
    for each, found in kinds.items():
        if found.bit_count() <= 1:
            stage.values[each] = Value(stage.values[each].text, Kind(found)) if found else NO_VALUE
    keys = (key for slot in plan.slots for key in spreadable(slot) if not key.level.spreads)
    result.lists = {key for key in keys if kinds.get(key, 0) & Kind.LIST}
    return result


def bad_rows(stage: Stage, plan: Plan) -> str:
    """A table of each bad `_row`, with its `_file` and a `_fault`."""
    faults = union_all(
        f"SELECT _file, _row, {fault} AS _fault FROM {stage.levels[level].relation}"
        for level, fault in _faults(stage, plan).items()
    )
    query = f"SELECT _file, _row, min(_fault) AS _fault FROM ({faults}) WHERE _fault IS NOT NULL"
    return stage.engine.table("bad_rows", f"{query} GROUP BY _file, _row")


def respell(stage: Stage, plan: Plan, is_stated: bool) -> None:
    """Standardise typed columns: those whose spelling the connector states, or the others."""
    options = stage.batch[0].source.options
    for typed in plan.outputs:
        if isinstance(typed, Typed) and spellings.is_stated(typed.prop.type, options) == is_stated:
            rows, value = stage.levels[typed.level].relation, stage.values[typed]
            for failed, _ in type_faults(value, typed.prop):
                if is_stated or stage.engine.rows(f"SELECT 1 FROM {rows} WHERE {failed} LIMIT 1"):
                    stage.respelt.add(typed.prop.name)
                    stage.values[typed] = spellings.respelt(
                        stage.engine, rows, value, typed.prop.type, options
                    )


def unrouted(stage: Stage, plan: Plan) -> list[str]:
    """A notice for each field whose value leaves some rows without a vertex type or a relation."""
    known: dict[tuple[Field, str], set[str]] = defaultdict(set)
    for slot in plan.slots:
        if isinstance(slot.written, RouterStep):
            chooser = slot.guards[0]
            what = f"{plan.required[chooser.field]!r} names no vertex type"
            known[chooser.field, what].update(chooser.values or ())
    takes_any = {
        pair.relation.candidates for pair in plan.pairs if pair.relation and not pair.edge.relation
    }
    for relation in (pair.relation for pair in plan.pairs if pair.relation):
        if not relation.mapped_only and relation.candidates not in takes_any:
            for chosen in [f for f in relation.candidates if stage.values[f] != NO_VALUE][:1]:
                names = known[chosen, "the 'relation_field' names no declared edge"]
                names.update(relation.declared, relation.mapping, [""])
    notices = []
    for (chosen, what), values in known.items():
        text = f"coalesce({stage.values[chosen].text}, '')"
        top = stage.engine.rows(
            f"SELECT {text} AS name, sum(count(*)) OVER ()"
            f" FROM {stage.levels[chosen.level].relation}"
            f" WHERE {text} NOT IN ({literals(sorted(values))})"
            f" GROUP BY {text} ORDER BY count(*) DESC, name LIMIT 3"
        )
        if top:
            rows, examples = counted(top[0][1], "row"), listing(name for name, _ in top)
            notices.append(f"resource {plan.resource.name!r}: {what} in {rows}, such as {examples}")
    return notices


def _faults(stage: Stage, plan: Plan) -> dict[Level, str]:
    """For each level, SQL for what is wrong with a row."""
    failures: dict[Level, dict[Failure, None]] = {level: {} for level in plan.levels}

    def check(value: Field, prop: Property, is_key: bool, guards: tuple[Guard, ...]) -> None:
        staged = stage.values[value]
        found = key_faults(staged, prop) if is_key else nesting_faults(staged, prop)
        found += type_faults(staged, prop) if isinstance(value, Typed) else []
        for failed, message in found:
            applies = stage.holds(guard for guard in guards if guard.field.level == value.level)
            failures[value.level][f"{applies} AND {failed}", message] = None

    for slot in plan.slots:
        properties, keys = slot.vertex.fields, slot.vertex.key_fields
        for name, value in slot.fields.items():
            check(value, properties[name], name in keys, slot.guards)
    for pair in plan.pairs:
        for name, prop in pair.edge.fields.items():
            for value in pair.fields.get(name, ()):
                is_key = name in pair.edge.identity_fields and prop.type != "LIST"
                check(value, prop, is_key, pair.source.guards + pair.target.guards)
    return {
        level: coalesce([stage.levels[level].fault, case(found, NO_TEXT)])
        for level, found in failures.items()
    }
