"""Find what a run would lose, so that a source that breaks cannot empty the graph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from onefold.engine import Engine
from onefold.errors import Fault, SourceError, counted, listing, nearest
from onefold.loading.edits import Edit
from onefold.loading.row_keys import keys_of, overruled
from onefold.loading.sightings import files_of
from onefold.loading.updates import Update
from onefold.manifest import Connector, Manifest
from onefold.mapping.plan import Plan
from onefold.sources import MOST_FAULTS, is_remote
from onefold.store import Draft, Origin, Part
from onefold.store.origins import in_fold_order

_MANY_ROWS = 100
_SURELY_SOME = 20
"""Where so many rows are expected, none is no matter of chance."""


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
        if _is_mostly_lost(had, has):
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
        if set(plan.key_columns) <= set(content.columns):  # no need to look at earlier files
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


def filtered_out(
    updates: Sequence[Update], stored: Sequence[Origin], folder: Path
) -> Iterator[Fault]:
    """Sources of which the resource's `where` now leaves far less than it used to."""
    for update in updates:
        old, new, label = update.old, update.new, update.source.label
        if update.rows_read is None or not new.content.filtered:
            continue
        if old and old.content.rows and not update.has_grown:
            had, has = _passing_rows(old), _passing_rows(new)
            # A new `where` is meant to change the count, but hardly to leave nothing.
            is_lost = _is_mostly_lost(had, has) if old.mapping == new.mapping else had and not has
            if is_lost and not _is_mostly_lost(_sound_rows(old), _sound_rows(new)):
                now = f"{has:,}" if has else "none"
                yield Fault(
                    f"had {counted(had, 'row')} that 'where' takes, and now has {now}", label
                )
            continue
        filtered = new.content.filtered - (old.content.filtered if old else 0)
        if filtered < _MANY_ROWS or filtered < update.rows_read:
            continue
        earlier = [old] if old else stored
        if new.is_file:
            earlier = files_of(update.source.options, stored, folder)
        if _expected_to_pass(filtered, earlier) >= _SURELY_SOME:
            message = f"'where' takes none of its {filtered:,} new rows, unlike those before them"
            yield Fault(message, label)


def overwritten(edits: Sequence[Edit]) -> Iterator[Fault]:
    """Rotated files that were edited, so that rows would go which no file has any more."""
    for edit in edits:
        if edit.lost_rows:
            yield Fault(
                f"is rotated, but seems edited: it lacks {edit.lost_rows:,} of the "
                f"{counted(edit.old.content.rows, 'row')} that it had; if it is a new file, "
                "rename it to keep both",
                edit.update.source.label,
            )


def vanished_folders(
    removed: Sequence[Origin],
    stored: Sequence[Origin],
    updates: Sequence[Update],
    manifest: Manifest,
) -> Iterator[Fault]:
    """Folders that take most of a connector's rows with them, as when a disk is not mounted."""
    numbers = {origin.id for origin in removed if not origin.is_rotated}
    if numbers.isdisjoint(origin.id for origin in stored):
        return
    in_use = {_folder(update.new) for update in updates}
    arriving = [update.new for update in updates if not update.old]

    @cache
    def has_vanished(folder: str) -> bool:
        if folder in in_use:
            return False
        return is_remote(folder) or not any((manifest.folder / folder).glob("*"))

    def rows(origins: Sequence[Origin]) -> int:
        return sum(origin.content.rows for origin in origins)

    connectors = manifest.bindings.connectors_of(stored[0].resource)
    # A connector without a pattern stands for the files that came by `--input`.
    for connector in [*(c for c in connectors if c.regex is not None), Connector()]:
        had, gained = (files_of(connector, each, manifest.folder) for each in (stored, arriving))
        lost = [o for o in had if o.id in numbers and has_vanished(_folder(o))]
        if 2 * (rows(lost) - rows(gained)) > rows(had):
            yield Fault(
                f"this would discard {counted(len(lost), 'file')} with "
                f"{counted(rows(lost), 'row')}, whose whole folder is empty or missing: "
                f"{listing(sorted(set(map(_folder, lost))), 5)}"
            )
            return


def irreplaceable(removed: Sequence[Origin]) -> Iterator[Fault]:
    """Origins of rotated files, which no later run could read again."""
    if names := [origin.name for origin in removed if origin.is_rotated and origin.content.rows]:
        files = counted(len(names), "rotated file")
        yield Fault(f"this would discard {files} that the run cannot read: {listing(names, 5)}")


def _folder(origin: Origin) -> str:
    return origin.source.rpartition("/")[0]


def _is_mostly_lost(had: int, has: int) -> bool:
    return 2 * has < had if had >= _MANY_ROWS else bool(had and not has)


def _passing_rows(origin: Origin) -> int:
    """Of a table that is stored in several versions, this is an estimate."""
    content = origin.content
    return _sound_rows(origin) * (content.rows - content.filtered) // max(1, content.rows)


def _expected_to_pass(rows: int, earlier: Sequence[Origin]) -> float:
    """How many rows `where` would take at the least share that it took of an earlier source."""
    telling = [origin.content for origin in earlier if origin.content.rows >= _MANY_ROWS]
    return rows * min((1 - each.filtered / each.rows for each in telling), default=0)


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
