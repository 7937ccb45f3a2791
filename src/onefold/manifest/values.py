"""The types of models' fields. A `Meta` has as its description what a message says of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from onefold.manifest.document import plain


class Before(NamedTuple):
    """Turns what was written into what the type takes. It may raise a `ValueError`."""

    step: Callable[[Any], Any]


def listed(value: Any) -> Any:
    """One item stands for a list of it."""
    return value if value is None or isinstance(value, list | tuple) else [value]


def between(least: int, most: int) -> Meta:
    return Meta(ge=least, le=most, description=f"must be from {least} to {most:,}")


def _texts(value: Any) -> Any:
    # An unquoted `null` or `NULL` in such a list means that word.
    texts = []
    for item in () if value is None else listed(value):
        if item is None:
            texts += ["null", "NULL"]
        else:
            texts.append(str(item).lower() if isinstance(item, bool) else item)
    return texts


LISTED = Before(listed)
NOT_EMPTY = Meta(min_length=1, description="cannot be empty")

Name = Annotated[str, NOT_EMPTY]
Names = Annotated[tuple[Name, ...], LISTED]
Texts = Annotated[tuple[str, ...], Before(_texts)]
Free = Annotated[Any, Before(plain)]
Params = Annotated[dict[str, Any], Before(plain)]
