"""Work a thing out once for each distinct text of a column."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse
from typing import Any, Generic, TypeVar

T = TypeVar("T")

REMEMBERED = 2**17  # distinct texts


class Memo(Generic[T]):
    """Remembers what `compute` makes of texts. It gets the new ones together, to save calls."""

    def __init__(self, compute: Callable[[list[str]], Iterable[T]], missing: T) -> None:
        self._compute = compute
        self._missing = missing
        self._known: dict[str | None, T] = {None: missing}

    def __call__(self, texts: Sequence[str | None]) -> list[T]:
        if len(self._known) > REMEMBERED:
            self._known = {None: self._missing}
        new: list[Any] = [*dict.fromkeys(filterfalse(self._known.__contains__, texts))]
        self._known.update(zip(new, self._compute(new), strict=True))
        return list(map(self._known.__getitem__, texts))
