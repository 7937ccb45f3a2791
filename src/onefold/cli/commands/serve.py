"""Pages for people and an API for programs, over one store."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from onefold.cli import options, output
from onefold.errors import require

if TYPE_CHECKING:
    from onefold import Graph


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The port to listen on.  [default: a free one]",
)
@click.option(
    "--allow-host",
    "host_names",
    metavar="NAME",
    multiple=True,
    help="Also answer requests for this host name, such as a proxy's.",
)
@click.option("--read-only", is_flag=True, help="Take no decisions.")
@options.graph
def serve(graph: Graph, host: str, port: int, host_names: tuple[str, ...], read_only: bool) -> None:
    """Explore and review in a browser, and answer lookups over HTTP.

    It prints an address with the token that every request needs: $ONEFOLD_TOKEN, else a new one.
    """
    for module in ("fastapi", "jinja2", "uvicorn"):
        require(module, "web")
    from onefold.web import WebServer

    server = WebServer(graph, host, port, host_names=host_names, read_only=read_only)
    click.echo(server.address)
    output.say("Open that address in a browser. Ctrl+C stops the server.")
    server.run()


COMMANDS = [serve]
