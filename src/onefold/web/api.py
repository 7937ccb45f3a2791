"""The questions that programs ask."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Query, Request, Security
from fastapi.responses import Response, StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field
from starlette.convertors import PathConvertor, register_url_convertor

from onefold.errors import StoreError
from onefold.found import Found
from onefold.graph.graph import Graph
from onefold.web.rendering import as_json, export_line
from onefold.web.site import CurrentSite

MOST_BATCH_ROWS = 10_000
Limit = Annotated[int, Query(ge=1, le=1_000)]
Text = Annotated[str, Field(max_length=10_000)]


class _AnyText(PathConvertor):
    regex = "(?s:.+)"  # an id may hold slashes and line breaks


register_url_convertor("any_text", _AnyText())


class VertexLine(BaseModel):
    """A vertex, as a line of an export."""

    kind: Literal["vertex"]
    type: str
    id: str
    properties: dict[str, Any]


class RowAnswer(BaseModel):
    vertex: VertexLine | None = Field(description="Null unless exactly one vertex matches.")
    matched_by: str | None
    matches: int


class Failure(BaseModel):
    error: str
    vertices: list[VertexLine] = Field(description="With 409, those that fit now.")


def api_router() -> APIRouter:
    """The guard checks the token; this only describes it."""
    return APIRouter(
        prefix="/api",
        dependencies=[Security(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": Failure}, 503: {"model": Failure}},
    )


router = api_router()


@router.get("/vertices/{type}", response_model=VertexLine)
def vertex_by_fields(site: CurrentSite, request: Request, type: str) -> Response:
    """The vertex that ever carried `?FIELD=VALUE`: 404 for none, 409 for several."""
    fields = dict(request.query_params)
    if len(fields) < len(request.query_params.multi_items()):
        raise HTTPException(400, "give each field once")
    return as_json(export_line(required(site.graph, type, fields)))


@router.get("/vertices/{type}/{id:any_text}", response_model=VertexLine)
def vertex_by_id(site: CurrentSite, type: str, id: str) -> Response:
    """The vertex that has an id or is its heir: 404 for none, 409 for several."""
    return as_json(export_line(required(site.graph, type, id)))


@router.post("/lookup/{type}", response_model=list[RowAnswer])
def lookup(
    site: CurrentSite,
    type: str,
    rows: Annotated[list[dict[Text, Text | int | None]], Body(max_length=MOST_BATCH_ROWS)],
) -> Response:
    """An answer for each row of identifiers, in order. `_id` stands for an id."""
    found = site.graph.identify(type, rows) if rows else []
    return as_json(
        [vars(row) | {"vertex": row.vertex and export_line(row.vertex)} for row in found]
    )


@router.get("/search", response_model=list[VertexLine])
def search(site: CurrentSite, q: str, type: str | None = None, limit: Limit = 20) -> Response:
    """The vertices that a text names: as an id or identifier, else in part."""
    return as_json([export_line(each) for each in site.graph.search(q, type, limit=limit)])


@router.get("/explain/{type}/{id:any_text}")
def explain(site: CurrentSite, type: str, id: str, limit: Limit = 50) -> Response:
    """A vertex's records, what linked them, and how each value was chosen."""
    return as_json(site.graph.explain(type, required(site.graph, type, id).id, limit=limit)[0])


@router.get("/neighbours/{type}/{id:any_text}")
def neighbours(site: CurrentSite, type: str, id: str, limit: Limit = 50) -> Response:
    """A vertex's edges, both ways, by relation."""
    return as_json(site.graph.neighbours(type, required(site.graph, type, id).id, limit=limit))


@router.get("/changes", response_class=StreamingResponse)
def changes(site: CurrentSite, since: Annotated[int, Query(ge=0, lt=2**63)]) -> Response:
    """JSON Lines that differ from a commit's. The header `Onefold-Commit` is the next `since`."""
    # A file, so that a slow client neither fills the memory nor holds a commit open.
    lines = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        commit = site.graph.export_changes(lines, since)
    except StoreError as error:  # no such commit, or too old a one: asking again will not help
        lines.close()
        raise HTTPException(400, str(error)) from error

    def chunks() -> Iterator[bytes]:
        with lines:
            lines.seek(0)
            while chunk := lines.read(1 << 20):
                yield chunk

    return StreamingResponse(chunks(), 200, {"Onefold-Commit": str(commit)}, "application/jsonl")


@router.get("/log")
def log(site: CurrentSite) -> Response:
    """What each commit did, oldest first."""
    return as_json(site.graph.log())


def required(graph: Graph, type: str, selector: str | dict[str, str]) -> Found:
    found = graph.get(type, selector)
    if found is None:
        raise HTTPException(404, f"no {type!r} has {selector!r}")
    return found
