"""The only requests that change anything."""

from __future__ import annotations

from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Request
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field

from onefold.errors import ChangedError
from onefold.graph.graph import Graph
from onefold.web.api import Text, api_router
from onefold.web.failures import failure
from onefold.web.rendering import as_json
from onefold.web.reviewing import QueueKind
from onefold.web.site import CurrentSite

CommitNumber = Annotated[
    int, Field(ge=0, lt=2**63, description="The commit that was looked at; 409 if outdated.")
]


class Signed(BaseModel):
    model_config = ConfigDict(extra="forbid")
    type: Text
    note: str = Field("", max_length=2_000)
    who: str = Field("", max_length=200, description="By default, the user who runs the server.")


class PairVerdict(Signed):
    verdict: Literal["same", "apart"]
    left: Text = Field(description="A vertex's id.")
    right: Text
    commit: CommitNumber | None = None


class TakingOut(Signed):
    id: Text
    origin: Text
    row: int
    commit: CommitNumber


class QueueName(BaseModel):
    type: Text
    kind: QueueKind


class Recorded(BaseModel):
    numbers: list[int] = Field(description="Empty if the same had been decided before.")
    commit: int


async def _refuse_if_read_only(site: CurrentSite) -> None:
    if site.read_only:
        raise HTTPException(403, "this server was started with --read-only")


router = api_router()
_WRITES = [Depends(_refuse_if_read_only)]


@router.get("/decisions")
def decisions(site: CurrentSite) -> Response:
    """The decisions that stand."""
    return as_json(site.graph.decisions().to_pylist())


@router.post("/decisions", dependencies=_WRITES, response_model=Recorded)
def decide(site: CurrentSite, request: Request, given: PairVerdict) -> Response:
    """Record that two vertices are the same, or apart. 503 if the store stays locked."""
    ids = given.left, given.right
    try:
        decided = site.graph.decide(
            given.verdict,
            given.type,
            *ids,
            note=given.note,
            who=given.who or None,
            unchanged_since=given.commit,
        )
    except ChangedError as error:
        return _outdated(request, site.graph, error, given.type, *ids)
    site.reviews.settle(given.type, *ids, decided.numbers)
    return as_json({"numbers": decided.numbers, "commit": decided.summary.commit})


@router.post("/take-out", dependencies=_WRITES, response_model=Recorded)
def take_out(site: CurrentSite, request: Request, given: TakingOut) -> Response:
    """Record that a record is apart from the rest of its vertex."""
    graph = site.graph
    try:
        decided = graph.decide(
            "apart",
            given.type,
            f"{given.origin}:{given.row}",
            _staying_record(graph, given),
            note=given.note,
            who=given.who or None,
            unchanged_since=given.commit,
        )
    except ChangedError as error:
        return _outdated(request, graph, error, given.type, given.id)
    return as_json({"numbers": decided.numbers, "commit": decided.summary.commit})


@router.delete("/decisions/{number}", dependencies=_WRITES, response_model=Recorded)
def undo(site: CurrentSite, number: int) -> Response:
    """Take a decision back."""
    undone = site.graph.undo(number)
    return as_json({"numbers": undone.numbers, "commit": undone.summary.commit})


@router.post("/queues", include_in_schema=False)
def renew_queue(site: CurrentSite, given: QueueName) -> Response:
    site.reviews.discard(given.type, given.kind)
    return as_json({})


def _staying_record(graph: Graph, given: TakingOut) -> str:
    """Another record of the vertex; if it can be, one with the same key."""
    explained, *other_heirs = graph.explain(given.type, given.id, limit=1_000)
    records = {(each.origin, each.row): each for each in explained.records}
    leaving = records.pop((given.origin, given.row), None)
    if other_heirs or leaving is None or not records:
        raise ChangedError("that is not one of several records of this vertex now")
    staying = max(records.values(), key=lambda each: (each.key == leaving.key, bool(each.key)))
    return f"{staying.origin}:{staying.row}"


def _outdated(
    request: Request, graph: Graph, error: ChangedError, type: str, *ids: str
) -> Response:
    now = {vertex.id: vertex for id in ids for vertex in graph.search(id, type)}
    return failure(request, 409, str(error), list(now.values()))
