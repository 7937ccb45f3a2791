"""SQL for the numbers that stand for values, keys and ids, where an answer rests on them alone.

They are the first 64 bits of a SHA-256, since the engine's own hash collides on texts that look
alike. A key and the id that it makes have the same number. 0 stands for none.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

from onefold.engine.sql import case, literal
from onefold.manifest import Vertex

PREFIX_DIGITS = 6


def digest_number(digest: str, digits: int = 16) -> str:
    return f"coalesce(TRY_CAST('0x' || left({digest}, {digits}) AS UBIGINT), 0)"


def value_number(value: str, match: Sequence[str] = ()) -> str:
    """For a key, or for the `_value` of an identifier; `match` names a secondary identity."""
    if match:  # no key starts with a space
        value = f"{literal(' ' + json.dumps(list(match)))} || {value}"
    return digest_number(f"sha256({value})")


def id_number(vertex: Vertex, id: str) -> str:
    """A type with digests may have kept stable ids from when its keys were natural."""
    if vertex.mode == "natural":
        return value_number(id)
    is_digest = f"strlen({id}) = 64 AND TRY_CAST('0x' || left({id}, 16) AS UBIGINT) IS NOT NULL"
    return digest_number(case([(is_digest, id)], f"sha256({id})"))


def prefix_number(id: str) -> str:
    return f"({digest_number(id, PREFIX_DIGITS)} + CAST(1 AS UBIGINT))"
