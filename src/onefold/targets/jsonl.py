"""The graph as JSON Lines."""

from __future__ import annotations

import json
from typing import BinaryIO

from onefold.engine.sql import column, literal
from onefold.targets.text import json_of
from onefold.targets.view import Elements, GraphView


def write_jsonl(view: GraphView, out: BinaryIO) -> None:
    for elements in view.elements:
        view.engine.write_lines(elements.ordered(_line(elements)), out)


def _line(elements: Elements) -> str:
    def constant(text: str | None) -> str:
        return json.dumps(text, ensure_ascii=False)

    if elements.is_edge:
        start = f'{{"kind":"edge","relation":{constant(elements.relation)},'
        pieces = [
            literal(f'{start}"source_type":{constant(elements.source)},"source":'),
            json_of("_source", "VARCHAR"),
            literal(f',"target_type":{constant(elements.target)},"target":'),
            json_of("_target", "VARCHAR"),
        ]
    else:
        start = f'{{"kind":"vertex","type":{constant(elements.source)},"id":'
        pieces = [literal(start), json_of("_id", "VARCHAR")]
    entries = [
        f"{literal(constant(name) + ':')} || {json_of(column(name), engine_type)}"
        for name, engine_type in elements.properties.items()
    ]
    properties = f"concat_ws(',', {', '.join(entries)})" if entries else "''"
    return f"""concat({", ".join(pieces)}, ',"properties":{{', {properties}, '}}}}')"""
