"""From the vertices and records that a person names to decisions about them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from onefold import history
from onefold.decisions.anchors import ACCEPTED_BY, anchor_of, side_of, vertex_sides
from onefold.decisions.recording import unopposed
from onefold.engine import Engine
from onefold.engine.sql import literal, literals, select, with_steps
from onefold.errors import ChangedError, OnefoldError
from onefold.explain.pair import why_dropped
from onefold.explain.selecting import Hit, Selector, StoredGraph, row_named
from onefold.resolve import Records, decided, resolutions_of
from onefold.store import Commit, Draft, LogEntry, feed

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Judgement:
    verdict: str
    type: str
    sides: Sequence[str]
    keys: dict[str, set[str]]
    """For its type, the own keys of the records that it concerns."""

    def query(self, note: str, who: str | None) -> str:
        left, right = map(literal, self.sides)
        return f"SELECT {_given('0', self.verdict, self.type, left, right, note, who)}"


def judgement(
    engine: Engine,
    draft: Draft,
    verdict: str,
    type: str | None,
    selectors: tuple[Selector, Selector],
    unchanged_since: int | None,
    log: Callable[[], Sequence[LogEntry]],
) -> Judgement:
    if unchanged_since is not None:
        _refuse_moved_rows(draft.commit, log, selectors, unchanged_since)
    hits = StoredGraph(engine, draft).pair(type, *selectors)
    for hit in hits:
        if hit.key is None:
            raise OnefoldError(why_dropped(hit))
    name, other = (hit.resolution.vertex.name for hit in hits)
    if name != other:
        raise OnefoldError(f"one is a {name!r} and the other a {other!r}, so they are never one")
    if unchanged_since is not None:
        _refuse_changed(engine, draft, hits, selectors, unchanged_since)
    if verdict == "same" and hits[0].key == hits[1].key:
        raise OnefoldError(f"these are one vertex already: {hits[0].id}")
    sides = [side_of(h, s, verdict == "same") for h, s in zip(hits, selectors, strict=True)]
    held = [_groups(hit, side) for hit, side in zip(hits, sides, strict=True)]
    if verdict == "apart" and hits[0].key == hits[1].key:
        shares_key = hits[0].own_key == hits[1].own_key or bool(held[0][0] & held[1][0])
        _refuse_inseparable(sides, shares_key)
    return Judgement(verdict, name, sides, {name: held[0][1] | held[1][1]})


def _groups(hit: Hit, side: str) -> tuple[set[str], set[str]]:
    """The keys, before any decision, of the groups that a side holds, and of all that it fits."""
    columns = {"number": "0"}
    for name, sql in anchor_of(literal(side)).items():
        columns |= {f"left_{name}": sql, f"right_{name}": "CAST(NULL AS VARCHAR)"}
    records = Records(hit.resolution.records.fragments, hit.resolution.vertex)
    fits = decided.anchored(records, records.engine.table("side", f"SELECT {select(columns)}"))
    found = dict(records.engine.rows(f"SELECT _own_key, bool_or(is_own) FROM {fits} GROUP BY 1"))
    own = {key for key, is_own in found.items() if is_own}
    if not own and len(found) > 1:
        raise OnefoldError(f"{side} is on several groups of records; name a record as FILE:ROW")
    return own or set(found), set(found)


def _refuse_inseparable(sides: Sequence[str], shares_key: bool) -> None:
    """Of two sides of one vertex that share their key, one must be a record, to be taken out."""
    if sides[0] == sides[1]:
        raise OnefoldError(f"both are {sides[0]}, so nothing can tell them apart")
    if shares_key and not any(side.startswith(('{"_key":', '{"_content":')) for side in sides):
        raise OnefoldError(
            "the same records carry both; name the one to take out as FILE:ROW, which "
            "'onefold explain' shows"
        )


def _refuse_moved_rows(
    commit: Commit, log: Callable[[], Sequence[LogEntry]], selectors: Sequence[Selector], since: int
) -> None:
    """A row's number may name another record now, although its vertex looks the same."""
    if any(isinstance(s, str) and row_named(commit.origins, s, may_be_id=True) for s in selectors):
        commands = {entry.command.split()[0] for entry in log() if entry.number > since}
        if commands - {"decide", "undo"}:
            raise ChangedError("records have been loaded since, and rows may have moved")


def _refuse_changed(
    engine: Engine, draft: Draft, hits: Sequence[Hit], selectors: Sequence[Selector], since: int
) -> None:
    commit, name = draft.commit, hits[0].resolution.vertex.name
    table = commit.vertex_table(name)
    if since == commit.number or table is None:
        return
    ids = literals([*(hit.id for hit in hits), *(s for s in selectors if isinstance(s, str))])
    steps = {"retired": history.retired_rows(draft)}
    moved = (
        f"type = {literal(name)} AND commit > {since} AND (old_id IN ({ids}) OR new_id IN ({ids}))"
    )
    found = engine.rows(with_steps(steps, f"SELECT 1 FROM retired WHERE {moved} LIMIT 1"))
    if not found and commit.feed_since <= since < commit.number:
        steps = {"changes": feed.changes_since(draft, table, since)}
        if not engine.rows(with_steps(steps, f"SELECT 1 FROM changes WHERE _id IN ({ids})")):
            return
    raise ChangedError(f"one of the two may have changed since commit {since}; look at them again")


def acceptance(engine: Engine, draft: Draft, type: str, pairs: pa.Table, note: str) -> str:
    """A query for `numbered`, with a `same` for each pair of ids that no `apart` opposes."""
    StoredGraph(engine, draft).of_type(type)
    resolution = resolutions_of(engine, draft)[type]
    if not {"left", "right"} <= set(getattr(pairs, "column_names", ())):
        raise OnefoldError("give an Arrow table with the ids 'left' and 'right', as 'match' does")
    given = engine.register("given", pairs.select(["left", "right"]))
    ids = f'SELECT CAST("left" AS VARCHAR) AS one, CAST("right" AS VARCHAR) AS other FROM {given}'
    ids = engine.table("pairs", ids)
    ids = engine.table("pairs", f"SELECT rowid AS place, * FROM {ids}")
    wanted = f"SELECT one FROM {ids} UNION ALL SELECT other FROM {ids}"
    steps = {"sides": resolution.with_ids(vertex_sides(resolution))}
    sides = with_steps(steps, f"SELECT _id, side FROM sides WHERE _id IN ({wanted})")
    sides = engine.table("sides", sides)
    for (id,) in engine.rows(f"({wanted}) EXCEPT SELECT _id FROM {sides} LIMIT 1"):
        raise ChangedError(f"no {type!r} has the id {id!r} now; match again")
    query = f"""
        SELECT {_given("place", "same", type, "here.side", "there.side", note, ACCEPTED_BY)}
        FROM unopposed JOIN {sides} AS here ON here._id = one
        JOIN {sides} AS there ON there._id = other"""
    return with_steps({"unopposed": unopposed(resolution, ids)}, query)


def _given(
    place: str, verdict: str, type: str, left: str, right: str, note: str, who: str | None
) -> str:
    texts = {"verdict": verdict, "type": type, "note": note, "who": who, "time": None}
    columns = {name: literal(text) for name, text in texts.items()}
    return select({"place": place, '"left"': left, '"right"': right} | columns)
