"""The failures that onefold expects, and the wording that they share."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import ModuleType

from onefold.found import Found

ROUNDED_NUMBER = r"-?\d(?:(?:[.,]\d+)?[eE]\+0?|[.,]\d+E)[1-9]\d"
"""What a spreadsheet makes of a long key. Every command refuses it."""


class OnefoldError(Exception):
    """A refusal. The message says where the trouble is and what to do; nothing was changed."""


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong, at a place in a file."""

    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ", line ".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.message}" if place else self.message


class FaultsError(OnefoldError):
    """A refusal that lists all its faults at once."""

    def __init__(self, faults: Sequence[Fault], advice: str = "") -> None:
        super().__init__(tuple(faults), advice)
        self.faults = tuple(faults)
        self.advice = advice

    def __str__(self) -> str:
        lines = [str(fault) for fault in self.faults]
        if len(lines) > 1:
            lines = [f"{len(lines)} faults", *(f"  {line}" for line in lines)]
        return "\n".join([*lines, self.advice]).rstrip()


class ManifestError(FaultsError):
    """A manifest, or another YAML file that onefold reads, is invalid."""


class SourceError(FaultsError):
    """A file, table or frame cannot be read as its resource describes it."""


class StoreError(OnefoldError):
    """The store cannot be opened, or refuses the change."""


class ChangedError(OnefoldError):
    """What a decision is about has changed since it was looked at."""


class AmbiguousError(OnefoldError):
    """One vertex was needed, and several fit. `vertices` are the first few."""

    def __init__(self, message: str, vertices: Sequence[Found] = ()) -> None:
        super().__init__(message)
        self.vertices = tuple(vertices)


def nearest(name: str, choices: Iterable[str]) -> str | None:
    """The choice that `name` most likely misspells."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    """Say that `name` is not a known `what`, and point to the nearest choice or list them."""
    choices = list(choices)
    if match := nearest(name, choices):
        return f"unknown {what} {name!r}; did you mean {match!r}?"
    hint = f"choose from {listing(choices)}" if choices else "there is none"
    return f"unknown {what} {name!r}; {hint}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names in quotes, for a message."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def printable(text: str) -> str:
    """Spell out line breaks and escape codes, which could act on a terminal or end a comment."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(number: int, singular: str, plural: str = "") -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise OnefoldError(
            f"this needs the '{extra}' extra ({error}); "
            f"in onefold's folder, run: pip install '.[{extra}]'"
        ) from error
