"""What every request must pass: its Host, its Origin, the token and the length of its address."""

from __future__ import annotations

import re
import secrets
from collections.abc import Collection
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from onefold.web.failures import failure, is_for_api

MOST_ADDRESS_BYTES = 8_000

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:;"
    b" connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    def __init__(self, application: ASGIApp, token: str, host_names: Collection[str]) -> None:
        self._application, self._token = application, token
        self._host_names = {name.lower() for name in host_names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        request = Request(scope)
        early = self._foreign(request) or self._unadmitted(request) or _too_long(request)
        await (early or self._application)(scope, receive, send_with_headers)

    def _foreign(self, request: Request) -> Response | None:
        """Another site's page can send requests here, and can point its own name here."""
        host = request.headers.get("host", "").lower()
        name = re.sub(r":\d+$", "", host).strip("[]")
        if name not in self._host_names and name != request.scope["server"][0]:
            return failure(request, 403, "this host name is not served; see --allow-host")
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return failure(request, 403, "requests from other sites are refused")
        return None

    def _unadmitted(self, request: Request) -> Response | None:
        # Browsers share a host's cookies among its ports.
        cookie = f"onefold-{request.scope['server'][1]}"
        is_page = request.method == "GET" and not is_for_api(request)
        if is_page and self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse(_without_token(request), 303)
            is_secure = request.scope["scheme"] == "https"
            response.set_cookie(cookie, self._token, httponly=True, secure=is_secure)
            return response
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if self._is_token(given if scheme.lower() == "bearer" else request.cookies.get(cookie, "")):
            return None
        advice = "open the address that 'onefold serve' printed; it has the token"
        refusal = failure(request, 401, advice)
        refusal.headers["www-authenticate"] = "Bearer"
        return refusal

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self._token.encode())


def _without_token(request: Request) -> str:
    path = "/" + quote(request.scope["path"].lstrip("/"))
    query = urlencode([item for item in request.query_params.multi_items() if item[0] != "token"])
    return f"{path}?{query}" if query else path


def _too_long(request: Request) -> Response | None:
    if len(request.scope["raw_path"]) + len(request.scope["query_string"]) > MOST_ADDRESS_BYTES:
        return failure(request, 414, f"an address may have {MOST_ADDRESS_BYTES:,} bytes")
    return None
