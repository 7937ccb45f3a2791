"""From a proposal to the next commit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from onefold import history
from onefold.engine import Engine
from onefold.engine.sql import union_all
from onefold.revision.compaction import compacted_parts, without_past
from onefold.revision.proposal import CommitProposal, Transition, transition
from onefold.revision.refolding import Refolded
from onefold.revision.tables import next_tables
from onefold.store import Commit, Draft, LogEntry, StoredTable, Tiers, tiers
from onefold.store.feed import feed_rows

_LEAST_FEED_ROWS = 100_000
"""A feed is cut once it has more rows than this and than its table: to compare all is as cheap."""


@dataclass(frozen=True)
class Revision:
    after: Commit
    log: tuple[LogEntry, ...]
    """What the log gains; nothing if the graph and its sources are as they were."""
    moves: Mapping[str, str]
    """For each type whose ids may have moved, the table of `history.moves`."""
    moved: Mapping[str, int]
    """By type, how many vertices gave up their id to an heir, split, or lost their key."""
    ambiguous: Sequence[str]
    """Examples of the lookups that were skipped."""
    erases: bool = False
    kept_out: int = 0
    """How many of the records that were read had been forgotten."""


def revise(
    engine: Engine,
    draft: Draft,
    proposal: CommitProposal,
    progress: Callable[[str], object] | None = None,
) -> Revision:
    """Work out the next commit. Its new files are in the draft; the store is not changed."""
    change = transition(engine, draft, proposal, progress or (lambda message: None))
    refolded = next_tables(change)
    before, after = change.before.commit, change.after.commit
    if _is_unchanged(change, refolded):
        return Revision(replace(before, origins=after.origins), (), {}, {}, ())

    moves = {each.table.type: each.moves for each in refolded if each.moves}
    moved = {name: _moved(engine, table) for name, table in moves.items()}
    tables, feed_since = _with_feeds(change, refolded)
    if proposal.erases:
        tables = [without_past(engine, draft, table, after.number) for table in tables]
        feed_since = after.number
    after = replace(
        after,
        parts=compacted_parts(engine, draft, after, proposal.erases) if before.id else after.parts,
        tables=tuple(tables),
        feed_since=feed_since,
        retired=_retired(change, refolded),
        moved_at=after.number if any(moved.values()) else after.moved_at,
    )
    log = [_entry(change, refolded, sum(moved.values()))]
    if draft.commit.format == 1:
        log.insert(0, LogEntry(1, draft.commit.id, "", "format 1"))
    ambiguous = [each.ambiguous for each in refolded if each.ambiguous]
    return Revision(after, tuple(log), moves, moved, ambiguous, proposal.erases)


def _is_unchanged(change: Transition, refolded: Sequence[Refolded]) -> bool:
    before, after = change.draft.commit, change.after.commit
    sources = [{o.id: (o.source, o.digest, o.mapping) for o in c.origins} for c in (before, after)]
    return (
        tuple(each.table for each in refolded) == before.tables
        and sources[0] == sources[1]
        and (before.format, before.manifest) == (after.format, after.manifest)
        and (before.parts, before.retired) == (after.parts, after.retired)
        and (before.decisions, before.erased) == (after.decisions, after.erased)
        and not change.proposal.erases
        and all(change.draft.is_whole(tier.file) for table in before.tables for tier in table.feed)
    )


def _moved(engine: Engine, moves: str) -> int:
    has_moved = "heirs > 1 OR old_id <> new_id OR (heirs = 0 AND records > 0)"
    return int(engine.row(f"SELECT count(DISTINCT old_id) FROM {moves} WHERE {has_moved}")[0])


def _with_feeds(change: Transition, refolded: Sequence[Refolded]) -> tuple[list[StoredTable], int]:
    """The tables with this commit in their feeds, and how far back those reach."""
    engine, draft = change.engine, change.draft
    before, number = change.before.commit, change.after.commit.number
    is_broken = not {table.key for table in before.tables} <= {r.table.key for r in refolded}
    tables, since = [], before.feed_since
    for each in refolded:
        stored = before.table(each.table.key)
        feed = stored.feed if stored else ()
        is_broken |= each.table != stored and not each.differences
        is_broken |= not all(draft.is_whole(tier.file) for tier in feed)
        if each.differences and not is_broken and not change.proposal.erases:
            most = max(_LEAST_FEED_ROWS, sum(tier.rows for tier in each.table.tiers["rows"]))
            if sum(tier.rows for tier in feed) > most:
                feed, since = (), number - 1
            rows = feed_rows(each.differences, tiers.key_of(each.table), number)
            feed = tiers.appending(engine, draft, feed, tiers.written(engine, draft, rows))
        tables.append(replace(each.table, feed=feed))
    if is_broken:
        return [replace(table, feed=()) for table in tables], number
    return tables, since


def _retired(change: Transition, refolded: Sequence[Refolded]) -> Tiers:
    engine, draft, base = change.engine, change.draft, change.proposal.base
    retired = base.retired
    if retired and base.format == 1:
        rows = history.retired_rows(replace(draft, commit=base), change.after.commit)
        retired = (tiers.written(engine, draft, rows),)
    if queries := [each.retiring for each in refolded if each.retiring]:
        new = tiers.written(engine, draft, union_all(queries))
        retired = tiers.appending(engine, draft, retired, new)
    return retired


def _entry(change: Transition, refolded: Sequence[Refolded], moved: int) -> LogEntry:
    before, after, proposal = change.before.commit, change.after.commit, change.proposal
    counts: Counter[str] = Counter()
    for each in refolded:
        if each.differences and not each.table.is_edge:
            query = f"SELECT _change, count(*) FROM {each.differences} GROUP BY _change"
            counts.update(dict(change.engine.rows(query)))
        elif not before.tables:
            counts["added"] += each.table.counts.get("vertices", 0)
    read = proposal.replaced | {origin for part in proposal.new_parts for origin in part.origins}
    staying = {origin.id for origin in after.origins}
    return LogEntry(
        after.number,
        after.id,
        datetime.now(UTC).isoformat(timespec="seconds"),
        proposal.command,
        [origin.name for origin in after.origins if origin.id in read],
        [origin.name for origin in before.origins if origin.id not in staying],
        counts["added"],
        counts["updated"],
        counts["removed"],
        moved,
    )
