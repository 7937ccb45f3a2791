"""A vertex as questions give it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Found:
    """A vertex, with its properties as an export has them."""

    type: str
    id: str
    properties: dict[str, Any]
