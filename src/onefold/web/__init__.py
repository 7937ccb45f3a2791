"""`onefold serve`: pages and an API, built on the public calls of a `Graph`.

A request passes the `guard`, and reaches `api` or `pages`. Pages change nothing: their script posts
each decision to `deciding`.
"""

from onefold.web.server import WebServer

__all__ = ["WebServer"]
