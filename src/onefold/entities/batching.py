"""Cut a stream of items into lists."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch


def unsplit(batches: Iterable[list[T]], key: Callable[[T], object]) -> Iterator[list[T]]:
    """The same items, cut so that neighbours with one key are in one batch."""
    held: list[T] = []
    for batch in batches:
        if held:
            last = key(held[-1])
            cut = next((i for i, item in enumerate(batch) if key(item) != last), len(batch))
            held += batch[:cut]
            if cut == len(batch):
                continue
            yield held
            batch = batch[cut:]
        held = batch
    if held:
        yield held
