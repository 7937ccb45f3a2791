"""Country codes as rigour finds them.

It takes each process over a second to index its names, so the index is kept in the user's cache.
"""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from onefold.errors import OnefoldError, require
from onefold.files import replacing


class _Index(msgspec.Struct):
    """The country of each spelling. It is empty for a territory that is part of none."""

    codes: dict[str, str]
    names: dict[str, str]


def country_code(text: str) -> str | None:
    """What rigour's `lookup_territory` gives, without guessing."""
    index, lower = _index(), text.lower()
    code = index.codes.get(lower.replace("_", "-").strip())
    if code is None and text.isascii():
        code = index.names.get(lower)
    if code is None:
        name = require("rigour.territories.util", "ftm").normalize_territory_name(text)
        code = index.names.get(name)
    return code or None


@cache
def _index() -> _Index:
    from importlib.metadata import version  # which is slow to load

    require("rigour", "ftm")
    folder = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    try:
        path = Path(folder, "onefold", f"countries-{version('rigour')}.json").expanduser()
    except RuntimeError:  # this user has no home
        return _built()
    with suppress(OSError, ValueError):  # it is absent or damaged
        return msgspec.json.decode(path.read_bytes(), type=_Index)
    index = _built()
    with suppress(OSError, OnefoldError):  # then the next run builds it again
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.encode(index))
    return index


def _built() -> _Index:
    rigour = require("rigour.territories", "ftm")
    codes = {
        code.lower(): rigour.lookup_by_identifier(code)
        for territory in rigour.get_territories()
        for code in territory.codes | territory.qids
    }
    names = rigour.lookup._get_territory_names()  # no public call lists them
    return _Index(
        {code: found.ftm_country or "" for code, found in codes.items() if found},
        {name: found.ftm_country or "" for name, found in names.items()},
    )
