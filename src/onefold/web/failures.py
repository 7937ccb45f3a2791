"""A refusal as an answer: JSON for a program, a page for a person."""

from __future__ import annotations

from collections.abc import Sequence
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from onefold.errors import AmbiguousError, OnefoldError, StoreError
from onefold.found import Found
from onefold.web.rendering import as_json, as_page, export_line

EXPECTED = (OnefoldError, HTTPException, RequestValidationError)


async def respond(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return failure(request, error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10])
        return failure(request, 422, "; ".join(faults))
    if isinstance(error, AmbiguousError):
        return failure(request, 409, str(error), error.vertices)
    return failure(request, 503 if isinstance(error, StoreError) else 400, str(error))


def failure(
    request: Request, status: int, message: str, vertices: Sequence[Found] = ()
) -> Response:
    if is_for_api(request):
        return as_json({"error": message, "vertices": list(map(export_line, vertices))}, status)
    title = "Several vertices fit" if vertices else HTTPStatus(status).phrase
    return as_page("failure", status, title=title, message=message, vertices=vertices)


def is_for_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/"))
