"""The graph as GraphML."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import BinaryIO

from onefold.engine import QueryError
from onefold.engine.sql import case, column, literal
from onefold.targets.limits import Limits
from onefold.targets.text import java_text_of, replaced, text_of
from onefold.targets.view import Elements, GraphView

Keys = dict[tuple[str, str], tuple[str, str]]
"""The id and the type of each key, by what it is for and its name."""

_NOT_XML = "\\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff"
_IS_NOT_XML = f"regexp_matches({{}}, '[{_NOT_XML}]')"
_LIMITS = Limits(
    "GraphML",
    names={"XML has no such character": re.compile(f"[{_NOT_XML}]").search},
    reserved=("_id", "_type", "_relation"),
    values=tuple((type, _IS_NOT_XML, "a control character") for type in ("VARCHAR", "JSON")),
)
_TYPES = {"BIGINT": "long", "DOUBLE": "double", "BOOLEAN": "boolean"}
# A parser would turn white space in an attribute into spaces, and a return into a line feed.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {
    space: f"&#{ord(space)};" for space in "\t\n\r"
}
_SPECIAL = "".join(_ESCAPES)


def write_graphml(view: GraphView, out: BinaryIO) -> None:
    view.refuse_loose_edges()
    _LIMITS.check_names(view.elements)
    keys = _keys(view)
    lines = [_line(elements, keys) for elements in view.elements]
    declarations = (
        f'<key id="{id}" for="{domain}" attr.name="{_escape(name)}" attr.type="{type}"/>\n'
        for (domain, name), (id, type) in keys.items()
    )
    out.write(
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        f'{"".join(declarations)}<graph edgedefault="directed">\n'.encode()
    )
    for elements, line in zip(view.elements, lines, strict=True):
        try:
            view.engine.write_lines(elements.ordered(line), out)
        except QueryError:
            _LIMITS.check_values(view.engine, elements, elements.rows)  # to say where
            raise
    out.write(b"</graph>\n</graphml>\n")


def _keys(view: GraphView) -> Keys:
    """Readers want one key for a name, so a property is text if its types differ."""
    types: dict[tuple[str, str], set[str]] = {}
    for elements in view.elements:
        own = ["_relation"] if elements.is_edge else ["_type", "_id"]
        for name, engine_type in (dict.fromkeys(own, "VARCHAR") | elements.properties).items():
            types.setdefault((_domain(elements), name), set()).add(
                _TYPES.get(engine_type, "string")
            )
    return {
        key: (f"d{number}", found.pop() if len(found) == 1 else "string")
        for number, (key, found) in enumerate(types.items())
    }


def _domain(elements: Elements) -> str:
    return "edge" if elements.is_edge else "node"


def _line(elements: Elements, keys: Keys) -> str:
    """Most rows have nothing to escape, which one search of all their text tells."""
    texts = (
        text_of(column(n), type) for n, type in elements.properties.items() if type not in _TYPES
    )
    text = f"concat({', '.join([*elements.ids, *texts])})"
    is_plain = f"NOT regexp_matches({text}, {literal(f'[{_SPECIAL}{_NOT_XML}]')})"
    branches = [
        (is_plain, _element(elements, keys, str)),
        (_IS_NOT_XML.format(text), "error('XML has no such character')"),
    ]
    return case(branches, _element(elements, keys, _escaped))


def _element(elements: Elements, keys: Keys, escaped: Callable[[str], str]) -> str:
    domain = _domain(elements)

    def data(name: str, text: str) -> str:
        id, _ = keys[domain, name]
        return f"""'<data key="{id}">' || {text} || '</data>'"""

    if elements.target is None:
        pieces = [
            *_ends({"id": (elements.source, "_id")}, escaped),
            data("_type", literal(_escape(elements.source))),
            data("_id", escaped("_id")),
        ]
    else:
        ends = {"source": (elements.source, "_source"), "target": (elements.target, "_target")}
        relation = literal(elements.relation and _escape(elements.relation))
        pieces = [*_ends(ends, escaped), data("_relation", relation)]
    for name, engine_type in elements.properties.items():
        text = java_text_of(column(name), engine_type)
        pieces.append(data(name, text if engine_type in _TYPES else escaped(text)))
    return f"concat('<{domain}', {', '.join(pieces)}, '</{domain}>')"


def _ends(attributes: Mapping[str, tuple[str, str]], escaped: Callable[[str], str]) -> list[str]:
    """Attributes that name nodes as `type:id`, since two types may have the same id."""
    pieces = []
    for attribute, (type, id) in attributes.items():
        prefix = _escape(type.replace("%", "%25").replace(":", "%3A"))
        pieces += [literal(f' {attribute}="{prefix}:'), escaped(id), """'"'"""]
    return [*pieces, "'>'"]


def _escape(text: str) -> str:
    return text.translate(str.maketrans(_ESCAPES))


def _escaped(text: str) -> str:
    needs_it = f"regexp_matches({text}, {literal(f'[{_SPECIAL}]')})"
    return case([(needs_it, replaced(text, _ESCAPES))], text)
