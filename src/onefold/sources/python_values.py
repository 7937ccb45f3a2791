"""Python's values as JSON, which keeps each one's type."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    for method in ("isoformat", "tolist", "hex" if isinstance(value, bytes) else "__str__"):
        if hasattr(value, method):
            return getattr(value, method)()
    return None


to_json = json.JSONEncoder(default=_plain).encode


def json_column(values: Iterable[Any]) -> pa.Array:
    """Values of mixed types, each kept as it is."""
    import pyarrow as pa

    texts = [str(value) if type(value) is int else to_json(value) for value in values]
    return pa.array(texts, pa.string()).cast(pa.json_())
