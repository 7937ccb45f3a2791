"""Find out how a resource's files write numbers and dates, and bring them into standard spelling.

A column that shows its own way is read that way. A number such as 1.250 does not, so it follows
what the other typed columns and files of its connector show.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence

import msgspec

from onefold.engine.sql import case
from onefold.engine.values import Kind
from onefold.errors import Fault
from onefold.mapping import spellings
from onefold.mapping.conversions import fails_to_convert
from onefold.mapping.fields import TypedField
from onefold.mapping.plan import Plan
from onefold.mapping.spellings import Shown
from onefold.mapping.staging import Stage
from onefold.sources import OptionNeeded, Reader, Source

_MARKS = {Shown.FIRST: ".", Shown.SECOND: ","}
_ASSUMED = {".": "assumed .", ",": "assumed ,"}

Earlier = Callable[[Source], Iterable[str]]
"""For a source, the stored `decimals` of the other files of its connector."""


class Respelling(msgspec.Struct):
    plan: Plan
    batches: Collection[Sequence[Reader]]
    earlier: Earlier
    decimals: dict[Source, list[str]] = msgspec.field(default_factory=dict)
    """The decimal marks that each file shows or was assumed to have, to be stored with it."""
    _marks: dict[int, set[str]] = msgspec.field(default_factory=dict)

    def apply_stated(self, stage: Stage) -> None:
        """Standardise the columns whose spelling the connector states."""
        options = stage.batch[0].source.options
        for typed in _typed(stage, self.plan):
            if spellings.is_stated(typed.prop.type, options):
                (way,) = spellings.candidates(typed.prop.type, options)
                stage.values[typed] = spellings.as_stated(stage.values[typed], way)
                stage.respelt.add(typed.prop.name)

    def apply_found(self, stage: Stage, plan: Plan, has_faults: bool) -> bool:
        """Standardise the other columns. Gives whether any row may be bad now."""
        options = stage.batch[0].source.options
        shown = self._learn(stage, plan)
        for typed in _typed(stage, plan):
            ways = spellings.candidates(typed.prop.type, options)
            if len(ways) < 2:
                continue
            rows, value = stage.levels[typed.level].relation, stage.values[typed]
            by_file = {
                file: self._reading(stage, typed, file, seen)
                for file, seen in shown.get(typed, {}).items()
            }
            is_in_doubt = any(
                reading != Shown.FIRST and Shown.EITHER in shown[typed][file]
                for file, reading in by_file.items()
            )
            if is_in_doubt or (has_faults and _fails(stage, typed)):
                by_file = by_file or spellings.date_orders(stage.engine, rows, value, ways)
                stage.values[typed] = spellings.by_file(value, ways, by_file)
                stage.respelt.add(typed.prop.name)
                has_faults = True
        return has_faults

    def _learn(self, stage: Stage, plan: Plan) -> dict[TypedField, dict[int, Shown]]:
        """What the numbers of each column show in each file."""
        shown: dict[TypedField, dict[int, Shown]] = {}
        self.decimals |= {reader.source: [] for reader in stage.batch}
        is_stated = stage.batch[0].source.options.decimal
        for typed in _typed(stage, plan):
            if typed.prop.type in spellings.NUMBER_TYPES and not is_stated:
                value, rows = stage.values[typed], stage.levels[typed.level].relation
                marks = case([(value.is_a(Kind.TEXT), spellings.decimal_shown(value.text))], "0")
                found = stage.engine.rows(
                    f"SELECT _file, bit_or({marks}) FROM {rows} GROUP BY _file"
                )
                shown[typed] = {file: Shown(bits or 0) for file, bits in found}
                for file, seen in shown[typed].items():
                    self._note(
                        stage.batch[file].source, [m for s, m in _MARKS.items() if s in seen]
                    )
        self._refuse_against_stored(stage)
        return shown

    def _reading(self, stage: Stage, typed: TypedField, file: int, seen: Shown) -> Shown:
        """How one file's column is read: FIRST, SECOND, or EITHER where that stays unclear."""
        own, reader = seen & (Shown.FIRST | Shown.SECOND), stage.batch[file]
        if own in _MARKS or Shown.EITHER not in seen:
            return own if own in _MARKS else Shown.FIRST
        marks = self._marks_of_connector(stage)
        is_whole = typed.prop.type in ("INT", "UINT")
        may_be_thousands = is_whole or Shown.COMMA in seen or reader.may_have_decimal_commas
        if len(marks) > 1 or (not marks and may_be_thousands):
            return Shown.EITHER
        self._note(reader.source, [_ASSUMED["," if marks == {","} else "."]])
        return Shown.SECOND if marks == {","} else Shown.FIRST

    def _marks_of_connector(self, stage: Stage) -> set[str]:
        """Files of another layout are staged once more for this, so it is asked only if need be."""
        source = stage.batch[0].source
        if id(source.options) not in self._marks:
            own = [batch for batch in self.batches if batch[0].source.options is source.options]
            for batch in own:
                if batch[0].source not in self.decimals:
                    with stage.engine.temporary():
                        (other := Stage(batch, stage.functions)).load(self.plan)
                        self._learn(other, self.plan)
            noted = (mark for batch in own for r in batch for mark in self.decimals[r.source])
            self._marks[id(source.options)] = {*noted, *self.earlier(source)} & {".", ","}
        return self._marks[id(source.options)]

    def _note(self, source: Source, marks: Iterable[str]) -> None:
        self.decimals[source] = sorted({*self.decimals[source], *marks})

    def _refuse_against_stored(self, stage: Stage) -> None:
        """A new file must not show that the numbers of a stored one were misread."""
        showing = [each.source for each in stage.batch if self.decimals[each.source]]
        stored = set(self.earlier(showing[0])) if showing else set()
        for source in showing:
            for mark, other in ((".", ","), (",", ".")):
                if mark in self.decimals[source] and _ASSUMED[other] in stored:
                    problem = (
                        f"its decimal mark is {mark!r}, and the unclear numbers of earlier files "
                        f"were read with {other!r}; set the connector's 'decimal'"
                    )
                    raise OptionNeeded([Fault(problem, source.label)])


def _typed(stage: Stage, plan: Plan) -> list[TypedField]:
    """The fields of a declared type that may hold text."""
    fields = (output for output in plan.outputs if isinstance(output, TypedField))
    return [typed for typed in fields if stage.values[typed].may_be(Kind.TEXT)]


def _fails(stage: Stage, typed: TypedField) -> bool:
    failed = fails_to_convert(stage.values[typed].text, typed.prop.type or "", None, False)
    rows = stage.levels[typed.level].relation
    return bool(stage.engine.rows(f"SELECT 1 FROM {rows} WHERE {failed} LIMIT 1"))
