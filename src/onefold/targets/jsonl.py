"""The graph as JSON Lines."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import BinaryIO

from onefold.engine.sql import column, literal
from onefold.targets.text import json_of
from onefold.targets.view import Elements, GraphView


def write_jsonl(view: GraphView, out: BinaryIO) -> None:
    # All files are checked before a line is written.
    for query in [elements.ordered(_line(elements)) for elements in view.elements]:
        view.engine.write_lines(query, out)


def write_changes(view: GraphView, out: BinaryIO) -> None:
    """Removals come first, and no edge is ever without its vertices."""
    engine = view.engine
    tables = [(kind, kind.rows) for kind in view.elements]  # any refusal comes before any line
    steps = [(*table, "_change = 'removed'") for table in reversed(tables)]
    steps += [(*table, "_change <> 'removed'") for table in tables]
    for kind, rows, condition in steps:
        some = replace(kind, reading=f"(SELECT * FROM {rows} WHERE {condition}) AS elements")
        engine.write_lines(some.ordered(_line(some, """'"change":"' || _change || '",'""")), out)


def write_objects(view: GraphView, table: Elements, out: BinaryIO) -> None:
    """A flat object for each row."""
    members = ", ".join(f"{literal(name)}, {column(name)}" for name in table.properties)
    view.engine.write_lines(table.ordered(f"json_object({members})"), out)


def _line(elements: Elements, first_member: str = "''") -> str:
    def constant(text: str | None) -> str:
        return json.dumps(text, ensure_ascii=False)

    if elements.is_edge:
        start = f'"kind":"edge","relation":{constant(elements.relation)},'
        pieces = [
            literal(f'{start}"source_type":{constant(elements.source)},"source":'),
            json_of("_source", "VARCHAR"),
            literal(f',"target_type":{constant(elements.target)},"target":'),
            json_of("_target", "VARCHAR"),
        ]
    else:
        start = f'"kind":"vertex","type":{constant(elements.source)},"id":'
        pieces = [literal(start), json_of("_id", "VARCHAR")]
    entries = [
        f"{literal(constant(name) + ':')} || {json_of(column(name), engine_type)}"
        for name, engine_type in elements.properties.items()
    ]
    properties = f"concat_ws(',', {', '.join(entries)})" if entries else "''"
    pieces = ["'{'", first_member, *pieces, """',"properties":{'""", properties, "'}}'"]
    return f"concat({', '.join(pieces)})"
