"""From fragments to a table's rows, and back."""

from __future__ import annotations

from hashlib import blake2b

from onefold.entities.fragments import (
    Entity,
    FragmentError,
    LineError,
    parse,
    parse_lines,
    parse_plain,
    to_json,
    to_text,
)
from onefold.entities.lines import Chunk
from onefold.entities.merging import Merger
from onefold.entities.store.database import Row, Stored
from onefold.entities.summary import Summary

NO_ORIGIN = "null"


def to_row(fragment: Entity, origin: str, name: str | None, holds_nul: bool) -> Row:
    """A sound fragment's row. With no `name`, it is named by its content."""
    entity_id = fragment.pop("id")
    content = to_json(fragment, entity_id) if name else to_text([fragment], sort_keys=True)[:-1]
    text = content.decode()
    if not holds_nul and ("\0" in entity_id or "\\u0000" in text.replace("\\\\", "")):
        raise FragmentError("PostgreSQL cannot store the NUL character that this entity holds")
    # A name need only tell apart the fragments of one id in one origin.
    return entity_id, origin, name or blake2b(content, digest_size=10).hexdigest(), text


def lines_to_rows(origin: str, holds_nul: bool, chunk: Chunk) -> tuple[list[Row], Summary]:
    lines, rows = chunk.lines(), list[Row]()
    for fragment in parse_lines(*lines):
        try:
            rows.append(to_row(fragment, origin, None, holds_nul))
        except FragmentError as error:
            raise LineError(lines.numbers[len(rows)], str(error)) from None
    return rows, Summary(read=len(rows))


def to_fragments(rows: list[Stored], skipped: Summary | None = None) -> list[Entity]:
    """The rows' fragments. With `skipped`, an entity that has a bad row is left out and noted."""
    fragments = parse_plain([row[2] for row in rows], with_id=False)
    if fragments is None:  # other writers check nothing
        rows = _without_malformed(rows, skipped)
        fragments = [parse(text, id=entity_id) for entity_id, _, text in rows]
    for fragment, (entity_id, origin, _) in zip(fragments, rows, strict=True):
        fragment["id"] = entity_id
        if origin != NO_ORIGIN:
            fragment["origin"] = origin
    return fragments


def _without_malformed(rows: list[Stored], skipped: Summary | None) -> list[Stored]:
    bad: dict[str, None] = {}
    for entity_id, origin, text in rows:
        try:
            parse(text, id=entity_id)
        except FragmentError as error:
            if skipped is None:
                raise FragmentError(
                    f"the stored entity {entity_id!r} of origin {origin!r} is malformed: {error}. "
                    "Remove it with `onefold store delete --entity`."
                ) from None
            bad[entity_id] = None
    if skipped and bad:
        skipped.note("entity", "skipped {} with a malformed fragment", *bad, count=len(bad))
    return [row for row in rows if row[0] not in bad]


def to_entities(
    merger: Merger, skip_errors: bool, rows: list[Stored]
) -> tuple[list[Entity], Summary]:
    summary = Summary()
    fragments = to_fragments(rows, summary if skip_errors else None)
    return merger.merge(fragments, summary), summary


def to_lines(merger: Merger, rows: list[Stored]) -> tuple[bytes, Summary]:
    entities, summary = to_entities(merger, False, rows)
    return to_text(entities), summary
