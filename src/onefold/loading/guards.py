"""Find what a run would lose, so that a source that breaks cannot empty the graph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from onefold.engine import Engine
from onefold.errors import Fault, SourceError, counted, listing, nearest
from onefold.loading.row_keys import keys_of, overruled
from onefold.loading.sightings import files_of
from onefold.loading.updates import Update
from onefold.manifest import Connector
from onefold.mapping.plan import Plan
from onefold.sources import MOST_FAULTS
from onefold.store import Draft, Origin, Part
from onefold.store.origins import in_fold_order

_MANY_ROWS = 100


def refuse_or_note(losses: Sequence[Fault], is_accepted: bool) -> list[str]:
    """Refuse a run that has losses; if the user accepts them, give a notice of each."""
    listed, rest = losses[:MOST_FAULTS], len(losses) - MOST_FAULTS
    more = [f"and {rest:,} more"] if rest > 0 else []
    if losses and not is_accepted:
        advice = "Nothing was changed. If this is meant, run again with --accept-losses."
        raise SourceError(listed, "\n".join([*(f"  {line}" for line in more), advice]))
    return [f"accepted: {loss}" for loss in (*listed, *more)]


def shrunken(
    updates: Sequence[Update], stored: Sequence[Origin], plan: Plan, header: Sequence[str]
) -> Iterator[Fault]:
    """Sources that have lost most of their rows, or a column that the manifest reads."""
    staying = {update.old.id for update in updates if update.old}
    # A file that was moved over another is held to what that one had.
    overwritten = {o.source: o for o in stored if o.id not in staying and not o.is_rotated}
    read_columns = set(plan.source_names.values())
    for update in updates:
        old, new = overwritten.get(update.new.source, update.old), update.new
        if old is None or not (had := _sound_rows(old)):
            continue
        has, label = _sound_rows(new), update.source.label
        if not has or (had >= _MANY_ROWS and 2 * has < had):
            now = f"{has:,}" if has else "none"
            yield Fault(f"had {counted(had, 'row')}, and now has {now}", label)
        elif update.is_replaced or old is not update.old:
            kept = new.content.columns
            if lost := [c for c in old.content.columns if c in read_columns and c not in kept]:
                yield Fault(f"no longer has {_columns(lost, header, read_columns)}", label)


def without_key_columns(
    updates: Sequence[Update],
    stored: Sequence[Origin],
    plan: Plan,
    header: Sequence[str],
    folder: Path,
) -> Iterator[Fault]:
    """New files that lack a key column which all earlier files of their connector had."""
    usual: dict[int, list[str]] = {}
    for update in updates:
        content, options = update.new.content, update.source.options
        is_new = update.old is None or not update.old.content.rows
        # A few records of JSON may just happen to lack a key.
        is_telling = content.rows >= (1 if content.has_header else _MANY_ROWS)
        if not (is_new and is_telling and update.new.is_file):
            continue
        if id(options) not in usual:
            usual[id(options)] = _usual_key_columns(stored, plan, options, folder)
        if lacking := [name for name in usual[id(options)] if name not in content.columns]:
            columns = _columns(lacking, header, set(plan.source_names.values()))
            message = f"lacks {columns}, which all earlier files had and a key is made from"
            yield Fault(message, update.source.label)


def out_of_order(
    engine: Engine,
    draft: Draft,
    updates: Sequence[Update],
    stored: Sequence[Origin],
    parts: Sequence[Part],
) -> Iterator[Fault]:
    """New files whose rows a loaded one would replace, merely because its name sorts later.

    `stored` are the resource's origins that stay, and `parts` are those of this run.
    """
    new = {u.new.id: u for u in updates if u.old is None}
    origins = {origin.id: origin for origin in (*stored, *(update.new for update in updates))}
    order = [origin.id for origin in in_fold_order(origins.values(), ())]
    first = next((place for place, number in enumerate(order) if number in new), len(order))
    later = set(order[first:]) - new.keys()
    reused = later - {update.new.id for update in updates if update.is_replaced}
    rivals = keys_of(draft, parts, later) + keys_of(draft, draft.commit.parts, reused)
    if not rivals or not (keys := keys_of(draft, parts, new)):
        return
    for loser, winner, count in overruled(engine, keys, rivals, order):
        yield Fault(
            f"is new, but sorts before {origins[winner].source!r}, so that rows loaded earlier "
            f"would replace its own for {counted(count, 'key')}; rename it to sort last, or give "
            "the resource a 'sequence'",
            new[loser].source.label,
        )


def recycled_names(updates: Sequence[Update]) -> Iterator[Fault]:
    """Files that would replace a rotated one, which was seen to be gone, by taking its name."""
    for update in updates:
        old = update.old
        if not (old and old.is_rotated and old.stamp is None and old.content.rows):
            continue
        if not update.has_grown and update.new.digest != old.digest:
            yield Fault(
                "has the name of a file that was rotated away, and would replace its "
                f"{counted(old.content.rows, 'row')}; rename it to keep both",
                update.source.label,
            )


def irreplaceable(removed: Sequence[Origin]) -> Iterator[Fault]:
    """Origins of rotated files, which no later run could read again."""
    if names := [origin.name for origin in removed if origin.is_rotated and origin.content.rows]:
        files = counted(len(names), "rotated file")
        yield Fault(f"this would discard {files} that the run cannot read: {listing(names, 5)}")


def _sound_rows(origin: Origin) -> int:
    rows = origin.content.rows if origin.table_rows is None else origin.table_rows
    return rows - origin.content.faulty


def _usual_key_columns(
    stored: Sequence[Origin], plan: Plan, connector: Connector, folder: Path
) -> list[str]:
    earlier = files_of(
        connector, (o for o in stored if o.content.rows and o.content.columns), folder
    )
    if not earlier:
        return []
    return [name for name in plan.key_columns if all(name in o.content.columns for o in earlier)]


def _columns(names: Sequence[str], header: Sequence[str], read_columns: set[str]) -> str:
    """Name missing columns, each with the unread one that it may have become."""
    unread = [name for name in header if name not in read_columns]
    hints = ((name, nearest(name, unread)) for name in names)
    listed = ", ".join(f"{n!r} (is it {hint!r} now?)" if hint else repr(n) for n, hint in hints)
    return f"the column {listed}" if len(names) == 1 else f"the columns {listed}"
