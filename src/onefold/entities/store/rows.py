"""From fragments to a table's rows, and back."""

from __future__ import annotations

from hashlib import blake2b

import orjson

from onefold.entities.fragments import (
    Entity,
    FragmentError,
    LineError,
    parse,
    parse_lines,
    parse_plain,
    to_json,
    to_lines,
)
from onefold.entities.merging import Merger
from onefold.entities.store.database import Row
from onefold.entities.streams import Lines, joined
from onefold.entities.summary import Summary

NO_ORIGIN = "null"


def to_row(fragment: Entity, origin: str, name: str | None, holds_nul: bool) -> Row:
    """A sound fragment's row. With no `name`, it is named by its content."""
    entity_id = fragment.pop("id")
    content = to_json(fragment, 0 if name else orjson.OPT_SORT_KEYS)
    text = content.decode()
    if not holds_nul and ("\0" in entity_id or "\\u0000" in text.replace("\\\\", "")):
        raise FragmentError("PostgreSQL cannot store the NUL character that this entity holds")
    # A name need only tell apart the fragments of one id in one origin.
    return entity_id, origin, name or blake2b(content, digest_size=10).hexdigest(), text


def lines_to_rows(origin: str, holds_nul: bool, lines: Lines) -> tuple[list[Row], Summary]:
    rows: list[Row] = []
    for fragment in parse_lines(*lines):
        try:
            rows.append(to_row(fragment, origin, None, holds_nul))
        except FragmentError as error:
            raise LineError(lines.numbers[len(rows)], str(error)) from None
    return rows, Summary(read=len(rows))


def to_fragments(rows: list[Row], skipped: Summary | None = None) -> list[Entity]:
    """The rows' fragments. With `skipped`, an entity that has a bad row is left out and noted."""
    contents = parse_plain([row[3] for row in rows], with_id=False)
    fragments: list[Entity] = []
    bad = set()
    for position, (entity_id, origin, _, text) in enumerate(rows):
        try:
            content = contents[position] if contents else parse(text or "null", id=entity_id)
        except FragmentError as error:  # other writers check nothing
            if skipped is None:
                raise FragmentError(
                    f"the stored entity {entity_id!r} of origin {origin!r} is malformed: {error}. "
                    "Remove it with `onefold store delete --entity`."
                ) from None
            if entity_id not in bad:
                skipped.note("entity", "skipped {} with a malformed fragment", entity_id)
            bad.add(entity_id)
            continue
        content.pop("id", None)
        fragment = {"id": entity_id, **content}
        if origin != NO_ORIGIN:
            fragment["origin"] = origin
        fragments.append(fragment)
    return [fragment for fragment in fragments if fragment["id"] not in bad] if bad else fragments


def to_entities(merger: Merger, skip_errors: bool, rows: list[Row]) -> tuple[list[Entity], Summary]:
    summary = Summary()
    fragments = to_fragments(rows, summary if skip_errors else None)
    return [*merger.merge(fragments, summary).values()], summary


def to_text(merger: Merger, rows: list[Row]) -> tuple[bytes, Summary]:
    entities, summary = to_entities(merger, False, rows)
    return joined(to_lines(entities)), summary
