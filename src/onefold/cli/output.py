"""Text for a terminal: tables, JSON and notices."""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from onefold.errors import printable

Cell = str | int | None


def table(header: Sequence[str], rows: Iterable[Sequence[Cell]], indent: str = "") -> str:
    """Aligned columns that are never cut or wrapped, with numbers to the right."""
    rows = list(rows)
    numeric = [any(isinstance(row[i], int) for row in rows) for i in range(len(header))]
    lines = [
        [f"{cell:,}" if isinstance(cell, int) else printable(cell or "") for cell in row]
        for row in (header, *rows)
    ]
    widths = [max(map(_width, cells)) for cells in zip(*lines, strict=True)]

    def padded(cell: str, width: int, right: bool) -> str:
        padding = " " * (width - _width(cell))
        return padding + cell if right else cell + padding

    return "\n".join(
        indent + "  ".join(map(padded, line, widths, numeric)).rstrip() for line in lines
    )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def print_json(data: object) -> None:
    """Print data, which may hold dataclasses, on stdout."""
    import dataclasses

    def plain(value: object) -> object:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return {spec.name: getattr(value, spec.name) for spec in dataclasses.fields(value)}
        return str(value)

    click.echo(json.dumps(data, default=plain, ensure_ascii=False, indent=2))


def say(message: str) -> None:
    """Print a message on stderr."""
    click.echo(message, err=True)


@contextmanager
def progress() -> Iterator[Callable[[str], object]]:
    """Show what a long run is doing: with a spinner on a terminal, else line by line."""
    if not sys.stderr.isatty():
        start = time.monotonic()
        yield lambda message: say(printable(message)) if time.monotonic() - start > 5 else None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda message: status.update(Text(printable(message)))


def short_id(id: str | None) -> str | None:
    """A digest by its first digits, which `explain` takes too."""
    return id[:12] if id and re.fullmatch("[0-9a-f]{64}", id) else id
