"""What a commit holds, in numbers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from onefold.errors import Fault, counted
from onefold.store import Commit


@dataclass(frozen=True)
class OriginSummary:
    name: str
    resource: str
    source: str
    rows: int
    skipped: int
    """Bad rows that were set aside."""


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
    attached: int = 0
    """`find` rows that reached a vertex."""
    unresolved: int = 0
    """`find` rows that wait for theirs."""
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


def origin_summaries(commit: Commit) -> list[OriginSummary]:
    return [
        OriginSummary(o.name, o.resource, o.source, o.content.rows, o.content.skipped)
        for o in commit.origins
    ]


def summarise(
    commit: Commit,
    read: Collection[str] = (),
    removed: Collection[str] = (),
    moved: int = 0,
    bad_rows: Sequence[Fault] = (),
    notices: Sequence[str] = (),
) -> Summary:
    vertices = {t.source: VertexSummary(**t.counts) for t in commit.tables if t.target is None}
    edges = [
        EdgeSummary(
            t.source,
            t.relation,
            t.target,
            *(t.counts[n] for n in ("records", "edges", "dropped", "unresolved")),
        )
        for t in commit.tables
        if t.target is not None
    ]
    crowded = [
        f"{name}: {key} gathers {counted(size, 'record')}, far more than any other key; if it "
        "stands for no value, list it under the vertex's 'placeholders'"
        for name, vertex in vertices.items()
        for key, size in vertex.crowded.items()
    ]
    return Summary(
        origin_summaries(commit),
        list(read),
        list(removed),
        vertices,
        edges,
        moved,
        list(bad_rows),
        [*notices, *crowded],
    )
