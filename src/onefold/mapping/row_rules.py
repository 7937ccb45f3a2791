"""What a resource says of whole rows: their key and order, and which are left out."""

from __future__ import annotations

from collections.abc import Mapping

import msgspec

from onefold.engine.layers import Layers
from onefold.engine.sql import NO_TEXT, all_of, any_of, case, literal, literals
from onefold.engine.values import NO_VALUE, Value
from onefold.manifest import Property, Resource
from onefold.manifest.patterns import case_folded
from onefold.manifest.pipeline import Condition
from onefold.manifest.schema import GENERAL_PLACEHOLDERS
from onefold.mapping.fields import MappedField
from onefold.mapping.placeholders import PROGRAM_WORDS, Screen, is_like
from onefold.mapping.row_faults import Failure, key_faults
from onefold.mapping.scope import Scope

# Rows that share a placeholder for a key would replace each other.
_SCREEN = Screen(PROGRAM_WORDS, any_case=GENERAL_PLACEHOLDERS, before_calls=True)


class RowValues(msgspec.Struct, frozen=True):
    """SQL for what the rules make of a row."""

    key: Value = NO_VALUE
    sequence: Value = NO_VALUE
    out: Value = NO_VALUE
    """'deleted', 'filtered', or NULL for a row that is mapped."""
    fault: str = NO_TEXT


class RowRules(msgspec.Struct, frozen=True):
    resource: Resource
    fields: dict[str, MappedField]
    """The source's own fields that the rules read, by their written names."""

    @classmethod
    def of(cls, resource: Resource, root: Scope) -> RowRules:
        """`root` is a scope that no transform has changed."""
        needed = [*resource.primary_key, resource.sequence, *(c.field for c in resource.where)]
        fields = {name: root.needed(name) for name in needed if name}
        if resource.deleted_when:  # a first, full export seldom has this column
            fields[resource.deleted_when.field] = root.at_path(resource.deleted_when.field)
        return cls(resource, fields)

    @property
    def declared(self) -> object:
        """All that the manifest says of the rows."""
        resource = self.resource
        tests = [c and (c.field, c.test, c.texts) for c in (resource.deleted_when, *resource.where)]
        return (resource.primary_key, resource.sequence, tests)

    def compile(self, layers: Layers, values: Mapping[MappedField, Value]) -> RowValues:
        resource = self.resource
        read = {name: values[field] for name, field in self.fields.items()}
        texts = {name: layers.let(f"strip_marks({v.text})", name) for name, v in read.items()}
        reasons = []
        if deleted := resource.deleted_when:
            reasons.append((_holds(deleted, texts[deleted.field]), "'deleted'"))
        if resource.where:
            stays = all_of(_holds(each, texts[each.field]) for each in resource.where)
            reasons.append((f"NOT {stays}", "'filtered'"))
        out = layers.let(case(reasons, NO_TEXT), "out")
        if not resource.primary_key:
            return RowValues(out=Value(out))

        parts = {n: layers.let(_SCREEN.passed(texts[n]), n) for n in resource.primary_key}
        key = layers.let(_joined(list(parts.values())), "row key")
        # A row that is filtered and has no key, such as a line of totals, replaces no other.
        failures = [(f"{key} IS NULL AND {out} = 'filtered'", NO_TEXT)]
        for name, part in parts.items():
            failures += [_empty("primary_key", name, part)]
            failures += key_faults(read[name], Property(name=name))
        sequence = NO_VALUE
        if name := resource.sequence or "":
            sequence = Value(layers.let(_SCREEN.passed(texts[name]), name), read[name].kind)
            failures.append(_empty("sequence", name, sequence.text))
        return RowValues(Value(key), sequence, Value(out), case(failures, NO_TEXT))


def _joined(parts: list[str]) -> str:
    """One text, or a JSON array of several; NULL if any is."""
    if len(parts) == 1:
        return parts[0]
    return "'[' || " + " || ',' || ".join(f"json_quote({part})" for part in parts) + " || ']'"


def _empty(rule: str, name: str, text: str) -> Failure:
    return f"{text} IS NULL", literal(f"the {rule!r} field {name!r} has no value")


def _holds(condition: Condition, text: str) -> str:
    """Never NULL. An empty cell is like nothing, and in a list only if that has `""`."""
    if condition.test in ("like", "not_like"):
        fits = is_like(f"nfc({text})", case_folded(condition.texts))
        found = f"coalesce({text} <> '' AND {fits}, FALSE)"
    else:
        filled = f"coalesce({text}, '')"
        tests = [f"{filled} IN ({literals(each.strip() for each in condition.texts)})"]
        if flags := sorted({"true", "false"}.intersection(case_folded(condition.texts))):
            tests.append(f"lower({filled}) IN ({literals(flags)})")  # programs spell them freely
        found = any_of(tests)
    return f"NOT {found}" if condition.test.startswith("not_") else found
