"""The least normalisation that makes a key's values agree, as calls of the mapping's built-ins."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onefold.discovery.datasets import Column, Dataset
from onefold.discovery.views import PHONE_TAIL, View
from onefold.engine import Engine
from onefold.engine.layers import Layers
from onefold.engine.sql import union_all
from onefold.engine.values import Value
from onefold.identity.keys import key_text
from onefold.manifest.schema import FUNNEL_PLACEHOLDERS
from onefold.mapping.functions import compile_call


@dataclass(frozen=True)
class Step:
    function: str
    params: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        params = ", ".join(f"{name}: {value}" for name, value in self.params.items())
        return f"{self.function}({params})" if params else self.function


@dataclass(frozen=True)
class Derived:
    """A column, and the calls that make a part of a key from it."""

    column: Column
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> Derived:
        return Derived(self.column, (*self.steps, step))

    def text(self, q: Layers) -> str:
        """The very text that ingest keys by."""
        value = Value(self.column.sql)
        for step in self.steps:
            (value,), _ = compile_call(q, step.function, [value], step.params)
        return key_text(q, value.text, FUNNEL_PLACEHOLDERS)


Part = dict[Dataset, Derived]
"""One part of a key, in each resource that has the key."""

CASE = Step("normalized_key")
ZEROS = Step("normalized_number")


def least_normalised(engine: Engine, views: Mapping[Dataset, View]) -> Part:
    part = {dataset: Derived(view.column) for dataset, view in views.items()}
    kinds = {view.kind for view in views.values()}
    if "date" in kinds:
        dates = {
            d: part[d].then(Step("normalized_date", {"formats": list(view.formats)}))
            if view.formats
            else part[d]
            for d, view in views.items()
        }
        return _best(engine, [part, dates])
    if "phone" in kinds:
        return _best(engine, [part, *_phone_spellings(engine, part)])
    for step in _steps_with_effect(engine, part):
        looser = {dataset: derived.then(step) for dataset, derived in part.items()}
        # Case tells some codes apart, but never two mailboxes.
        is_free = step == CASE and all(view.shape.is_email for view in views.values())
        part = looser if is_free else _best(engine, [part, looser])
    return part


def _texts(part: Part) -> str:
    def query(side: int, dataset: Dataset) -> str:
        q = Layers(f"SELECT * FROM {dataset.table}")
        return q.query({"side": str(1 << side), "text": part[dataset].text(q)})

    return union_all(itertools.starmap(query, enumerate(part)))


def _best(engine: Engine, choices: Sequence[Part]) -> Part:
    """The first that shares most values, where each value that it fuses counts against it."""

    def merit(part: Part) -> int:
        (found,) = engine.row(
            "SELECT sum(sides - 1) + sum(sides) FROM (SELECT bit_count(bit_or(side))::INT AS sides"
            f" FROM ({_texts(part)}) WHERE text IS NOT NULL GROUP BY text)"
        )
        return int(found or 0)

    return max(choices, key=merit)


def _steps_with_effect(engine: Engine, part: Part) -> list[Step]:
    """Those that may change a value; a scan costs less than a trial."""
    steps, effects = [CASE, ZEROS], []
    for dataset, derived in part.items():
        x = derived.column.sql
        effects.append(
            engine.row(
                f"SELECT bool_or(lower({x}) <> {x} OR NOT is_ascii({x})),"
                f" bool_or({x} < '1' OR (contains({x}, '.') AND {x} < ':')) FROM {dataset.table}"
            )
        )
    return [step for step, *found in zip(steps, *effects, strict=True) if any(found)]


def _phone_spellings(engine: Engine, part: Part) -> Iterator[Part]:
    """Digits alone; then with the calling code that some numbers have and their twins lack."""
    bare = Step("normalized_phone")
    digits = {dataset: derived.then(bare) for dataset, derived in part.items()}
    yield digits
    twins = (
        "SELECT arg_max(x, length(x)) AS long, arg_min(x, length(x)) AS short,"
        " arg_max(side, length(x)) AS long_side"
        f" FROM (SELECT side, ltrim(text, '0') AS x FROM ({_texts(digits)}))"
        f" GROUP BY right(x, {PHONE_TAIL})"
    )
    found = engine.rows(
        "SELECT code, bit_or(long_side) FROM (SELECT long_side,"
        f" left(long, length(long) - length(short)) AS code FROM ({twins})"
        " WHERE ends_with(long, short)) WHERE regexp_full_match(code, '[1-9][0-9]{0,3}')"
        " GROUP BY code ORDER BY count(*) DESC, code LIMIT 1"
    )
    for prefix, long_sides in found:
        # A last zero may be the code's own (30), or a national zero that is kept abroad (39 0).
        for code in dict.fromkeys((prefix, prefix.removesuffix("0"))):
            if len(code) <= 3:
                coded = Step("normalized_phone", {"country_code": int(code)})
                yield {dataset: derived.then(coded) for dataset, derived in part.items()}
                # A column of numbers that have the code, but no plus, must not get it twice.
                yield {
                    dataset: derived.then(bare if long_sides >> side & 1 else coded)
                    for side, (dataset, derived) in enumerate(part.items())
                }
