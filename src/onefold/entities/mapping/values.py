"""From cells to a property's values. The followthemoney package cleans each distinct one once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, compress, islice, repeat
from operator import ne
from typing import Any
from unicodedata import is_normalized

from onefold.entities.mapping.plan import PropertyPlan
from onefold.errors import OnefoldError, require

Column = Sequence[str | None]
Values = tuple[str, ...]

_BYTES_AROUND_TEXT = 120


def sanitized(column: Column) -> Column:
    """Trimmed cells as ftm reads them: in NFC, and without invisible characters."""
    if _is_plain(" ".join(filter(None, column))):
        return column
    sanitize = require("followthemoney.util", "ftm").sanitize_text
    return [cell if not cell or _is_plain(cell) else sanitize(cell) or None for cell in column]


def _is_plain(text: str) -> bool:
    return text.isprintable() and is_normalized("NFC", text)


def _rejects(texts: Iterable[str | None], values: Iterable[Values]) -> list[str]:
    pairs = zip(texts, values, strict=True)
    return [text for text, value in pairs if not value and text and text.strip()]


class _Cleaner:
    """Cleans one property's texts, and remembers the results."""

    def __init__(self, plan: PropertyPlan) -> None:
        self._plan = plan
        self._clean_text = require("followthemoney", "ftm").registry.get(plan.type).clean_text
        # Most texts stay as they are, and a set of those is quicker to ask than a dict of all.
        self._seen: set[str | None] = {None}
        self._changed: dict[str | None, str | None] = {}
        self.size = 0
        """About how many bytes it remembers."""

    def __call__(self, texts: Column) -> list[Values]:
        """What each text is cleaned to: one value, or none."""
        self._learn(list(set(texts) - self._seen))
        values: Sequence[Any] = (
            list(map(self._changed.get, texts, texts)) if self._changed else texts
        )
        if all(values):
            return list(zip(values, strict=True))
        return [() if value is None else (value,) for value in values]

    def _learn(self, texts: list[Any]) -> None:
        plan, values = self._plan, list[str | None]()
        try:
            values += map(self._clean_text, texts, repeat(plan.fuzzy), repeat(plan.format))
        except Exception as error:  # the cleaners document no errors, and raise several
            raise OnefoldError(
                f"cannot clean {texts[len(values)][:80]!r} for {plan.name!r} ({error}); "
                "check the property's 'format'"
            ) from error
        self.size += sum(map(len, texts)) + _BYTES_AROUND_TEXT * len(texts)
        self._seen.update(texts)
        self._changed.update(compress(zip(texts, values, strict=True), map(ne, texts, values)))


class ValueMaker:
    """Makes one property's values, a batch of rows at a time."""

    def __init__(self, plan: PropertyPlan) -> None:
        self._plan = plan
        self.cleaner = _Cleaner(plan)
        self._is_one_cell = len(plan.columns) == 1 and not (
            plan.literals or plan.template or plan.split or plan.join is not None
        )

    def make(self, columns: Sequence[Column], ids: Column) -> tuple[list[Values], list[str]]:
        """Each row's values, and the texts that were rejected in the rows that have an id."""
        if self._is_one_cell:
            values = self.cleaner(columns[0])
            if all(values):
                return values, []
            return values, _rejects(compress(columns[0], ids), compress(values, ids))
        rows = list(zip(*columns, strict=True)) if columns else [()] * len(ids)
        texts = {row: self._texts(row) for row in dict.fromkeys(rows)}
        cleaned = iter(self.cleaner(list(chain.from_iterable(texts.values()))))
        made, rejects = {}, {}
        for row, held in texts.items():
            values = list(islice(cleaned, len(held)))
            made[row] = tuple(dict.fromkeys(chain.from_iterable(values)))
            rejects[row] = [] if all(values) else _rejects(held, values)
        rejected = chain.from_iterable(map(rejects.__getitem__, compress(rows, ids)))
        return list(map(made.__getitem__, rows)), list(rejected)

    def _texts(self, cells: Column) -> list[str]:
        plan = self._plan
        if plan.template:
            pairs = zip(plan.template, (*cells, None), strict=True)
            texts = ["".join(filter(None, chain(*pairs))).strip()]
        else:
            texts = [*plan.literals, *filter(None, cells)]
        if plan.join is not None:
            texts = [plan.join.join(texts)]
        if plan.split:
            texts = [piece for text in texts for piece in text.split(plan.split)]
        return texts
