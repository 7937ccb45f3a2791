"""From a row's cells to a property's values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, compress, islice, repeat

from onefold.entities.mapping.cleaning import Cells, Cleaner, Values
from onefold.entities.mapping.plan import PropertyPlan


class ValueMaker:
    """Makes one property's values, a batch of rows at a time."""

    def __init__(self, plan: PropertyPlan) -> None:
        self._plan = plan
        self.cleaner = Cleaner(plan)

    def make(self, columns: Sequence[Cells], ids: Cells) -> tuple[list[Values], list[str]]:
        """Each row's values, and the texts that were rejected in the rows that have an id."""
        columns = self._collected(columns, len(ids))
        if len(columns) == 1 and not self._plan.split:
            values = self.cleaner(columns[0])
            if all(values):
                return values, []
            return values, _rejects(compress(columns[0], ids), compress(values, ids))
        rows = list(zip(*columns, strict=True)) if columns else [()] * len(ids)
        texts = {row: self._pieces(row) for row in dict.fromkeys(rows)}
        cleaned = iter(self.cleaner(list(chain.from_iterable(texts.values()))))
        made, rejects = {}, {}
        for row, pieces in texts.items():
            values = list(islice(cleaned, len(pieces)))
            made[row] = tuple(dict.fromkeys(chain.from_iterable(values)))
            rejects[row] = [] if all(values) else _rejects(pieces, values)
        rejected = chain.from_iterable(map(rejects.__getitem__, compress(rows, ids)))
        return list(map(made.__getitem__, rows)), list(rejected)

    def _collected(self, columns: Sequence[Cells], count: int) -> Sequence[Cells]:
        """The texts of each row, in columns, after `template` and `join`."""
        plan = self._plan
        if plan.template:
            parts = [[plan.template[0]] * count]
            for column, text in zip(columns, plan.template[1:], strict=True):
                parts += [[cell or "" for cell in column], [text] * count]
            return [list(map(str.strip, map("".join, zip(*parts, strict=True))))]
        if plan.join is None:
            return [*([text] * count for text in plan.literals), *columns]
        rows = zip(*columns, strict=True) if columns else repeat((), count)
        return [[plan.join.join([*plan.literals, *filter(None, row)]) for row in rows]]

    def _pieces(self, row: Cells) -> list[str]:
        texts = [text for text in row if text is not None]
        if self._plan.split:
            return [piece for text in texts for piece in text.split(self._plan.split)]
        return texts


def _rejects(texts: Iterable[str | None], values: Iterable[Values]) -> list[str]:
    pairs = zip(texts, values, strict=True)
    return [text for text, value in pairs if not value and text and text.strip()]
