"""Look over a staged batch: what each file has, and which rows are bad."""

from __future__ import annotations

from collections import Counter, defaultdict

import msgspec

from onefold.engine.sql import (
    NO_TEXT,
    all_of,
    case,
    coalesce,
    literals,
    select,
    union_all,
    with_steps,
)
from onefold.engine.values import NO_VALUE, Kind, Value
from onefold.errors import counted, listing
from onefold.manifest import Property, RouterStep
from onefold.mapping.fields import Level, MappedField, Member, SourceField, TypedField
from onefold.mapping.plan import ROOT, Plan
from onefold.mapping.row_faults import (
    Failure,
    assigned_faults,
    combination_faults,
    key_faults,
    nesting_faults,
    type_faults,
)
from onefold.mapping.slots import Guard, spreadable
from onefold.mapping.staging import Stage


class FileSurvey(msgspec.Struct):
    rows: dict[Level, int] = msgspec.field(default_factory=dict)
    found: set[MappedField] = msgspec.field(default_factory=set)
    """The source's own fields that it has."""
    filtered: int = 0
    deleted: int = 0

    def mapped(self, level: Level) -> int:
        """How many rows of a level go through the pipeline."""
        return self.rows.get(level, 0) - (self.filtered + self.deleted if level == ROOT else 0)


class Survey(msgspec.Struct):
    files: list[FileSurvey]
    lists: set[MappedField] = msgspec.field(default_factory=set)
    has_faults: bool = False


def survey(stage: Stage, plan: Plan) -> Survey:
    """Also tells the stage which fields are empty or of one kind, which makes later SQL simpler."""
    result = Survey([FileSurvey(found=set(stage.in_header)) for _ in stage.batch])
    kinds: dict[MappedField, int] = defaultdict(int)
    for level, fault in _faults(stage, plan).items():
        _survey_level(stage, level, fault, _plain_tests(stage, plan, level), result, kinds)
    paths = [each for each in plan.fields if isinstance(each, Member)]
    for reader, seen in zip(stage.batch, result.files, strict=True):
        # Nothing says that a path is wrong where what holds it may be null.
        seen.found.update(
            p for p in paths if isinstance(p.of, SourceField) and reader.is_blank(p.of.name)
        )
    for each, found in kinds.items():
        if found.bit_count() <= 1:
            stage.values[each] = Value(stage.values[each].text, Kind(found)) if found else NO_VALUE
    keys = (key for slot in plan.slots for key in spreadable(slot).values())
    result.lists = {key for key in keys if kinds.get(key, 0) & Kind.LIST and not key.level.spreads}
    return result


def _plain_tests(stage: Stage, plan: Plan, level: Level) -> dict[str, str]:
    """For each column that holds a key, the condition that a value needs no cleaning."""
    tests = {}
    for slot in plan.slots:
        for name, key in slot.stored.items():
            if name in slot.vertex.key_fields and key.level == level and stage.is_filled(key):
                text = stage.values[key].text
                tests[text] = f"strlen({text}) = length({text})"
                if not stage.is_trimmed(key):
                    tests[text] += f" AND strip({text}) = {text}"
    return tests


def _survey_level(
    stage: Stage,
    level: Level,
    fault: str,
    plain_tests: dict[str, str],
    result: Survey,
    kinds: dict[MappedField, int],
) -> None:
    """Add what one pass over a level finds to `result`, and each field's kinds to `kinds`."""
    probes = {f"has_{n}": probed for n, probed in enumerate(stage.levels[level].probes, 1)}
    varying = {
        f"kinds_{n}": each
        for n, (each, value) in enumerate(stage.values.items(), 1)
        if each.level == level and isinstance(value.kind, str)
    }
    measures = {"_file": "_file", "all_rows": "count(*)", "bad_rows": f"count({fault})"}
    if level == ROOT and stage.row.out != NO_VALUE:
        for why in ("filtered", "deleted"):
            measures[why] = f"count(CASE WHEN {stage.row.out.text} = '{why}' THEN 1 END)"
    for name, probed in probes.items():
        measures[name] = f"bool_or({stage.levels[level].probes[probed]})"
    for name, each in varying.items():
        value = stage.values[each]
        measures[name] = f"bit_or(CASE WHEN {value.text} IS NOT NULL THEN {value.kind} END)"
    unclean = {f"unclean_{n}": text for n, text in enumerate(plain_tests, 1)}
    for name, text in unclean.items():
        measures[name] = f"bool_or(NOT ({plain_tests[text]}))"
    stage.plain.update(plain_tests)
    query = f"SELECT\n  {select(measures)}\nFROM {_checked_rows(stage, level)}\nGROUP BY _file"
    for row in stage.engine.rows(query):
        found = dict(zip(measures, row, strict=True))
        reader, seen = stage.batch[found["_file"]], result.files[found["_file"]]
        seen.rows[level] = found["all_rows"]
        seen.filtered += found.get("filtered", 0)
        seen.deleted += found.get("deleted", 0)
        result.has_faults |= found["bad_rows"] > 0
        stage.plain -= {text for name, text in unclean.items() if found[name]}
        for name, probed in probes.items():
            if found[name] or (isinstance(probed, SourceField) and reader.is_blank(probed.name)):
                seen.found.add(probed)
        for name, each in varying.items():
            kinds[each] |= found[name] or 0


