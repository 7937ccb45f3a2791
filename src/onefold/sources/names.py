"""Match the names that a resource reads to those that a source has."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache

HEADER_ROWS = 20


@lru_cache(maxsize=4096)  # a resource's files repeat their names
def folded(name: str) -> str:
    """A name without its case, padding or Unicode form."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def matching(names: Collection[str], header: Sequence[str]) -> dict[str, list[int]]:
    """For each name that the header has, its places. An exact spelling beats a loose one."""
    loose: dict[str, list[int]] = {}
    for place, cell in enumerate(header):
        loose.setdefault(folded(cell), []).append(place)
    return {
        name: [place for place in places if header[place] == name] or places
        for name in names
        if (places := loose.get(folded(name)))
    }


def header_row(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[int, int]:
    """The header's place among a table's first rows, and how many wanted names it has."""
    names = set(map(folded, wanted))
    scores = []
    for row in rows:
        scores.append(len(names.intersection(map(folded, row))) if names else 0)
        if scores[-1] == len(names):
            break
    if max(scores, default=0):
        return scores.index(max(scores)), max(scores)
    # A title fills a cell or two; a header fills most.
    filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    return next((i for i, count in enumerate(filled) if count * 2 > max(filled)), 0), 0


def trimmed_header(row: Sequence[str]) -> list[str]:
    names = [cell.strip() for cell in row]
    while names and not names[-1]:
        names.pop()
    return names
