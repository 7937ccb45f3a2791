"""What a commit holds, in numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from onefold.errors import Fault, counted
from onefold.store import Commit

if TYPE_CHECKING:
    from onefold.loading import Loaded
    from onefold.revision import Revision

_MANY_REFUSALS = 10


@dataclass(frozen=True)
class OriginSummary:
    name: str
    resource: str
    source: str
    rows: int
    skipped: int
    """Bad rows that were set aside."""
    filtered: int = 0
    """Rows that the resource's `where` left out."""


@dataclass(frozen=True)
class VertexSummary:
    records: int
    branches: dict[str, int]
    """Records by the branch that keyed them."""
    dropped: int
    vertices: int
    joins: int = 0
    contested: int = 0
    refused_sets: int = 0
    over_limit: int = 0
    """The shared values that a `limit` keeps from linking."""
    kept_apart: int = 0
    """Those that a decision does."""
    overruled: int = 0
    """The `same` decisions that join nothing, because an `apart` contradicts them."""
    attached: int = 0
    """`find` rows that reached a vertex."""
    unresolved: int = 0
    """`find` rows that wait for theirs."""
    ambiguous: int = 0
    """`find` rows that are skipped, since they match several."""
    empty_finds: int = 0
    crowded: dict[str, int] = field(default_factory=dict)
    """Key values that gather far more records than the rest."""


@dataclass(frozen=True)
class EdgeSummary:
    source: str
    relation: str | None
    target: str
    records: int
    edges: int
    dropped: int
    """Records with an empty end."""
    unresolved: int
    ambiguous: int = 0
    """Records that are skipped, since an end matches several vertices."""


@dataclass(frozen=True)
class Summary:
    origins: list[OriginSummary]
    read: list[str]
    """The origins that this run read."""
    removed: list[str]
    vertices: dict[str, VertexSummary]
    edges: list[EdgeSummary]
    moved: int
    """How many vertices gave up their id in this run."""
    bad_rows: list[Fault]
    notices: list[str]
    commit: int = 0
    rows_read: int = 0
    kept_out: int = 0
    """The records of this run that were left out, because they had been forgotten."""
    is_dry_run: bool = False


def origin_summaries(commit: Commit) -> list[OriginSummary]:
    return [
        OriginSummary(
            origin.name,
            origin.resource,
            origin.source,
            origin.table_rows or origin.content.rows,
            origin.content.skipped,
            origin.content.filtered,
        )
        for origin in commit.origins
    ]


def summarise(
    commit: Commit, revision: Revision | None = None, loaded: Loaded | None = None
) -> Summary:
    """A commit's counts, with what the `revision` that led to it did, and what that `loaded`."""
    vertices, edges = {}, []
    for table in commit.tables:
        if table.target_type is None:
            vertices[table.type] = VertexSummary(**table.counts)
        else:
            counts = {name: n for name, n in table.counts.items() if name != "relations"}
            edges.append(EdgeSummary(table.type, table.relation, table.target_type, **counts))
    rows_read = loaded.rows_read if loaded else {}
    notices = list(loaded.notices if loaded else ())
    for example in revision.ambiguous if revision else ():
        notices.append(f"an ambiguous lookup makes no edge and fills no vertex, as in {example}")
    for name, vertex in vertices.items():
        notices += _notices(name, vertex)
    return Summary(
        origin_summaries(commit),
        [origin.name for origin in commit.origins if origin.id in rows_read],
        revision.log[-1].removed_origins if revision and revision.log else [],
        vertices,
        edges,
        sum(revision.moved.values()) if revision else 0,
        list(loaded.bad_rows if loaded else ()),
        notices,
        commit.number,
        sum(rows_read.values()),
    )


def _notices(name: str, vertex: VertexSummary) -> Iterator[str]:
    for key, size in vertex.crowded.items():
        yield (
            f"{name}: {key} gathers {counted(size, 'record')}, far more than the other keys; if it "
            "stands for no value, list it under the vertex's 'placeholders'"
        )
    if vertex.over_limit >= max(_MANY_REFUSALS, vertex.joins / 4):
        yield (
            f"{name}: limits keep {counted(vertex.over_limit, 'shared value')} from linking, "
            f"beside {counted(vertex.joins, 'join')}; if one thing may have several values of a "
            "branch, as with typing errors, raise its 'limit'; 'onefold report' shows the effect"
        )
    if vertex.overruled:
        yield (
            f"{name}: the data now sets {counted(vertex.overruled, 'decision')} of 'same' against "
            "one of 'apart', which wins; 'onefold decide list' shows them"
        )