def bad_rows(stage: Stage, plan: Plan) -> str:
    """A table of each bad `_row`, with its `_file` and a `_fault`."""
    faults = union_all(
        f"SELECT _file, _row, {fault} AS _fault FROM {_checked_rows(stage, level)}"
        for level, fault in _faults(stage, plan).items()
    )
    first_of_each = """
        SELECT _file, _row, min(_fault) AS _fault
        FROM faults
        WHERE _fault IS NOT NULL
        GROUP BY _file, _row"""
    return stage.engine.table("bad_rows", with_steps({"faults": faults}, first_of_each))


def unrouted(stage: Stage, plan: Plan) -> list[str]:
    """A notice for each field whose value leaves some rows without a vertex type or a relation."""
    known: dict[tuple[MappedField, str], set[str]] = defaultdict(set)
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
                names = known[chosen, "the record's relation names no declared edge"]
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


def filtered_vertices(stage: Stage, plan: Plan) -> list[str]:
    """A notice for each type whose `filters` leave records out."""
    counts: Counter[str] = Counter()
    for slot in (slot for slot in plan.slots if slot.filters):
        rows = stage.joined([slot.level], [*slot.filtered_by, *(g.field for g in slot.guards)])
        fails = all_of([*stage.holds(slot.guards), f"NOT {all_of(stage.passes(slot))}"])
        counts[slot.vertex.name] += stage.engine.count(f"{rows} WHERE {fails}")
    return [
        f"resource {plan.resource.name!r}: the filters of {name!r} leave out {counted(n, 'record')}"
        for name, n in counts.items()
        if n
    ]


def _checked_rows(stage: Stage, level: Level) -> str:
    return stage.all_rows if level == ROOT else stage.levels[level].relation


def _faults(stage: Stage, plan: Plan) -> dict[Level, str]:
    """For each level, SQL for what is wrong with a row."""
    failures: dict[Level, dict[Failure, None]] = {level: {} for level in plan.levels}

    def note(level: Level, found: list[Failure], guards: tuple[Guard, ...]) -> None:
        applies = stage.holds(guard for guard in guards if guard.field.level == level)
        for failed, message in found:
            failures[level][all_of([*applies, failed]), message] = None

    def unfit(value: MappedField, prop: Property, is_key: bool, takes_list: bool) -> list[Failure]:
        staged = stage.values[value]
        found = key_faults(staged, prop, takes_list) if is_key else nesting_faults(staged, prop)
        return found + (type_faults(staged, prop) if isinstance(value, TypedField) else [])

    for slot in plan.slots:
        properties, keys = slot.vertex.fields, slot.vertex.key_fields
        lists = slot.vertex.list_fields if slot.use == "write" else ()
        for name, value in slot.stored.items():
            found = unfit(value, properties[name], name in keys, name in lists)
            if slot.vertex.assigned and name in slot.vertex.identity:
                found += assigned_faults(stage.values[value], properties[name])
            note(value.level, found, slot.guards)
        for branch in slot.vertex.branches if lists else ():
            values = [stage.values[slot.stored[n]] for n in branch.fields if n in slot.stored]
            note(slot.level, combination_faults(branch.id, values), slot.guards)
    for pair in plan.pairs:
        for name, prop in pair.edge.fields.items():
            for value in pair.fields.get(name, ()):
                is_key = name in pair.edge.identity_fields and prop.type != "LIST"
                note(value.level, unfit(value, prop, is_key, False), pair.guards)
    faults = {
        level: coalesce([stage.levels[level].fault, case(found, NO_TEXT)])
        for level, found in failures.items()
    }
    if stage.row.out != NO_VALUE:
        faults[ROOT] = case([(f"{stage.row.out.text} IS NULL", faults[ROOT])])
    return faults | {ROOT: coalesce([stage.row.fault, faults[ROOT]])}
