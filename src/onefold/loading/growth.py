"""Map only the rows that a source has gained, where that is sure to equal reading it whole."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import msgspec

from onefold.engine import Engine
from onefold.engine.sql import case, column, literals, parquet, select
from onefold.errors import SourceError
from onefold.loading.pairing import Pairing
from onefold.loading.row_keys import count_unseen, keys_of
from onefold.manifest import Connector
from onefold.mapping.batches import Mapped, Mapper
from onefold.mapping.fields import TypedField
from onefold.mapping.plan import Plan
from onefold.mapping.respelling import Earlier
from onefold.mapping.spellings import is_stated
from onefold.sources import Source, TableSource
from onefold.store import Content, Draft, Origin, Part


class Tail(msgspec.Struct, frozen=True):
    """The rows that follow those of a stored origin."""

    old: Origin
    source: Source


def tail_of(pairing: Pairing, plan: Plan) -> Tail | None:
    """What to add to an origin that is still mapped the same way; None to read it whole."""
    source, old = pairing.sighting.source, pairing.old
    if old is None or not _is_row_by_row(old.content, plan, source.options):
        return None
    if isinstance(source, TableSource) and old.cursor is not None:
        # By any other sequence, a stored row could beat the one that has replaced it.
        is_in_order = plan.resource.sequence in (None, source.options.cursor)
        return Tail(old, source.since(old.cursor)) if is_in_order else None
    return Tail(old, pairing.tail) if pairing.tail else None


def map_tails(
    mapper: Mapper, draft: Draft, plan: Plan, tails: Mapping[int, Tail], earlier: Earlier
) -> Mapped:
    """Fragments that follow the stored ones. An origin that is left out must be read whole."""
    try:
        mapped = mapper.map(plan, {number: tail.source for number, tail in tails.items()}, earlier)
    except SourceError:  # its earlier rows may settle a doubt; if not, the whole is refused too
        return Mapped()
    fitting = {
        number: tail
        for number, tail in tails.items()
        if _fits(tail, mapped.contents[number], plan)
        and _completes_table(mapper.engine, draft, tail, mapped)
    }
    parts = (_continued(mapper.engine, draft, part, fitting, mapped) for part in mapped.parts)
    return Mapped(
        contents={number: mapped.contents[number] for number in fitting},
        parts=[part for part in parts if part and part.rows],
        notices=mapped.notices if fitting else [],
        header=mapped.header,
    )


def extended(stored: Content, added: Content) -> Content:
    """What a source holds, from what it held and what its tail does."""
    return replace(
        stored,
        rows=stored.rows + added.rows,
        filtered=stored.filtered + added.filtered,
        has=added.has
        | {name: has or added.has.get(name, False) for name, has in stored.has.items()},
        respelt=sorted({*stored.respelt, *added.respelt}),
        decimals=sorted({*stored.decimals, *added.decimals}),
        columns=list(dict.fromkeys([*stored.columns, *added.columns])),
    )


def _is_row_by_row(content: Content, plan: Plan, options: Connector) -> bool:
    """Whether no row was bad, and no column's spelling was told from its other rows."""
    inferred = {
        typed.prop.name
        for typed in plan.outputs
        if isinstance(typed, TypedField) and not is_stated(typed.prop.type, options)
    }
    return not content.skipped and inferred.isdisjoint(content.respelt)


def _fits(tail: Tail, added: Content, plan: Plan) -> bool:
    stored = tail.old.content
    has_room = added.width <= stored.width
    has_same_steps = added.stride // added.width == stored.stride // stored.width
    return has_room and has_same_steps and _is_row_by_row(added, plan, tail.source.options)


def _completes_table(engine: Engine, draft: Draft, tail: Tail, mapped: Mapped) -> bool:
    """A cursor shows no deletion, so the table's count must be what the new keys make it."""
    if not isinstance(tail.source, TableSource):
        return True
    old, count = tail.old, tail.source.state().rows
    added = mapped.contents[old.id].rows
    # The rows at the cursor come again unless they are gone; old versions must not pile up.
    if not added or old.content.rows + added > 2 * count:
        return False
    arriving = keys_of(draft, mapped.parts, {old.id})
    stored = keys_of(draft, draft.commit.parts, {old.id})
    return count - count_unseen(engine, arriving, stored) == old.table_rows


def _continued(
    engine: Engine, draft: Draft, part: Part, tails: Mapping[int, Tail], mapped: Mapped
) -> Part | None:
    """A copy of a part, with the places that its fragments have after the stored ones."""
    stored = {number: tails[number].old.content for number in part.origins if number in tails}
    if not stored:
        return None
    width = mapped.contents[part.origins[0]].width
    before = case((f"_origin = {number}", str(old.rows)) for number, old in stored.items())
    wider = case((f"_origin = {number}", str(old.width - width)) for number, old in stored.items())

    shape = part.shape
    columns = {"_origin": "_origin", "_row": f"_row + {before}"}
    for place in ("_at", "_source_at", "_target_at") if shape.target else ("_at",):
        step = f"CAST(({place} - {place} % {width}) / {width} AS BIGINT)"
        columns[place] = f"{place} + {step} * {wider}"
    carried = ["_relation"] if shape.target else []
    for name in shape.fields:
        carried += [column(name), column(name, "k")] if name in shape.with_kinds else [column(name)]
    query = (
        f"SELECT {select(columns | {name: name for name in carried})}\n"
        f"FROM {parquet([draft.path(part.file)])}\n"
        f"WHERE _origin IN ({literals(stored)})"
    )
    path = draft.new_file()
    return Part(path.name, shape, tuple(stored), engine.write(query, path))
