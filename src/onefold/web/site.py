"""What all requests share."""

from __future__ import annotations

import io
from typing import Annotated

from fastapi import Depends, Request
from markupsafe import Markup

from onefold.graph.graph import Graph
from onefold.web.background import Background
from onefold.web.reviewing import Reviews


class Site:
    def __init__(self, graph: Graph, read_only: bool) -> None:
        self.graph, self.read_only = graph, read_only
        self.reviews = Reviews(graph)
        self._reports: Background[Markup] = Background()

    def report(self) -> Markup | None:
        """The body of the current commit's report; None while it is being made."""
        last_commit = self.graph.log()[-1:]  # a store of format 1 has no log
        return self._reports.result("report", last_commit, self._report_body)

    def _report_body(self) -> Markup:
        page = io.BytesIO()
        self.graph.report(page)
        return Markup(page.getvalue().decode().partition("<body>")[2].rpartition("</body>")[0])


async def _site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


CurrentSite = Annotated[Site, Depends(_site_of)]
