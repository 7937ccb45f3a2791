"""What the store knows of each source. The catalog keeps these fields as JSON."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePath

from onefold.errors import OnefoldError, listing, unknown

_PACKED = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.IGNORECASE)


@dataclass(frozen=True)
class Content:
    """What mapping one source found. A fragment's `_at` is its step * `width` + its position."""

    rows: int
    skipped: int
    width: int
    stride: int
    """More than any `_at`."""
    has: dict[str, bool]
    """By recipe, whether the source has each field that the pipeline names."""
    respelt: list[str] = field(default_factory=list)
    """The properties whose numbers or dates are stored in another spelling than the source's."""
    filtered: int = 0
    """The rows that the resource's `where` left out."""
    columns: list[str] = field(default_factory=list)
    """The source's own fields that it has and the pipeline reads."""
    has_header: bool = False
    """Whether the source lists its columns, so that one with no values is still among them."""
    faulty: int = 0
    """Those of the `skipped` rows that could be parsed, and so are among the `rows` too."""
    decimals: list[str] = field(default_factory=list)
    """The decimal marks that its numbers show, or that unclear ones were read with."""


@dataclass(frozen=True)
class Origin:
    """A resource and one of its files, tables or frames."""

    id: int
    resource: str
    source: str
    stamp: str | None
    digest: str | None
    mapping: str
    """The fingerprint of its plan, a colon, and that of its `reading`."""
    content: Content
    is_frame: bool = False
    """Whether it was handed over from Python, so that its name is no path."""
    is_input: bool = False
    """Whether it came by `--input`, so that no connector need find it again."""
    is_rotated: bool = False
    """Whether its connector declared that its files go away."""
    size: int | None = None
    """A file's bytes, unpacked: where the rows begin that are appended to it."""
    cursor: str | None = None
    """The greatest value of a table's `cursor` column."""
    table_rows: int | None = None
    """The rows of such a table. Its `content` also counts their earlier versions."""

    @property
    def reading(self) -> str:
        """The fingerprint of its connector's options and of the user's functions."""
        return self.mapping.partition(":")[2]

    @property
    def is_file(self) -> bool:
        return not self.is_frame and (self.digest is not None or "://" in self.source)

    @property
    def name(self) -> str:
        return f"{self.resource}:{self.source}"


def in_fold_order(origins: Iterable[Origin], resource_names: Iterable[str]) -> list[Origin]:
    """Earliest first: by resource, then files and tables by path, then frames as they came."""
    places = {name: place for place, name in enumerate(resource_names)}

    def order(origin: Origin) -> tuple[object, ...]:
        within = origin.id if origin.is_frame else path_order(origin.source)
        # A resource that has left the manifest yields to all that are in it.
        return (places.get(origin.resource, -1), origin.resource, origin.is_frame, within)

    return sorted(origins, key=order)


@lru_cache(maxsize=2**15)
def path_order(path: str) -> tuple[tuple[str | int, ...], float, str]:
    """A sort key that puts `day-9` before `day-10`, and leaves a packed file in its place.

    `log~7`, a rotated file whose name was used again, comes just before `log`.
    """
    name, _, number = path.rpartition("~")
    name, age = (name, int(number)) if name and number.isdecimal() else (path, math.inf)
    pieces = re.split(r"([0-9]+)", _PACKED.sub("", name))
    numbered = (int(piece) if place % 2 else piece for place, piece in enumerate(pieces))
    return tuple(numbered), age, path


def origins_named(origins: Sequence[Origin], name: str) -> list[Origin]:
    """An origin by its name, all of a resource, or the one origin that a file's name tells."""
    exact = [o for o in origins if o.name == name] or [o for o in origins if o.resource == name]
    path = PurePath(name).as_posix()
    by_file = [o for o in origins if f"/{o.source}".endswith(f"/{path}")]
    if not exact and len(by_file) > 1:
        raise OnefoldError(f"{name!r} could be any of {listing(o.name for o in by_file)}")
    if not exact and not by_file:
        choices = dict.fromkeys(choice for o in origins for choice in (o.name, o.resource))
        raise OnefoldError(unknown("origin or resource", name, choices))
    return exact or by_file
