"""Answers as JSON and as pages. Templates escape every value."""

from __future__ import annotations

import json
import re
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import jinja2
import msgspec
from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from onefold.errors import counted
from onefold.found import Found

_STYLE = "".join(
    files("onefold").joinpath(name).read_text("utf-8")
    for name in ("report/page.css", "web/static/site.css")
)


def as_json(data: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(data), status, media_type="application/json")


def as_page(template: str, status: int = 200, /, **values: object) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status)


def export_line(vertex: Found) -> dict[str, Any]:
    return {"kind": "vertex", "type": vertex.type, "id": vertex.id, "properties": vertex.properties}


def address(path: str, **query: object) -> str:
    """Types and ids go in the query: in a path, a browser would act on `/` and `..`."""
    return f"{path}?{urlencode(query)}"


def as_text(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(as_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _short_id(id: str) -> str:
    return id[:12] if re.fullmatch("[0-9a-f]{64}", id) else id


def _label(vertex: Found) -> str:
    """What a person would call a vertex."""
    values = vertex.properties
    names = [value for field, value in values.items() if re.search("name|title", field, re.I)]
    if not names and _short_id(vertex.id) != vertex.id:  # any value says more than a digest
        names = list(values.values())[:1]
    return " ".join(map(as_text, names[:2])) or _short_id(vertex.id)


def _side(side: str) -> str:
    """What a decision holds on to, without the punctuation of JSON."""
    fields = json.loads(side)
    fields = fields.get("_key") or fields.get("_content") or fields
    return ", ".join(f"{name}={value}" for name, value in fields.items() if value)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("onefold.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# The style is in each page, so that one which refuses a request for its token has it too.
_TEMPLATES.globals.update(address=address, counted=counted, style=Markup(_STYLE))
_TEMPLATES.filters.update(text=as_text, short_id=_short_id, label=_label, side=_side)
