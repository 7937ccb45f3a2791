"""From cells to a property's values. The followthemoney package cleans each distinct one once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any
from unicodedata import is_normalized

from onefold.entities.mapping.plan import PropertyPlan
from onefold.errors import OnefoldError, require

Column = Sequence[str | None]
Values = tuple[str, ...]

REMEMBERED = 2**17  # distinct values of one property


def sanitized(column: Column) -> Column:
    """Trimmed cells as ftm reads them: in NFC, and without invisible characters."""
    if _is_plain(" ".join(filter(None, column))):
        return column
    sanitize = require("followthemoney.util", "ftm").sanitize_text
    return [cell if not cell or _is_plain(cell) else sanitize(cell) for cell in column]


def _is_plain(text: str) -> bool:
    return text.isprintable() and is_normalized("NFC", text)


class ValueMaker(dict[Any, Values]):
    """A property's values, by its one cell or by the tuple of its cells."""

    def __init__(self, plan: PropertyPlan) -> None:
        self.plan = plan
        self.rejected: dict[Any, Values] = {}
        kind = require("followthemoney", "ftm").registry.get(plan.type)
        self._clean: Any = partial(kind.clean_text, fuzzy=plan.fuzzy, format=plan.format)
        self._is_one_cell = len(plan.columns) == 1 and not (
            plan.literals or plan.template or plan.split or plan.join is not None
        )
        if not self._is_one_cell:
            self._clean = lru_cache(REMEMBERED)(self._clean)

    def make(self, inputs: Sequence[Any]) -> list[Values]:
        if len(self) > REMEMBERED:
            self.clear()
            self.rejected.clear()
        return list(map(self.__getitem__, inputs))

    def __missing__(self, cells: Any) -> Values:
        values: dict[str, None] = {}
        rejects = []
        for text in (cells,) if cells and self._is_one_cell else self._texts(cells):
            try:
                value = self._clean(text)
            except Exception as error:  # the cleaners document no errors, and raise several
                raise OnefoldError(
                    f"cannot clean {text[:80]!r} for {self.plan.name!r} ({error}); "
                    "check the property's 'format'"
                ) from error
            if value is not None:
                values[value] = None
            elif text.strip():
                rejects.append(text)
        if rejects:
            self.rejected[cells] = tuple(rejects)
        self[cells] = made = tuple(values)
        return made

    def _texts(self, cells: Any) -> list[str]:
        plan = self.plan
        cells = cells if isinstance(cells, tuple) else (cells,)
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
