"""The views for people. Each has its whole state in its address."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import Response

from onefold.errors import unknown
from onefold.web.api import required
from onefold.web.comparing import compared_fields
from onefold.web.rendering import as_page
from onefold.web.reviewing import Candidates, QueueKind
from onefold.web.site import CurrentSite, Site

_MOST_LISTED = 50
Place = Annotated[int, Query(ge=0, lt=2**31)]

router = APIRouter(include_in_schema=False)


@router.get("/")
def report(site: CurrentSite) -> Response:
    return as_page("report", report=site.report())


@router.get("/search")
def search(site: CurrentSite, q: str = "") -> Response:
    found = site.graph.search(q, limit=_MOST_LISTED + 1)
    return as_page("search", query=q, found=found[:_MOST_LISTED], has_more=found[_MOST_LISTED:])


@router.get("/vertex")
def vertex(
    site: CurrentSite,
    type: str,
    id: str,
    join: str = "",
    limit: Annotated[int, Query(ge=1, le=1_000)] = _MOST_LISTED,
) -> Response:
    graph = site.graph
    explained = graph.explain(type, required(graph, type, id).id, limit=limit)[0]
    partners = graph.search(join, type) if join else []
    return as_page(
        "vertex",
        vertex=explained,
        asked_id=id,
        neighbours=graph.neighbours(type, explained.id, limit=limit),
        join=join,
        partners=[each for each in partners if each.id != explained.id],
        read_only=site.read_only,
    )


@router.get("/compare")
def compare(site: CurrentSite, type: str, left: str, right: str) -> Response:
    return as_page("compare", **_pair(site, type, Candidates(left, right)))


@router.get("/review")
def review(
    site: CurrentSite, type: str | None = None, kind: QueueKind = "proposed", at: Place = 0
) -> Response:
    types = site.graph.summary().vertices
    if type is None:
        return as_page("queues", types=types)
    if type not in types:
        raise HTTPException(404, unknown("vertex type", type, types))
    turn = site.reviews.turn(type, kind, at)
    pair = _pair(site, type, turn.pair) if turn and turn.pair else {}
    return as_page("review", type=type, kind=kind, turn=turn, **pair)


@router.get("/decisions")
def decisions(site: CurrentSite, skip: Place = 0) -> Response:
    standing = site.graph.decisions().sort_by([("number", "descending")])
    return as_page(
        "decisions",
        decisions=standing.slice(skip, _MOST_LISTED).to_pylist(),
        total=standing.num_rows,
        skip=skip,
        read_only=site.read_only,
    )


def _pair(site: Site, type: str, candidates: Candidates) -> dict[str, object]:
    graph = site.graph
    commit = graph.summary().commit  # first, so that it is never newer than what is shown
    left, right = (required(graph, type, id) for id in (candidates.left, candidates.right))
    return {
        "left": left,
        "right": right,
        "commit": commit,
        "candidates": candidates,
        "fields": compared_fields(left, right, candidates.agreeing),
        "standing": graph.compare(type, left.id, right.id),
        "read_only": site.read_only,
    }
