"""HTML in which all text is escaped, unless it came from `tag`."""

from __future__ import annotations

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

LONGEST_TEXT = 160


@dataclass(frozen=True)
class Html:
    source: str


Content: TypeAlias = "Html | str | int | Iterable[Content] | None"


def tag(name: str, /, *content: Content, **attributes: str | float | None) -> Html:
    """An element. In an attribute's name, `_` stands for `-`, and a last one is dropped."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    end = "" if name == "meta" else f"</{name}>"
    return Html(f"<{name}{listed}>{_source(content)}{end}")


def clipped(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else text[: LONGEST_TEXT - 1] + "…"


def data(text: str) -> Html:
    """A user's name or value: its white space shows, and its direction stays its own."""
    return tag("bdi", clipped(text))


def _source(content: Content) -> str:
    match content:
        case None:
            return ""
        case Html():
            return content.source
        case str():
            return _escaped(content)
        case int():
            return f"{content:,}"
    return "".join(map(_source, content))


def _escaped(text: str) -> str:
    # A parser turns a bare carriage return into a line feed, and cannot keep a NUL at all.
    return html.escape(text).replace("\r", "&#13;").replace("\0", "␀")
