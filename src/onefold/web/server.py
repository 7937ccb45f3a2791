"""The application, and the socket that it listens on."""

from __future__ import annotations

import os
import re
import secrets
import socket
from collections.abc import Collection
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from onefold.errors import OnefoldError
from onefold.graph.graph import Graph
from onefold.web import api, deciding, failures, pages
from onefold.web.guard import Guard
from onefold.web.site import Site

MOST_BODY_BYTES = 1_000_000


class WebServer:
    """It listens from the start, so `address` can be used before `run` is called."""

    def __init__(
        self,
        graph: Graph,
        host: str = "127.0.0.1",
        port: int = 0,
        *,
        host_names: Collection[str] = (),
        read_only: bool = False,
    ) -> None:
        self.token = _token()
        _open_indexes(graph)
        self._socket = _listening(host, port)
        self.port: int = self._socket.getsockname()[1]
        name = f"[{host}]" if ":" in host else host
        self.address = f"http://{name}:{self.port}/?token={self.token}"
        application = _application(Site(graph, read_only))
        guarded = Guard(application, self.token, {"localhost", host, *host_names})
        # An access log would hold the token, and the values that people look up.
        config = uvicorn.Config(
            guarded, access_log=False, log_level="warning", lifespan="off", ws="none"
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Answer requests until `stop` or a signal; those under way are finished."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _open_indexes(graph: Graph) -> None:
    """So that no request waits for one to be built. It refuses a folder that holds no graph."""
    for type in graph.summary().vertices:
        graph.get(type, "no such id")


def _token() -> str:
    token = os.environ.get("ONEFOLD_TOKEN") or secrets.token_urlsafe(32)
    if not re.fullmatch(r"[A-Za-z0-9_-]{16,}", token):
        raise OnefoldError("$ONEFOLD_TOKEN needs 16 or more letters, digits, '-' or '_'")
    return token


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise OnefoldError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    # Connections inherit this. Without it each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _application(site: Site) -> FastAPI:
    application = FastAPI(
        title="onefold",
        version=version("onefold"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # both of these pages load scripts from other hosts
        redoc_url=None,
        max_body_size=MOST_BODY_BYTES,
        # Traces would carry the values that people look up to another host.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys(failures.EXPECTED, failures.respond),
    )
    application.state.site = site
    for router in (api.router, deciding.router, pages.router):
        application.include_router(router)
    application.mount("/static", StaticFiles(packages=[("onefold.web", "static")]))
    return application
