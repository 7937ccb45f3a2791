"""The least normalisation that makes a key's values agree, as calls of the mapping's built-ins."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onefold.discovery.profiling.shapes import GUARD, SEPARATORS, filled
from onefold.discovery.profiling.views import PHONE_TAIL, ColumnView
from onefold.discovery.reading.extracts import Extract, ExtractColumn
from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import literal, union_all, with_steps
from onefold.engine.values import Value
from onefold.manifest.schema import FUNNEL_PLACEHOLDERS
from onefold.mapping.functions import compile_call
from onefold.mapping.placeholders import unless_placeholder


@dataclass(frozen=True)
class KeyCall:
    function: str
    params: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        params = ", ".join(f"{name}: {value}" for name, value in self.params.items())
        return f"{self.function}({params})" if params else self.function


@dataclass(frozen=True)
class Derived:
    """A column, and the calls that make a part of a key from it."""

    column: ExtractColumn
    calls: tuple[KeyCall, ...] = ()

    def then(self, call: KeyCall) -> Derived:
        return Derived(self.column, (*self.calls, call))

    def text(self, q: Layers) -> str:
        """The very text that ingest keys by."""
        value = Value(filled(q, self.column.sql))
        for call in self.calls:
            (value,), _ = compile_call(q, call.function, [value], call.params)
        return q.let(unless_placeholder(q.let(f"nfc({value.text})"), FUNNEL_PLACEHOLDERS))


KeyPart = dict[Extract, Derived]
"""One part of a key, in each resource that has the key."""

_CASE = KeyCall("normalized_key")
_ZEROS = KeyCall("normalized_number")
_UNGROUPED = KeyCall("regex_replace", {"pattern": SEPARATORS})
_UNGUARDED = KeyCall("remove_prefix", {"prefix": GUARD})


def least_normalised(
    engine: Engine, views: Mapping[Extract, ColumnView], may_repeat: bool = False
) -> KeyPart:
    """In a key that `may_repeat`, two spellings of a phone number in one resource are one too."""
    part = {
        extract: Derived(view.column, (_UNGUARDED,) if view.shape.is_guarded else ())
        for extract, view in views.items()
    }
    kinds = {view.kind for view in views.values()}
    if "date" in kinds:
        dates = {
            e: part[e].then(KeyCall("normalized_date", {"formats": list(view.formats)}))
            if view.formats
            else part[e]
            for e, view in views.items()
        }
        return _best(engine, [part, dates])
    if "phone" in kinds:
        spellings = list(_phone_spellings(engine, part))
        return _best(engine, spellings if may_repeat else [part, *spellings], may_repeat)
    if kinds == {"exact"}:
        return part
    if "bare" in kinds:
        part = {extract: derived.then(_UNGROUPED) for extract, derived in part.items()}
    for call in _calls_with_effect(engine, part):
        looser = {extract: derived.then(call) for extract, derived in part.items()}
        # Case tells some codes apart, but never two mailboxes.
        is_free = call == _CASE and all(view.shape.is_email for view in views.values())
        part = looser if is_free else _best(engine, [part, looser])
    return part


def _texts(part: KeyPart) -> str:
    """Each row's `text`, and a bit for its resource as `side`."""
    queries = []
    for place, (extract, derived) in enumerate(part.items()):
        q = Layers(f"SELECT * FROM {extract.table}")
        queries.append(q.query({"side": str(1 << place), "text": derived.text(q)}))
    return union_all(queries)


def _best(engine: Engine, choices: Sequence[KeyPart], may_fuse: bool = False) -> KeyPart:
    """The first that shares most values, where each value that it fuses counts against it."""

    def merit(part: KeyPart) -> int:
        holders = """
            SELECT bit_count(bit_or(side))::INT AS sides
            FROM texts WHERE text IS NOT NULL GROUP BY text"""
        score = "-count(*)" if may_fuse else "sum(sides - 1) + sum(sides)"
        steps = {"texts": _texts(part), "holders": holders}
        return int(engine.row(with_steps(steps, f"SELECT {score} FROM holders"))[0] or 0)

    return max(choices, key=merit)


def _calls_with_effect(engine: Engine, part: KeyPart) -> list[KeyCall]:
    """Those that may change a value; a scan costs less than a trial."""
    cells = union_all(
        f"SELECT ltrim({derived.column.sql}, {literal(GUARD)}) AS x FROM {extract.table}"
        for extract, derived in part.items()
    )
    effects = """
        SELECT bool_or(lower(x) <> x OR NOT is_ascii(x)),
          bool_or(x < '1' OR (contains(x, '.') AND x < ':'))
        FROM cells"""
    found = engine.row(with_steps({"cells": cells}, effects))
    return [call for call, has_effect in zip((_CASE, _ZEROS), found, strict=True) if has_effect]


def _phone_spellings(engine: Engine, part: KeyPart) -> Iterator[KeyPart]:
    """Digits alone; then with the calling code that some numbers have and their twins lack."""
    bare = KeyCall("normalized_phone")
    digits = {extract: derived.then(bare) for extract, derived in part.items()}
    yield digits
    steps = {
        "texts": _texts(digits),
        "numbers": "SELECT side, ltrim(text, '0') AS x FROM texts",
        "twins": f"""
            SELECT arg_max(x, length(x)) AS long, arg_min(x, length(x)) AS short,
              arg_max(side, length(x)) AS long_side
            FROM numbers GROUP BY right(x, {PHONE_TAIL})""",
        "codes": """
            SELECT long_side, left(long, length(long) - length(short)) AS code
            FROM twins WHERE ends_with(long, short)""",
    }
    commonest = """
        SELECT code, bit_or(long_side) FROM codes WHERE regexp_full_match(code, '[1-9][0-9]{0,3}')
        GROUP BY code ORDER BY count(*) DESC, code LIMIT 1"""
    found = engine.rows(with_steps(steps, commonest))
    for prefix, long_sides in found:
        # A last zero may be the code's own (30), or a national zero that is kept abroad (39 0).
        for code in dict.fromkeys((prefix, prefix.removesuffix("0"))):
            if len(code) <= 3:
                coded = KeyCall("normalized_phone", {"country_code": int(code)})
                yield {extract: derived.then(coded) for extract, derived in part.items()}
                # A column of numbers that have the code, but no plus, must not get it twice.
                yield {
                    extract: derived.then(bare if long_sides >> side & 1 else coded)
                    for side, (extract, derived) in enumerate(part.items())
                }
