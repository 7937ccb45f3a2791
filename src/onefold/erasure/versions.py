"""A type's records with their earlier versions, which later rows have superseded."""

from __future__ import annotations

from collections.abc import Sequence

from onefold.engine.sql import NO_TEXT, with_steps
from onefold.resolve import Records
from onefold.store import Part


def all_parts(records: Records) -> list[Part]:
    return records.parts("write", "find", "lookup")


def versions(
    records: Records, parts: Sequence[Part], match: Sequence[str] = (), where: str = "TRUE"
) -> str:
    """A table like `Records.keyed`, with the superseded rows too. `where` may test a `_seq`."""
    stored = records.fragments.stored(parts, dict.fromkeys([*records.vertex.fields, *match]))
    chosen = with_steps({"stored": stored}, f"SELECT * FROM stored WHERE {where}")
    return records.engine.table("versions", records.keying(chosen, parts, match))


def is_superseded(records: Records) -> str:
    """The condition that a `_seq` is not that of a record which counts."""
    counting = records.fragments.select(records.parts(), ())
    return f"_seq NOT IN (SELECT _seq FROM ({counting}))"


def with_record_keys(records: Records, rows: str) -> str:
    """A relation's rows with any `_record_key`, and the `_step` that made each.

    The versions of one record have those and their `_resource` in common.
    """
    if not records.fragments.row_keys():
        return f"SELECT *, {NO_TEXT} AS _record_key, _at // _width AS _step FROM {rows}"
    return f"""
        SELECT *, _at // _width AS _step
        FROM {rows} LEFT JOIN ({records.fragments.primary_keys()}) USING (_origin, _row)"""
